"""scikit-learn's `score`, from each shard's sums."""

from typing import Any

import numpy as np
from sklearn.metrics import mean_tweedie_deviance

from .._base.errors import DataError
from .._data.targets import as_weights
from .._fitting import Rows, Trained
from .calls import call


def _on_shard(trained: Trained, rows: Rows) -> float:
    X, rows = rows.X, trained.per_unit(rows)
    given = as_weights(rows.sample_weight, X.rows)
    weights = np.ones(X.rows) if given is None else given

    def mean(values: Any) -> float:
        total, weight = X.link.sum(np.array([weights @ values, weights.sum()]))
        return float(total / weight)

    y, predicted = trained.targets(rows.y, given), trained.predict(X)
    if trained.classes is not None:
        return mean(trained.targets(predicted, None) == y)
    if not np.isfinite(y).all():
        raise DataError("y is not finite in ", int(np.isfinite(y).argmin()), ". Drop that row.")

    def deviance(of: Any) -> float:
        kept, weight = weights > 0, weights.sum()
        own = weight and mean_tweedie_deviance(
            y[kept], of[kept], sample_weight=weights[kept], power=trained.power
        )
        return mean(np.full(X.rows, own))

    error, variance = deviance(predicted), deviance(np.full(X.rows, mean(y)))
    return 1 - error / variance if variance > 0 else float(error == 0)


def score(trained: Trained, rows: Rows) -> float:
    """A classifier's accuracy, or a regressor's share of the deviance explained."""
    return call(trained, _on_shard, rows)
