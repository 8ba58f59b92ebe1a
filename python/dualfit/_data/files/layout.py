"""Find the table among the rows of a sheet or text file: its header, and the rows of data."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, compress

import numpy as np

from .coded import values_in
from .names import matches
from .numbers import is_blank_number, is_number
from .shared import Block, Cells, Origin, Row, Rows, Stretch, count, show
from .text import MISSING, fold, tidy

SAMPLE_ROWS = 200  # the layout is judged from these
HEADER_ROWS = 50  # wanted names are looked for among these

_TOTAL = re.compile(r"(grand )?(totals?|totale|totaal|sum|summe|gesamt|average|mean):?", re.I)
_FENCE = ["```"]


def _filled(row: Row) -> list[str]:
    return list(filter(str.strip, row))


def _numbers(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if is_number(cell)]


def _select(block: Rows, keep: Sequence[bool]) -> Rows:
    return Rows(list(compress(block.rows, keep)), block.lines[np.array(keep, bool)])


def _texts(column: Cells) -> Sequence[str]:
    """Enough to tell blanks and names from data, which a column of numbers always is."""
    return ["0"] if isinstance(column, np.ndarray) else values_in(column)


def _recurs(row: Row, others: list[Row]) -> bool:
    """Whether a row shares a value with another, as data does and a header does not."""
    return any(a == b != "" for other in others for a, b in zip(row, other, strict=False))


def _find_header(sample: list[Row], wanted: Sequence[str]) -> int:
    """The first well-filled row with the most wanted names. Titles are sparser than headers."""
    sizes = [len(_filled(row)) for row in sample]
    typical = sorted(sizes)[len(sizes) // 2]
    full = [i for i, size in enumerate(sizes) if size > typical / 2]
    best = full[0]
    most = matches(sample[best], wanted)
    for i in range(min(len(sample), HEADER_ROWS)):
        if most == len(set(wanted)):
            break
        found = matches(sample[i], wanted)
        if found > most and not _recurs(sample[i], [sample[j] for j in full if j != i]):
            best, most = i, found
    # A row of group names has gaps, and a fuller row of words lies between it and the numbers.
    if (
        best + 2 < len(sample)
        and sizes[best + 1] > sizes[best]
        and matches(sample[best + 1], wanted) == matches(sample[best], wanted)
        and not any(map(is_blank_number, _filled(sample[best + 1])))
        and not _numbers(sample[best + 1])
        and _numbers(sample[best + 2])
    ):
        return best + 1
    return best


def _is_units(row: Row, below: list[Row]) -> bool:
    """Words or dashes above most columns of numbers, and nothing else."""
    numeric = set(chain.from_iterable(map(_numbers, below)))
    filled = {position for position, cell in enumerate(row) if cell.strip()}
    return (
        len(row) > 1
        and filled <= numeric
        and len(filled) > len(numeric) / 2
        and not _numbers(row)
        and not set(map(fold, row)) <= MISSING
    )


def _is_total(row: Row, above: list[Row]) -> bool:
    """'Total' and then only numbers, where 'Total' is not one of the column's usual values."""
    label, *rest = _filled(row)
    position = row.index(label)
    return (
        bool(_TOTAL.fullmatch(label.strip()) and rest)
        and all(is_number(cell) or is_blank_number(cell) for cell in rest)
        and not any(other[position : position + 1] == [label] for other in above)
    )


def _is_remark(row: Row) -> bool:
    return _filled(row) == row[:1] and " " in row[0].strip()


class RowGrid:
    def __init__(
        self, blocks: Iterator[Rows | Stretch], wanted: Sequence[str], origin: Origin
    ) -> None:
        self.origin = origin
        self._empty_rows = 0
        self._rest = self._without_empty_rows(blocks)
        first = next(self._rest, None)
        if first is None:
            raise origin.error("is empty. Export the table again.")
        rows, lines = self._as_rows(first)
        at = _find_header(rows[:SAMPLE_ROWS], wanted)
        self._header, start = rows[at], at + 1
        numbers = _numbers(self._header)
        below = rows[start : start + 1]
        if numbers and [numbers] == list(map(_numbers, below)) and not matches(rows[at], wanted):
            raise origin.error(
                f"holds values such as {show(self._header[numbers[0]])}, not column names. "
                "Add a header above the data.",
                lines[at],
            )
        if at:
            origin.note(f"skipped {count(at, 'row')} above the header on {origin.unit} {lines[at]}")
        if below and _is_units(below[0], rows[start + 1 : start + 11]):
            origin.note(f"skipped the row of units on {origin.unit} {lines[start]}")
            start += 1
        self._first = Rows(rows[start:], lines[start:])
        self.names = list(map(tidy, self._header))
        # In a text file, a value beyond the last name means that a row has shifted.
        while origin.separator and self.names and not self.names[-1]:
            self.names.pop()
        origin.check_width(len(self.names))

    def _as_rows(self, block: Rows | Stretch) -> Rows:
        if isinstance(block, Rows):
            return block
        return Rows(
            list(csv.reader(block.source, delimiter=self.origin.separator or ",")), block.lines
        )

    def _without_empty_rows(self, blocks: Iterator[Rows | Stretch]) -> Iterator[Rows | Stretch]:
        for block in blocks:
            if isinstance(block, Stretch) and any(
                all(map(str.strip, _texts(column))) for column in block.columns
            ):
                yield block
                continue
            block = self._as_rows(block)
            keep = list(map(bool, map(str.strip, map("".join, block.rows))))
            self._empty_rows += keep.count(False)
            if any(keep):
                yield block if all(keep) else _select(block, keep)

    def _without_footer(self) -> Iterator[Rows | Stretch]:
        held: Rows | Stretch
        held, self._first = self._first, Rows([], np.empty(0, np.int64))
        for block in self._rest:
            # The footer, and rows to compare it with, must end up in the last block.
            if isinstance(block, Stretch):  # always long enough for both
                yield held
                held = block
                continue
            rows, lines = self._as_rows(held)
            yield Rows(rows[:-SAMPLE_ROWS], lines[:-SAMPLE_ROWS])
            held = Rows(
                rows[-SAMPLE_ROWS:] + block.rows, np.append(lines[-SAMPLE_ROWS:], block.lines)
            )
        rows, lines = self._as_rows(held)
        if rows and rows[-1] == _FENCE:
            rows = rows[:-1]
        end = len(rows)
        while end and len(self.names) > 2 and _is_remark(rows[end - 1]):
            end -= 1
        if 0 < end < len(rows) and lines[end] > lines[end - 1] + 1:  # set off by an empty row
            self.origin.note(f"skipped the footnotes from {self.origin.unit} {lines[end]}")
            rows = rows[:end]
        if rows and _is_total(rows[-1], rows[:-1]):
            self.origin.note(f"skipped the totals on {self.origin.unit} {lines[len(rows) - 1]}")
            rows = rows[:-1]
        yield Rows(rows, lines[: len(rows)])

    def _check_widths(self, block: Rows) -> None:
        width = len(self.names)
        if set(map(len, block.rows)) <= {width}:
            return
        for row, line in zip(block.rows, block.lines, strict=True):
            if len(row) < width or _filled(row[width:]):
                remedy = (
                    "Add the missing cells, or remove the row."
                    if len(row) < width
                    else f"Name every column, and quote values that hold {self.origin.separator!r}."
                )
                raise self.origin.error(
                    f"has {count(len(row), 'cell')}, starting with {show(row[0])}, "
                    f"but the header has {width}. {remedy}",
                    line,
                )

    def _is_all_data(self, block: Stretch) -> bool:
        values, width = list(map(_texts, block.columns)), len(self.names)
        return (
            len(values) >= width
            and not any(map(str.strip, chain.from_iterable(values[width:])))
            and not all(name in column for name, column in zip(self._header, values, strict=False))
        )

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        for block in self._without_footer():
            if isinstance(block, Stretch) and self._is_all_data(block):
                yield Block([block.columns[position] for position in positions], block.lines)
                continue
            block = self._as_rows(block)
            if self._header in block.rows and not all(map(is_number, self._header)):
                self.origin.note("skipped repeats of the header")
                block = _select(block, [row != self._header for row in block.rows])
            self._check_widths(block)
            if block.rows:
                columns = list(zip(*block.rows, strict=False))
                yield Block([columns[position] for position in positions], block.lines)
        if self._empty_rows:
            self.origin.note(f"skipped {count(self._empty_rows, 'empty row')}")
