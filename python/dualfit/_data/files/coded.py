"""Cells as codes into their distinct values, so that Python's work is per value and not per row."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..columns import first_seen


class Coded(Sequence[str]):
    """`distinct` has each value that occurs, in the order in which they first do."""

    def __init__(self, codes: NDArray[np.int32], distinct: list[str]) -> None:
        self.codes, self.distinct = codes, distinct

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[str]:
        return map(self.distinct.__getitem__, self.codes.tolist())

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return list(map(self.distinct.__getitem__, self.codes[rows].tolist()))
        return self.distinct[self.codes[rows]]


def factorize(cells: Sequence[str]) -> tuple[NDArray[np.int32], list[str]]:
    return (cells.codes, cells.distinct) if isinstance(cells, Coded) else first_seen(cells)


def values_in(cells: Sequence[str]) -> Sequence[str]:
    """Every value at least once."""
    return cells.distinct if isinstance(cells, Coded) else cells


def concatenate(parts: Sequence[Sequence[str]]) -> Coded:
    coded = list(map(factorize, parts))
    shared, distinct = factorize([text for _, values in coded for text in values])
    starts = itertools.accumulate((len(values) for _, values in coded), initial=0)
    pairs = zip(coded, starts, strict=False)
    return Coded(np.concatenate([shared[start:][codes] for (codes, _), start in pairs]), distinct)
