"""A file's rows that have an outcome, in a shape that is known beforehand."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from .._data.columns import TextColumn
from .._data.files import Format, Schema, read_whole
from .._data.files.shared import Origin, count, is_missing, show, show_some, take_rows
from .._fitting import Rows


@dataclass(frozen=True)
class Shape:
    schema: Schema  # with the target, whose levels spell `classes`
    target: str
    classes: NDArray[Any] | None
    named: Collection[str]  # by requirements
    complete: Collection[str]
    percentages: Collection[str]
    form: Format

    def read(self, path: str) -> tuple[Rows, Origin]:
        target, untyped = self.target, sorted({*self.named} - self.schema.keys())
        batch = read_whole(path, self.schema, untyped, self.complete, self.percentages, self.form)
        origin, table = batch.origin, batch.table
        outcomes = table[target] if target in self.named else table.pop(target)
        known = ~is_missing(outcomes)
        if not known.any():
            raise origin.error("has no values. Fill in the true outcomes.", column=target)
        if not known.all():
            origin.note(f"left out {count(int((~known).sum()), 'row')} with no {show(target)}")
        if not isinstance(outcomes, TextColumn):
            return Rows(take_rows(table, known), outcomes[known]), origin
        assert self.classes is not None
        if (unseen := outcomes.codes >= len(self.classes)).any():
            row, labels = unseen.argmax(), outcomes.levels[: len(self.classes)]
            raise origin.error(
                f"{show(outcomes.levels[outcomes.codes[row]])} is none of the model's classes, "
                f"{show_some(labels, 10)}. Correct it, or remove the row.",
                batch.lines[row],
                target,
            )
        return Rows(take_rows(table, known), self.classes[outcomes.codes[known]]), origin
