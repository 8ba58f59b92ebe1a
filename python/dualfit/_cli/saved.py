"""What a model file tells the command line about the columns to read."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Self

from .. import _core
from .._data.columns import level_text
from .._data.files import Schema

_KEY = "dualfit.command_line"


@dataclass(frozen=True)
class Training:
    """What `fit` leaves in the model for `certify`. A model from Python has none of it."""

    target: str | None = None
    hidden: dict[str, list[str] | None] = field(default_factory=dict)  # as in a `Schema`
    spellings: dict[str, str] = field(default_factory=dict)  # of the classes
    percentages: list[str] = field(default_factory=list)
    provenance: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on how the training file was read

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


def schema_of(model: _core.Model) -> Schema:
    return dict(zip(model.columns, model.contents()["encoding"]["levels"], strict=True))


def must_be_filled(model: _core.Model) -> set[str]:
    numeric = {name for name, levels in schema_of(model).items() if levels is None}
    return set() if model.specification.impute else numeric
