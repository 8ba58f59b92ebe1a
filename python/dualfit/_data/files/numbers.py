"""Read columns as numbers, and decide whether 1,234 is near one or a thousand."""

from collections.abc import Collection, Mapping

import numpy as np

from ..._base.arrays import Floats
from ..._core import FileColumn, NumberForm
from ..columns import as_column
from .shared import Origin, show
from .stored import Kind, Stored

_MARK_BY_SEPARATOR = {",": ".", ";": ","}
_ROOM_ABOVE = 1.25  # a bare fraction may pass the largest percentage in training by this factor


def typed_numbers(column: Stored) -> Floats:
    """Float32 stays so, since the core rounds a requirement's numbers to match it."""
    return np.asarray(as_column(column.array(), column.name))


def _bare_limit(values: Floats) -> float:
    """Up to this, a number that lacks its % sign is plainly a fraction. It is rounded."""
    largest = float(np.nanmax(np.abs(values), initial=0))
    return float(f"{min(10 * largest, max(1, _ROOM_ABOVE * largest)):.2g}")


class NumberReader:
    """Settles each column's decimal mark and symbol, and holds later blocks to them.

    `trained` has the forms that a model knows, and is None for training.
    """

    def __init__(
        self, origin: Origin, stated: str | None, trained: Mapping[str, NumberForm] | None
    ) -> None:
        self._origin, self._stated, self._trained = origin, stated, trained
        self._marks: dict[str, str] = {}
        self._proven: set[str] = set()
        self.forms: dict[str, NumberForm] = dict(trained or {})

    def read(self, columns: Collection[Stored]) -> dict[str, Floats]:
        for column in columns:  # first all, since one column's proof settles the others
            if column.survey.decimal and column.declared != "number":
                self._proven.add(self._marks.setdefault(column.name, column.survey.decimal))
        return {column.name: self._read(column) for column in columns}

    def _read(self, column: Stored) -> Floats:
        name, survey = column.name, column.survey
        known = self.forms.get(name) or NumberForm(
            symbol="" if self._trained is not None else survey.symbol, flags=True
        )
        if column.typed:
            values = typed_numbers(column)
            limit = known.bare_limit if known.symbol == "%" else np.finfo(float).max
            if (wrong := np.abs(values) > np.float64(limit)).any():
                cell = FileColumn()
                cell.add_texts([column.at(row := int(wrong.argmax()))])
                raise column.refuse(row, cell.numbers(NumberForm(".", known.symbol))[2])
            return values
        form, mark = survey.settle(known), self._stated or self._marks.get(name)
        if mark is None and survey.rows[Kind.DOUBTFUL]:
            mark = self._marks[name] = self._assume(column, known.decimal)
        form.decimal = mark or survey.decimal
        values, row, problem = column.cells.numbers(form)
        if problem:
            raise column.refuse(row, problem)
        if mark == ",":
            self._origin.note("read numbers with a decimal comma")
        if survey.symbol:
            told = "read 1% as 0.01" if survey.symbol == "%" else f"dropped {survey.symbol!r}"
            self._origin.note(told, name)
        if self._trained is None:
            shared = "".join(self._proven) if len(self._proven) == 1 else ""
            limit = _bare_limit(values) if form.symbol == "%" else 0
            self.forms[name] = NumberForm(mark or shared, form.symbol, limit)
        else:
            self.forms[name] = NumberForm(known.decimal, form.symbol, form.bare_limit, form.flags)
        return values

    def _assume(self, column: Stored, trained: str) -> str:
        """The mark for a column whose values read both ways."""
        row, separator = column.first(Kind.DOUBTFUL), self._origin.separator
        example, mark = column.at(row), _MARK_BY_SEPARATOR.get(separator or "")
        if len(self._proven) == 1:
            (mark,) = self._proven
        elif trained:  # which this file must bear out
            neutral = separator and mark is None
            mark = trained if mark == trained or (neutral and trained in example) else None
        elif separator != ",":
            mark = "." if separator and mark is None and "." in example else None
        if mark is None:
            raise column.refuse(
                row,
                "may have a decimal mark or a thousands separator. "
                "Say which is the decimal mark, with --decimal . or --decimal ,",
            )
        if mark not in example:
            self._origin.note(
                f"read {show(example)} as having a thousands separator; if not, use --decimal",
                column.name,
            )
        return mark
