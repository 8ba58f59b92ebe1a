"""Least squares: empirical risk minimisation over affine rules under squared error."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from dualfit.bounds import _checks as check
from dualfit.bounds import log_growth, uniform_deviation
from dualfit.bounds._checks import Floats

from ._excess_risk import ExcessRiskBound, failure_probability


class LeastSquares(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The affine rule with the least mean squared training error.

    Parameters
    ----------
    y_range
        (low, high), known beforehand to hold every target. Predictions are clipped to it. Without
        it squared error is unbounded, and there is no bound.

    Attributes
    ----------
    coef_, intercept_
        The rule, before clipping.
    training_risk_
        The mean squared error of `predict` on the training rows.
    """

    def __init__(self, y_range: tuple[float, float] | None = None) -> None:
        self.y_range = y_range

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Solve the least squares problem; collinear features share their coefficient."""
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        targets = check.array("y", targets)
        self._range = self._checked_range(targets)
        center = rows.mean(axis=0)
        # On a common scale, a feature in small units is not mistaken for a collinear one.
        spread = np.ptp(rows, axis=0)
        scale = np.where(spread > 0, spread, np.inf)
        solution = np.linalg.lstsq((rows - center) / scale, targets - targets.mean(), rcond=None)
        self.coef_ = solution[0] / scale
        self.intercept_ = float(targets.mean() - center @ self.coef_)
        self.n_samples_fit_ = len(rows)
        self.training_risk_ = float(np.mean((self._clipped(rows) - targets) ** 2))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The affine rule's value on each row, clipped to `y_range`."""
        check_is_fitted(self, "coef_")
        return self._clipped(validate_data(self, X, dtype=np.float64, reset=False))

    def excess_risk_bound(self, confidence: float = 0.95) -> ExcessRiskBound:
        """How far the true squared error can be above that of the best affine rule in `y_range`."""
        check_is_fitted(self, "coef_")
        delta, n = failure_probability(confidence), self.n_samples_fit_
        if self._range is None:
            reason = "squared error is unbounded; declare y_range"
            return ExcessRiskBound(None, None, confidence, n, reason)
        loss_range = (self._range[1] - self._range[0]) ** 2
        # Squared error falls and then rises with the score, so each row counts twice. Clipping only
        # lowers the training error, so this rule still beats every rule that needs no clipping.
        log_shatter = log_growth(2 * n, self.n_features_in_ + 1)
        value = 2 * uniform_deviation(n, log_shatter, delta=delta, loss_range=loss_range)
        explanation = "compared with the best affine rule whose predictions stay within y_range"
        return ExcessRiskBound(value, loss_range, confidence, n, explanation)

    def _checked_range(self, targets: Floats) -> tuple[float, float] | None:
        if self.y_range is None:
            return None
        ends = check.array("y_range", self.y_range)
        if ends.shape != (2,) or ends[0] >= ends[1]:
            raise ValueError(f"y_range must be (low, high) with low < high, got {self.y_range!r}")
        if targets.min() < ends[0] or targets.max() > ends[1]:
            raise ValueError(
                f"y_range must hold every target, got {self.y_range!r} "
                f"for y from {targets.min():g} to {targets.max():g}; widen it"
            )
        return float(ends[0]), float(ends[1])

    def _clipped(self, rows: Floats) -> Floats:
        scores: Floats = rows @ self.coef_ + self.intercept_
        return scores if self._range is None else np.clip(scores, *self._range)
