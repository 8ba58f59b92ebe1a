"""scikit-learn's `score`, from each shard's sums."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._data.targets import as_weights
from .calls import call


def _on_shard(estimator: Any, rows: dict[str, Any]) -> float:
    X = rows["X"]
    given = as_weights(rows["sample_weight"], X.rows)
    weights = np.ones(X.rows) if given is None else given

    def mean(values: Any) -> float:
        total, weight = X.link.sum(np.array([weights @ values, weights.sum()]))
        return float(total / weight)

    y, predicted = estimator._known_targets(rows["y"], given), estimator.predict(X)
    if is_classifier(estimator):
        return mean(estimator._known_targets(predicted, None) == y)
    if not np.isfinite(y).all():
        raise ValueError(f"y is not finite in row {np.isfinite(y).argmin()}. Drop that row.")
    error, variance = mean((y - predicted) ** 2), mean((y - mean(y)) ** 2)
    return 1 - error / variance if variance > 0 else float(error == 0)


def score(estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    """A classifier's accuracy, or a regressor's R²."""
    return float(call(estimator, _on_shard, {"X": X, "y": y, "sample_weight": sample_weight}))
