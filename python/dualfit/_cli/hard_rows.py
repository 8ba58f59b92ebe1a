"""What the rows that a limit is hardest on have in common."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.columns import Column, TextColumn

_SHOWN = 5


class Trait(NamedTuple):
    trait: str
    of_hard_rows: float
    of_all_rows: float


def _candidates(X: Mapping[str, Column]) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, column in X.items():
        if isinstance(column, TextColumn):
            for code, level in enumerate(column.levels):
                yield f"{name} = {level}", column.codes == code
        else:
            low, high = np.quantile(column, [0.25, 0.75])
            yield f"{name} < {low:g}", column < low
            yield f"{name} > {high:g}", column > high


def common_traits(X: Mapping[str, Column], hard: NDArray[np.int64]) -> list[Trait]:
    """The levels and outer quartiles that most exceed their share of all the rows."""
    if not len(hard):
        return []
    traits = [
        Trait(name, float(has[hard].mean()), float(has.mean())) for name, has in _candidates(X)
    ]
    return sorted(traits, key=lambda one: one.of_all_rows - one.of_hard_rows)[:_SHOWN]
