"""How a batch's outputs and outcomes differ from the first batch's, where no model is at hand."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

import numpy as np

from .._data.columns import Column, TextColumn
from .._handover import Drift

# As for a model's own drift.
_BINS, _LEAST_SHARE = 10, 1e-4


class Histogram(TypedDict):
    """Of text, `edges` are its levels. Of numbers they are rounded, so that none is a row's own."""

    edges: list[Any]
    shares: list[float]


def _rounded_up(values: Any, span: float) -> Any:
    """To a power of ten, from a hundredth to a tenth of the span."""
    per_unit = 10.0 ** (1 - math.floor(math.log10(span or 1)))
    return np.ceil(values * per_unit) / per_unit


def _edges(column: Column) -> list[Any]:
    if isinstance(column, TextColumn):
        return list(column.levels)
    deciles = np.quantile(column, np.linspace(0, 1, _BINS + 1), method="lower")
    whole = float(np.ptp(deciles))
    inner = _rounded_up(deciles[1:-1], float(np.ptp(deciles[1:-1])) or whole)
    low, high = -_rounded_up(-deciles[0], whole), _rounded_up(deciles[-1], whole)
    return list(np.unique([low, *inner.clip(low, high), high]).tolist())


def _shares(column: Column, edges: list[Any]) -> Any:
    """Of each level, or up to each edge; and last, of what lies outside."""
    if isinstance(column, TextColumn):
        places = {level: place for place, level in enumerate(edges)}
        bins = np.array([places.get(level, len(edges)) for level in column.levels])[column.codes]
    else:
        bins = np.where(column < edges[0], len(edges), np.searchsorted(edges, column))
    return np.bincount(bins, minlength=len(edges) + 1) / len(bins)


def histograms(columns: Mapping[str, Column]) -> dict[str, Histogram]:
    edges = {name: _edges(column) for name, column in columns.items()}
    return {
        name: {"edges": own, "shares": _shares(columns[name], own).tolist()}
        for name, own in edges.items()
    }


def drift_from(first: Mapping[str, Histogram], columns: Mapping[str, Column]) -> Drift:
    def lines() -> Iterator[tuple[str, float, float]]:
        for name, known in first.items():
            shares = _shares(columns[name], known["edges"])
            then, now = np.maximum([known["shares"], shares], _LEAST_SHARE)
            yield name, (now - then) @ np.log(now / then), shares[-1]

    return Drift.of(list(lines()))
