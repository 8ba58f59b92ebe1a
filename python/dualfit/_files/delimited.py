"""Split lines of text into rows with the standard library's CSV reader."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from .layout import SAMPLE_ROWS
from .model import BLOCK_CELLS, Origin, Row, Rows

# On a tie the earlier wins: commas are the likeliest to be part of a value.
_SEPARATORS = "\t;|,"
_DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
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


def read_rows(chunks: Iterator[list[str]], origin: Origin) -> Iterator[Rows]:
    lines = chain.from_iterable(chunks)
    sample = list(islice(lines, SAMPLE_ROWS))
    if sample and (declared := _DECLARATION.fullmatch(sample[0])):
        separator, sample[0] = declared[1], "\n"
    else:
        separator = _detect_separator(sample)
    origin.separator = separator
    width = _fit(sample, separator)[1]
    origin.check_width(width)
    reader = csv.reader(
        chain(sample, lines),
        delimiter=separator,
        # Needed to see a quote after padding. Otherwise off, so that identifiers stay verbatim.
        skipinitialspace=bool(re.search(re.escape(separator) + ' +"', "".join(sample))),
        strict=True,  # or an unclosed quote would swallow the rows after it
    )
    while True:
        first = reader.line_num + 1
        rows: list[Row] = []
        try:
            rows.extend(islice(reader, max(SAMPLE_ROWS, BLOCK_CELLS // width)))
        except csv.Error as error:
            raise origin.error(
                f"a quote is unclosed or misplaced, or a cell is too long ({error}). "
                'Put such a cell in quotes, and write each quote inside it as "".',
                first + sum(map(_height, rows)),
            ) from None
        if not rows:
            return
        heights = np.ones(len(rows), np.int64)
        if reader.line_num - first + 1 != len(rows):  # some cell holds a line break
            heights[:] = list(map(_height, rows))
        yield Rows(rows, first + np.cumsum(heights) - heights)
