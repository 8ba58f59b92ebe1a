"""Split a regular stretch of a text file into columns with NumPy's reader, which makes no objects.

Regular means one row on each line, all of one width, with quotes only around whole cells. There it
gives what the standard library's reader gives. Anything else is left to that reader.
"""

import csv
import io
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .coded import Coded
from .numbers import are_bare_decimals
from .shared import Cells

_WORD = 8  # bytes
_WIDEST = 128  # bytes: a column with longer cells is read as Python strings
_MIXERS = np.array([pow(0x9E3779B97F4A7C15, i + 1, 2**64) for i in range(_WIDEST // _WORD)], "u8")


def _quotes_are_plain(raw: bytes, separator: str) -> bool:
    if b'"' not in raw:
        return True
    data = np.frombuffer(b"\n" + raw + b"\n", np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    allowed = np.zeros(256, bool)
    allowed[list(f'{separator}\r\n"'.encode())] = True
    before, after = data[quotes[::2] - 1], data[quotes[1::2] + 1]
    return len(before) == len(after) and bool(allowed[before].all() and allowed[after].all())


def _code(cells: NDArray[np.bytes_]) -> Sequence[str]:
    words = cells.view(np.uint64).reshape(len(cells), -1)
    hashes, codes = np.unique(words @ _MIXERS[: words.shape[1]], return_inverse=True)
    first = np.full(len(hashes), len(cells))
    np.minimum.at(first, codes, np.arange(len(cells)))
    if words.shape[1] > 1 and not np.array_equal(words[first][codes], words):  # two share a hash
        return list(map(bytes.decode, cells.tolist()))
    order = np.argsort(first)
    distinct = list(map(bytes.decode, cells[first[order]].tolist()))
    return Coded(np.argsort(order).astype(np.int32)[codes], distinct)


class RegularReader:
    """Learns from one stretch how to read each column in the next.

    A column in `numeric` may come back as numbers, once its text has shown them to be unambiguous.
    """

    def __init__(self, separator: str, columns: int, numeric: Collection[int] = ()) -> None:
        self._separator, self._numeric = separator, numeric
        self._decimals: set[int] = set()
        self._not_decimals: set[int] = set()
        self._widths = [2 * _WORD] * columns  # 0 for Python strings

    def _field(self, place: int) -> str:
        width = self._widths[place]
        return "f8" if place in self._decimals else f"S{width}" if width else "O"

    def _learn(self, place: int, cells: Sequence[str]) -> None:
        if isinstance(cells, Coded) and len(cells.distinct) <= len(cells) / 2:
            return
        self._widths[place] = 0  # too varied for codes to save work
        if place in self._numeric and place not in self._not_decimals:
            (self._decimals if are_bare_decimals(cells) else self._not_decimals).add(place)

    def _load(self, lines: list[str]) -> list[NDArray[Any]] | None:
        while True:
            fields = np.dtype([("", self._field(place)) for place in range(len(self._widths))])
            try:
                rows = np.loadtxt(lines, fields, None, self._separator, quotechar='"', ndmin=1)
            except ValueError:
                if not self._decimals:
                    return None
                self._decimals.clear()  # perhaps a value is missing
                continue
            if len(rows) != len(lines):
                return None
            columns = [np.ascontiguousarray(rows[name]) for name in fields.names or ()]
            # A cell that fills its field may have been cut short.
            cut = [
                place
                for place, width in enumerate(self._widths)
                if width and columns[place].view(np.uint8)[width - 1 :: width].any()
            ]
            if not cut:
                return columns
            for place in cut:
                self._widths[place] *= 2 if self._widths[place] < _WIDEST else 0

    def read(self, lines: list[str]) -> list[Cells] | None:
        text = "".join(lines)
        raw = text.encode()
        if (
            not self._separator.isascii()
            or text.isspace()
            or max(map(len, lines)) > csv.field_size_limit()
            or not _quotes_are_plain(raw, self._separator)
        ):
            return None
        if not text.isascii():  # the reader stores bytes as Latin-1, so it is given UTF-8 as that
            lines = io.StringIO(raw.decode("latin-1"), newline="").readlines()
        if (loaded := self._load(lines)) is None:
            return None
        columns: list[Cells] = []
        for place, stored in enumerate(loaded):
            if place in self._decimals:
                columns.append(stored)
                continue
            cells = _code(stored) if self._widths[place] else stored.tolist()
            if not self._widths[place] and not text.isascii():
                cells = "\0".join(cells).encode("latin-1").decode().split("\0")
            self._learn(place, cells)
            columns.append(cells)
        return columns
