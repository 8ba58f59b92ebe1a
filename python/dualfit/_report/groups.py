"""What a model does in each group, with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from .._base.arrays import Floats
from .._data.columns import Column, TextColumn, factorize, level_text
from ..bounds import clopper_pearson_lower, clopper_pearson_upper

MOST_GROUPS = 1_000  # in one table: the largest are kept


class Estimate(NamedTuple):
    value: float  # NaN with no rows
    low: float  # NaN with no interval
    high: float


class Quantity(NamedTuple):
    """A mean over the rows in `among`. Booleans make it a rate."""

    values: NDArray[Any]
    among: NDArray[np.bool_] | None = None
    # Sets of rows whose own means follow from this one and the others in its table.
    reveals: tuple[NDArray[np.bool_], ...] = ()


@dataclass(frozen=True)
class Grouping:
    columns: tuple[str, ...]
    names: list[str]
    codes: NDArray[np.intp]  # -1 is in no group
    omitted: int = 0
    levels: Sequence[Sequence[str]] = ()  # of each group, in each column

    @property
    def rows(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]


def everyone(rows: int) -> Grouping:
    return Grouping((), ["All rows"], np.zeros(rows, np.intp))


def ranked(column: Column) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's place among the sorted levels that occur, or -1; and those levels."""
    if not isinstance(column, TextColumn):
        codes, numbers = factorize(column)
        return codes.astype(np.intp), list(map(level_text, numbers))
    used = np.unique(column.codes[column.codes >= 0])
    ranks = np.full(len(column.levels) + 1, -1)
    levels, ranks[used] = np.unique(np.array(column.levels, object)[used], return_inverse=True)
    return ranks[column.codes], levels.tolist()


def intersect(columns: Mapping[str, Column]) -> Grouping:
    """The combinations of levels that occur, in order."""
    parts = list(map(ranked, columns.values()))
    known = np.all([codes >= 0 for codes, _ in parts], axis=0)
    combined = np.zeros(known.sum(), np.intp)
    for codes, levels in parts:
        _, first, combined, sizes = np.unique(
            combined * len(levels) + codes[known], True, True, True
        )
    kept = np.sort(np.argsort(-sizes, kind="stable")[:MOST_GROUPS])
    places = np.full(len(sizes), -1)
    places[kept] = np.arange(len(kept))
    groups = np.full(len(known), -1)
    groups[known] = places[combined]
    examples = np.flatnonzero(known)[first[kept]]
    own = [[levels[codes[row]] for codes, levels in parts] for row in examples]
    return Grouping(tuple(columns), list(map(", ".join, own)), groups, len(sizes) - len(kept), own)


def estimate(
    quantity: Quantity,
    grouping: Grouping,
    weights: Floats | None,
    units: NDArray[np.intp] | None,
    confidence: float,
) -> list[Estimate]:
    """Clopper-Pearson intervals for unweighted rates, and otherwise Student's, which are rough.

    With `units`, each weighs the same, and counts as one row.
    """
    counted = grouping.codes >= 0
    if quantity.among is not None:
        counted &= quantity.among
    if weights is not None:
        counted &= weights > 0
    codes, values = grouping.codes[counted], quantity.values[counted]
    w = np.ones(len(codes)) if weights is None else weights[counted]
    is_rate = values.dtype == bool
    if units is not None:
        _, first, each, size = np.unique(
            units[counted] * len(grouping.names) + codes, True, True, True
        )
        codes, values = codes[first], np.bincount(each, w * values) / np.bincount(each, w)
        w = np.bincount(each, w) / size

    def total(terms: Floats | None) -> Any:
        return np.bincount(codes, terms, len(grouping.names))

    side, rows = (1 - confidence) / 2, total(None)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = total(w * values) / total(w)
        if is_rate and weights is None and units is None:
            counts = list(zip(total(w * values), rows, strict=True))
            low = np.array([clopper_pearson_lower(k, n, delta=side) for k, n in counts])
            high = np.array([clopper_pearson_upper(k, n, delta=side) for k, n in counts])
        else:
            squares = total((w * (values - means[codes])) ** 2) * rows / (rows - 1)
            width = stdtrit(rows - 1, 1 - side) * np.sqrt(squares) / total(w)
            width[~(width > 1e-12 * np.abs(means))] = np.nan  # no spread seen is not certainty
            low, high = means - width, means + width
    if is_rate:
        low, high = low.clip(0, 1), high.clip(0, 1)
    return list(map(Estimate, means, low, high))
