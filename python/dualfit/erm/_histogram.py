"""The histogram rule: a majority vote in each cell of a grid."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dualfit.bounds import _checks as check
from dualfit.bounds import finite_class_excess
from dualfit.bounds._checks import Floats

from ._binary import BinaryRule, Flags


class HistogramRule(BinaryRule):
    """The best rule that is constant on each cell of a grid: the majority vote in the cell.

    A tie, or a cell with no training row, goes to ``classes_[0]``.

    Parameters
    ----------
    bins
        Equal cells along each feature. A cell includes its lower edge, and the outer ones reach to
        infinity.
    x_bounds
        (low, high) of the grid, each a number or one for each feature. By default the grid spans
        the training rows; it then depends on them, and there is no bound.

    Attributes
    ----------
    edges_
        The inner edges of the cells, a row for each feature.
    n_cells_
        ``bins ** n_features``, which is also the VC dimension of the class.
    training_risk_
        The training error rate.
    """

    def __init__(self, bins: int = 4, x_bounds: tuple[ArrayLike, ArrayLike] | None = None) -> None:
        self.bins = bins
        self.x_bounds = x_bounds

    def _choose(self, X: Floats, positive: Flags) -> None:
        bins = check.count("bins", self.bins)
        self.edges_ = np.linspace(*self._span(X), bins + 1, axis=1)[:, 1:-1]
        self.n_cells_ = bins ** X.shape[1]
        self._fixed_grid = self.x_bounds is not None
        # Only occupied cells are stored: the grid itself grows exponentially with the features.
        cells, cell_of_row = np.unique(self._cells(X), return_inverse=True)
        self._positive_cells = cells[np.bincount(cell_of_row, np.where(positive, 1, -1)) > 0]

    def _span(self, X: Floats) -> tuple[Floats, Floats]:
        if self.x_bounds is None:
            return X.min(axis=0), X.max(axis=0)
        rule = f"x_bounds must be (low, high), each a number or {X.shape[1]} numbers, low < high"
        try:
            low, high = (
                np.broadcast_to(check.array("x_bounds", end), X.shape[1]) for end in self.x_bounds
            )
        except (TypeError, ValueError):
            raise ValueError(f"{rule}, got {self.x_bounds!r}") from None
        if np.any(low >= high):
            raise ValueError(f"{rule}, got {self.x_bounds!r}")
        return low, high

    def _cells(self, X: Floats) -> NDArray[np.void]:
        """One sortable key for each row's cell."""
        index = np.empty(X.shape, dtype=np.int64)
        for j, edges in enumerate(self.edges_):
            index[:, j] = np.searchsorted(edges, X[:, j], side="right")
        return index.view(np.dtype((np.void, index.itemsize * X.shape[1]))).ravel()

    def _contains(self, X: Floats) -> Flags:
        return np.isin(self._cells(X), self._positive_cells)

    def _bound(self, n: int, delta: float) -> tuple[float | None, str]:
        if not self._fixed_grid:
            return None, "the cells were fitted to the training rows; fix them with x_bounds"
        explanation = "compared with the best rule that is constant on each cell"
        try:
            return finite_class_excess(n, self.n_cells_ * math.log(2), delta=delta), explanation
        except OverflowError:
            return math.inf, explanation
