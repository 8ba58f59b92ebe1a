"""A file's rows that have an outcome, in a shape that is known beforehand."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.columns import TextColumn
from .._data.files import Asked, Batch, Format, Schema, read_whole
from .._data.files.shared import count, is_missing, show, show_some, take_rows
from .._fitting import Rows
from .units import units_in


def as_rows(
    batch: Batch,
    known: NDArray[np.bool_],
    y: Any,
    amounts: Mapping[str, str],
    features: Collection[str],
) -> Rows:
    """The `known` rows. `amounts` has a column for fields of Rows such as sample_weight."""
    table = batch.table if known.all() else take_rows(batch.table, known)
    numbers = {field: name for field, name in amounts.items() if field != "unit"}
    for name in numbers.values():
        batch.amounts(name, known)
    exposure = amounts.get("exposure")  # by its name, which the model remembers
    X = {name: column for name, column in table.items() if name in features or name == exposure}
    unit = units_in(batch, amounts["unit"], known) if "unit" in amounts else None
    weights = table[amounts["sample_weight"]] if "sample_weight" in amounts else None
    return Rows(X, y, weights, unit=unit, exposure=exposure)


def with_amounts(asked: Asked, amounts: Mapping[str, str]) -> Asked:
    """A unit's name is read as it is written, and any other as a number."""
    numbers = [name for field, name in amounts.items() if field != "unit"]
    unit = [name for field, name in amounts.items() if field == "unit"]
    return replace(asked, numeric=[*asked.numeric, *numbers], verbatim=unit)


@dataclass(frozen=True)
class Shape:
    schema: Schema  # with the target, whose levels spell `classes`
    target: str
    classes: NDArray[Any] | None
    named: Collection[str]  # by requirements
    amounts: Mapping[str, str]
    fold_case: bool
    form: Format

    def read(self, path: str) -> tuple[Rows, Batch]:
        target, more = self.target, Asked(keep=sorted(self.named), fold_case=self.fold_case)
        batch = read_whole(path, self.schema, self.form, with_amounts(more, self.amounts))
        origin, outcomes = batch.origin, batch.table[target]
        known = ~is_missing(outcomes)
        if not known.any():
            raise origin.error("has no values. Fill in the true outcomes.", column=target)
        if not known.all():
            origin.note(f"left out {count(int((~known).sum()), 'row')} with no {show(target)}")
        features = {*self.schema.levels} - {target} | {*self.named}
        if not isinstance(outcomes, TextColumn):
            return as_rows(batch, known, outcomes[known], self.amounts, features), batch
        assert self.classes is not None
        if (unseen := outcomes.codes >= len(self.classes)).any():
            row, labels = unseen.argmax(), outcomes.levels[: len(self.classes)]
            raise origin.error(
                f"{show(outcomes.levels[outcomes.codes[row]])} is none of the model's classes, "
                f"{show_some(labels, 10)}. Correct it, or remove the row.",
                batch.lines[row],
                target,
            )
        y = self.classes[outcomes.codes[known]]
        return as_rows(batch, known, y, self.amounts, features), batch
