"""Read delimited text: regular stretches in bulk, and the few with odd rows one row at a time."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from ..._core import find_breaks
from .layout import HEADER_ROWS, SAMPLE_ROWS, Layout, filled
from .names import matches
from .shared import Block, Format, Origin, Row
from .stored import Spans

MAX_LINE = 4 << 20  # bytes
BLOCK = 2 << 20  # read at a time; a wide file needs more
_FIRST_BLOCK = 64 << 10  # they double from here, so that a pipe gets its first answers soon
_BYTES_FOR_A_COLUMN = 4 << 10
_TAIL = 16 << 10  # notes below the table are looked for in this many bytes
_SEPARATORS = "\t;|,"  # on a tie the earlier wins: commas are the likeliest to be part of a value
_DECLARATION = re.compile(r'"?sep=([ -~\t])"?\s*', re.IGNORECASE)
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_ENCODING = "Save it as UTF-8, or name its encoding, as in --encoding cp1252."
_QUOTE = 'a quote is unclosed or misplaced. Quote such a cell, and write each " inside it as "".'


def _fit(sample: list[str], separator: str, wanted: Sequence[str]) -> tuple[int, bool, int, int]:
    """The wanted names that a separator shows, and how many rows have its commonest width."""
    try:
        rows = list(csv.reader(sample, delimiter=separator, skipinitialspace=True))
    except csv.Error:  # the real read reports it, with its line
        rows = []
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, times = widths.most_common(1)[0] if widths else (1, 0)
    named = max((matches(row, wanted) for row in rows[:HEADER_ROWS]), default=0)
    return named, times > 1 or separator == ",", times, width


def _split(text: bytes, separator: str, width: int, taken: list[int]) -> list[Spans] | None:
    """Text with no quote needs no parser, and pyarrow's alone takes nearly as long as pandas."""
    if b"\r" in text and b"\r" in (text := text.replace(b"\r\n", b"\n")):
        return None
    data, (breaks, lines) = np.frombuffer(text, np.uint8), find_breaks(text, separator)
    if len(breaks) != 1 + width * lines or (data[breaks[width::width]] != ord("\n")).any():
        return None
    return [Spans(data, breaks[p:-1:width], breaks[p + 1 :: width], gap=1) for p in taken]


def _parse(text: bytes, separator: str, width: int, taken: list[int]) -> list[Spans] | None:
    """None unless each line is one row."""
    import pyarrow as pa
    import pyarrow.csv

    names = list(map(str, range(width)))
    types = {names[p]: pa.string() for p in taken}
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(text),
            pa.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            pa.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pa.csv.ConvertOptions(
                check_utf8=False, column_types=types, include_columns=list(types)
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [Spans.of(column.chunk(0)) for column in table.combine_chunks().columns]
    data, _, ends, _ = columns[-1]
    unclosed = bytes(data[: ends[-1]][-1:]) == text[-1:]
    return None if unclosed or len(table) != sum(map(text.count, {b"\n", text[-1:]})) else columns


class Delimited:
    def __init__(
        self, stream: IO[bytes], wanted: Sequence[str], form: Format, origin: Origin
    ) -> None:
        self._stream, self._form, self._origin = stream, form, origin
        self.declared: dict[int, str] = {}
        csv.field_size_limit(2 * MAX_LINE)
        head = stream.read(_FIRST_BLOCK).removeprefix(codecs.BOM_UTF8)
        if head.count(b"\n") <= SAMPLE_ROWS:
            head += stream.read(max(MAX_LINE - len(head), 0))
        top = [found[0] for found in islice(_LINE.finditer(head), SAMPLE_ROWS)]
        if sum(map(len, top)) >= MAX_LINE:
            top.pop()  # it was cut short
        if head and not top:
            raise self._too_long(1)
        if head[:200].count(0) > 50 or re.search(rb"[\0-\x08]", b"".join(top[:1])[:4]):
            raise origin.error(f"is not a table in text, or is UTF-16 with no mark. {_ENCODING}")
        sample = self._decode(top, 1)
        if sample and (stated := _DECLARATION.fullmatch(sample[0])):
            origin.separator, sample[0] = stated[1], "\n"
        fits = {each: _fit(sample, each, wanted) for each in origin.separator or _SEPARATORS}
        self._separator = origin.separator = max(fits, key=fits.__getitem__)
        self._padded = re.compile(f'{re.escape(origin.separator)} +"'.encode())
        rows, used = self._rows(sample, 1, bool(self._padded.search(b"".join(top))))
        if used < len(sample) and not any(filled(cells) for _, cells in rows):
            raise origin.error(_QUOTE, used + 1)
        self._layout = Layout(rows, wanted, form, origin)
        self.names = self._layout.names
        self._width = max(len(self.names), fits[self._separator][-1])
        self._header = top[self._layout.line - 1].rstrip(b"\r\n")
        self._line = next((line for line, _ in rows if line > self._layout.line), used + 1)
        self._buffer = head[sum(map(len, top[: self._line - 1])) :]

    def _too_long(self, line: int) -> Exception:
        return self._origin.error(
            f"is longer than the limit of {MAX_LINE >> 20} MB for a row, or {_QUOTE}", line
        )

    def _decode(self, lines: Iterable[bytes], first: int) -> list[str]:
        texts: list[str] = []
        try:
            texts.extend(map(bytes.decode, lines))
        except UnicodeError:
            raise self._origin.error(f"is not UTF-8. {_ENCODING}", first + len(texts)) from None
        return texts

    def _rows(self, lines: list[str], first: int, padded: bool) -> tuple[list[Row], int]:
        """The rows, and the lines that they take up. A row whose quote stays open is left."""
        dialect: dict[str, Any] = {"delimiter": self._separator, "skipinitialspace": padded}
        reader, rows, used = csv.reader(chain(lines, "\n"), **dialect), [], 0
        try:
            for cells in reader:
                if reader.line_num > len(lines):
                    break
                if reader.line_num > used + 1:  # or a stray quote would swallow the rows after it
                    list(csv.reader(lines[used : reader.line_num], strict=True, **dialect))
                rows.append((first + used, cells))
                used = reader.line_num
        except csv.Error:
            raise self._origin.error(_QUOTE, first + used) from None
        return rows, used

    def _regular(self, text: bytes, positions: Sequence[int]) -> Block | None:
        """None unless each line is a whole row of data."""
        quoted, spare = b'"' in text, range(len(self.names), self._width)
        if (self._width > 1 and self._header in text) or (
            quoted and b' "' in text and self._padded.search(text)
        ):
            return None
        if not text.isascii() and text.decode(errors="replace").encode() != text:
            return None
        taken = sorted({0, *positions, *spare, self._width - 1})
        read = _parse if quoted or text.endswith(b"\r") else _split
        if (found := read(text, self._separator, self._width, taken)) is None:
            return None
        columns, blank = dict(zip(taken, found, strict=True)), np.ones(len(found[0].ends), bool)
        lines = np.arange(self._line, self._line + len(blank))
        for cells in found:
            if not (blank := blank & cells.may_be_blank()).any():
                break
        shifted = any((c.ends > c.starts + c.gap).any() for c in map(columns.__getitem__, spare))
        if blank.any() or shifted or any(lines[0] <= at <= lines[-1] for at in self._form.skip):
            return None
        return Block([columns[p] for p in positions], lines)

    def _take(self, size: int, positions: Sequence[int], last: bool) -> Block | None:
        """The rows that lie wholly in so many bytes of the buffer."""
        text = self._buffer[:size]
        if not last and (block := self._regular(text, positions)):
            used = len(block.lines)
        else:
            lines = text.splitlines(keepends=True)
            padded = bool(self._padded.search(text))
            rows, used = self._rows(self._decode(lines, self._line), self._line, padded)
            if last and used < len(lines):
                raise self._origin.error(_QUOTE, self._line + used)
            block, size = self._layout.block(rows, positions, last), sum(map(len, lines[:used]))
        self._buffer, self._line = self._buffer[size:], self._line + used
        return block if used else None

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        usual = max(BLOCK, _BYTES_FOR_A_COLUMN * self._width)
        size = min(_FIRST_BLOCK, usual)
        while True:
            while len(self._buffer) < size + _TAIL and (more := self._stream.read(size)):
                self._buffer += more
            reach = max(min(size, len(self._buffer) - _TAIL), 1)
            end = self._buffer.rfind(b"\n", 0, reach) + 1
            end = self._buffer.rfind(b"\r", end, reach - 1) + 1 or end
            if end and (block := self._take(end, positions, last=False)):
                size = min(2 * size, usual)
                yield block
            elif reach < size:  # the file ends here
                yield from filter(None, [self._take(len(self._buffer), positions, last=True)])
                return
            elif (size := 2 * size) > max(MAX_LINE, usual):
                raise self._too_long(self._line)
