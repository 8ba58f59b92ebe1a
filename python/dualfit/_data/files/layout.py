"""Find the table among the rows of a sheet or text file: its header, and the rows of data."""

from collections.abc import Sequence

import numpy as np

from .names import find_all, matches
from .shared import Block, Format, Origin, Row, count, show
from .stored import Kind, kinds_of

SAMPLE_ROWS = 200  # the layout is judged from these
HEADER_ROWS = 50  # wanted names are looked for among these


def filled(cells: list[str]) -> list[str]:
    return list(filter(str.strip, cells))


def find_header(sample: list[list[str]], wanted: Sequence[str]) -> int:
    """The first well-filled row with the most wanted names. Titles are sparser than headers."""
    sizes = [len(filled(row)) for row in sample]
    typical = sorted(sizes)[len(sizes) // 2]
    full = [i for i, size in enumerate(sizes) if size > typical / 2]

    def recurs(i: int) -> bool:  # data shares values with other rows, and a header does not
        pairs = (zip(sample[i], sample[j], strict=False) for j in full if j != i)
        return any(a == b != "" for pair in pairs for a, b in pair)

    best, most = full[0], matches(sample[full[0]], wanted)
    for i, row in enumerate(sample[:HEADER_ROWS]):
        if most < len(set(wanted)) and (found := matches(row, wanted)) > most and not recurs(i):
            best, most = i, found
    return best


class Layout:
    def __init__(self, top: list[Row], wanted: Sequence[str], form: Format, origin: Origin) -> None:
        self._form, self._origin = form, origin
        top = [(line, row) for line, row in top if line not in form.skip and filled(row)]
        if not top:
            raise origin.error("is empty. Export the table again.")
        at = find_header([row for _, row in top], wanted)
        (self.line, self.header), self._sample = top[at], [row for _, row in top[at + 1 :]]
        self.names = [name.strip() for name in self.header]
        # In a text file, a value beyond the last name means that a row has shifted.
        while origin.separator and not self.names[-1]:
            self.names.pop()
        origin.check_width(len(self.names))
        if at:
            origin.note(f"skipped {count(at, 'row')} above the header on {origin.unit} {self.line}")
        if self._sample and not "".join(self._sample[0]).strip("-–— "):
            line = top[at + 1][0]
            raise origin.error(f"holds only dashes. Leave it out with --skip {line}.", line)
        self._read = {p for found in find_all(wanted, self.names, origin).values() for p in found}

    def _column(self, position: int) -> list[str]:
        return [row[position] for row in self._sample if position < len(row)]

    def _is_note(self, cells: list[str], set_off: bool) -> bool:
        """A few cells that start with a phrase, in a column of numbers or below an empty row."""
        texts = filled(cells)
        above = self._column(cells.index(texts[0]))
        phrase = texts[0].strip()
        if len(texts) > max(1, (len(self.names) - 1) // 2) or above.count(texts[0]) > 1:
            return False
        if kinds_of([phrase]) != [Kind.WORD] or not (" " in phrase or phrase.endswith(":")):
            return False
        numbers = sum(kind >= Kind.WHOLE for kind in kinds_of(above))
        return numbers > len(above) / 2 or (set_off and len(self.names) > 1)

    def _without_notes(self, rows: list[Row]) -> list[Row]:
        end = len(rows)
        while end and (not filled(rows[end - 1][1]) or self._is_note(rows[end - 1][1], True)):
            end -= 1
        # Up to the first empty row, more is asked of a note.
        gap = next((i for i in range(end, len(rows)) if not filled(rows[i][1])), len(rows))
        while gap > end and self._is_note(rows[gap - 1][1], False):
            gap -= 1
        if notes := [line for line, cells in rows[gap:] if filled(cells)]:
            self._origin.note(f"skipped the notes from {self._origin.unit} {notes[0]}")
        elif self._form.empty_rows != "skip":
            # A frame's last row may lack every value. A spreadsheet leaves several such, or lines.
            blank = [row for row in rows[gap:] if row[1]]
            if len(blank) == 1 or len(self.names) == 1 or self._form.empty_rows == "keep":
                return rows[:gap] + blank
        return rows[:gap]

    def _is_data(self, line: int, cells: list[str]) -> bool:
        """Of a row that has no values. Dropping one that is data would shift later predictions."""
        if len(self.names) > 1 and len(cells) < 2:
            return False
        if self._form.empty_rows is not None or len(self.names) == 1:
            return self._form.empty_rows != "skip"
        others = set(range(len(self.names))) - self._read
        if self._sample and any(all(map(str.strip, self._column(p))) for p in others):
            return False  # every record has a value there, such as its identifier
        raise self._origin.error(
            "has no values, so it may be a record or a gap. "
            "Say which, with --empty-rows keep or --empty-rows skip.",
            line,
        )

    def block(self, rows: list[Row], positions: Sequence[int], last: bool) -> Block:
        """The data among rows that lie below the header."""
        origin, width, data, lines = self._origin, len(self.names), [], []
        rows = [row for row in rows if row[0] not in self._form.skip]
        for line, cells in self._without_notes(rows) if last else rows:
            if not "".join(cells).strip():
                if not self._is_data(line, cells):
                    origin.note(f"skipped empty {origin.unit}s")
                    continue
                cells = [""] * width
            elif cells == self.header and width > 1 and Kind.WORD in kinds_of(cells):
                origin.note("skipped repeats of the header")
                continue
            elif len(cells) != width and (len(cells) < width or filled(cells[width:])):
                more = f"Name every column, and quote values that hold {origin.separator!r}"
                raise origin.error(
                    f"has {count(len(cells), 'cell')}, starting with {show(cells[0])}, but the "
                    f"header has {width}. {more if cells[width:] else 'Add the missing cells'}; "
                    f"or leave the row out with --skip {line}.",
                    line,
                )
            data.append(cells)
            lines.append(line)
        columns = list(zip(*data, strict=False)) or [()] * width
        return Block([list(columns[p]) for p in positions], np.array(lines, np.int64))
