"""What a model file tells the command line about the columns to read."""

import json
import math
from dataclasses import asdict, dataclass, field, fields
from typing import Self

from .. import _core
from .._data.columns import level_text
from .._data.files import Schema
from .._data.files.shared import show

_KEY = "dualfit.command_line"


@dataclass(frozen=True)
class Training:
    """What `fit` leaves in the model for `certify`. A model from Python has none of it."""

    target: str | None = None
    hidden: dict[str, list[str] | None] = field(default_factory=dict)  # as in a `Schema`
    spellings: dict[str, str] = field(default_factory=dict)  # of the classes
    provenance: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on how the training file was read
    amounts: dict[str, str] = field(default_factory=dict)  # as in a `Shape`
    fold_case: bool = False

    def attach(self, model: _core.Model) -> _core.Model:
        return model.with_metadata(model.metadata | {_KEY: json.dumps(asdict(self))})

    @classmethod
    def of(cls, model: _core.Model) -> Self:
        saved = json.loads(model.metadata.get(_KEY, "{}"))
        return cls(**{each.name: saved[each.name] for each in fields(cls) if each.name in saved})


def labels_of(model: _core.Model) -> list[str]:
    """The classes as a file spells them. A regressor has none."""
    spellings = Training.of(model).spellings
    return [spellings.get(text, text) for text in map(level_text, model.specification.task.classes)]


def _released_percentages(model: _core.Model) -> dict[str, _core.NumberForm]:
    """0.1.0 listed those that stayed within 100%, and had only a note of the others."""
    saved = json.loads(model.metadata.get(_KEY, "{}"))
    if "percentages" not in saved:
        return {}
    notes = "\n".join(saved.get("notes", []))
    limits = {name: math.inf for name in model.columns if f"{show(name)}: read 1% as" in notes}
    limits |= dict.fromkeys(saved["percentages"], 1)
    return {name: _core.NumberForm("", "%", limit) for name, limit in limits.items()}


def schema_of(model: _core.Model) -> Schema:
    encoding = model.contents()["encoding"]
    levels = dict(zip(model.columns, encoding["levels"], strict=True))
    numeric = {name for name in levels if levels[name] is None}
    pooled = {name for name, more in encoding["text"].items() if more["pooled"]}
    forms = model.forms | _released_percentages(model)
    return Schema(levels, forms, set() if model.specification.impute else numeric, pooled)


def for_read_values(model: _core.Model) -> _core.Model:
    """The reader has applied the model's forms, and 200% must not be judged again as a bare 2."""
    return model.with_forms({})
