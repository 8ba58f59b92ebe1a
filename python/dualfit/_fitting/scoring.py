"""A regressor's `score`, from sums that may be those of several shards."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import mean_tweedie_deviance

from .._base.arrays import Floats
from .._base.errors import DataError
from .._data.targets import as_weights
from .trained import Rows, Trained


def explained(trained: Trained, rows: Rows, pool: Callable[[Floats], Floats] = np.asarray) -> float:
    """The share of the deviance that the model explains, which for the squared error is R²."""
    rows = trained.per_unit(rows)
    y, predicted = trained.targets(rows.y, None), trained.predict(rows.X)
    given = as_weights(rows.sample_weight, len(y))
    weights = np.ones(len(y)) if given is None else given
    if not np.isfinite(y).all():
        raise DataError("y is not finite in ", int(np.isfinite(y).argmin()), ". Drop that row.")
    kept, weight = weights > 0, weights.sum()

    def deviance(of: Floats) -> float:
        if trained.power and (of[kept] <= 0).any():
            return 0.0 if np.array_equal(of[kept], y[kept]) else np.inf
        own = weight and mean_tweedie_deviance(
            y[kept], of[kept], sample_weight=weights[kept], power=trained.power
        )
        return float(weight * own)

    total, all_weight = pool(np.array([weights @ y, weight]))
    error, flat = pool(
        np.array([deviance(predicted), deviance(np.full(len(y), total / all_weight))])
    )
    return float(1 - error / flat) if flat > 0 else float(error == 0)
