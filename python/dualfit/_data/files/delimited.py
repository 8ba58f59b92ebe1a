"""Split lines of text into rows with the standard library's CSV reader."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from .layout import SAMPLE_ROWS
from .regular import RegularReader
from .shared import BLOCK_CELLS, Origin, Row, Rows, Stretch

# On a tie the earlier wins: commas are the likeliest to be part of a value.
_SEPARATORS = "\t;|,"
_DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_STRETCH = 4  # blocks that are tried as regular at once
_LINE_END = re.compile(r"\r\n?|\n")


def _fit(sample: list[str], separator: str) -> tuple[int, int]:
    """The commonest width above 1 that a separator gives, after the number of rows that have it."""
    widths: Counter[int] = Counter()
    try:
        for row in csv.reader(sample, delimiter=separator, skipinitialspace=True):
            widths[len(row)] += 1
    except csv.Error:
        pass  # the real read reports it, with its line
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 1))


def _detect_separator(sample: list[str]) -> str:
    fits = {separator: _fit(sample, separator)[0] for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] > 1 or fits[best] > fits[","] else ","


def _height(row: Row) -> int:
    return 1 + len(_LINE_END.findall(",".join(row)))


def _take(reader: Any, size: int, offset: int, origin: Origin) -> Rows:
    before = reader.line_num
    first = offset + before + 1
    rows: list[Row] = []
    try:
        rows.extend(islice(reader, size))
    except csv.Error as error:
        raise origin.error(
            f"a quote is unclosed or misplaced, or a cell is too long ({error}). "
            'Put such a cell in quotes, and write each quote inside it as "".',
            first + sum(map(_height, rows)),
        ) from None
    heights = np.ones(len(rows), np.int64)
    if reader.line_num - before != len(rows):  # some cell holds a line break
        heights[:] = list(map(_height, rows))
    return Rows(rows, first + np.cumsum(heights) - heights)


def read_rows(chunks: Iterator[list[str]], origin: Origin) -> Iterator[Rows | Stretch]:
    lines = chain.from_iterable(chunks)
    sample = list(islice(lines, SAMPLE_ROWS))
    if sample and (declared := _DECLARATION.fullmatch(sample[0])):
        separator, sample[0] = declared[1], "\n"
    else:
        separator = _detect_separator(sample)
    origin.separator = separator
    width = _fit(sample, separator)[1]
    origin.check_width(width)
    # Needed to see a quote after padding. Otherwise off, so that identifiers stay verbatim.
    padded = bool(re.search(re.escape(separator) + ' +"', "".join(sample)))
    regular = RegularReader(separator, width, origin.numeric)
    lines, done, size = chain(sample, lines), 0, max(SAMPLE_ROWS, BLOCK_CELLS // width)
    while stretch := list(islice(lines, _STRETCH * size if done else size)):
        if done and not padded and len(stretch) > size and (columns := regular.read(stretch)):
            yield Stretch(columns, done + 1 + np.arange(len(stretch), dtype=np.int64), stretch)
            done += len(stretch)
            continue
        # Strict, or an unclosed quote would swallow the rows after it.
        reader = csv.reader(
            chain(stretch, lines), delimiter=separator, skipinitialspace=padded, strict=True
        )
        while reader.line_num < len(stretch):
            yield _take(reader, size, done, origin)
        done += reader.line_num
