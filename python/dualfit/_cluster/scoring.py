"""scikit-learn's `score`, from each shard's sums."""

import numpy as np

from .._data.targets import as_weights
from .._fitting import Rows, Trained
from .._fitting.scoring import explained
from .calls import call


def _on_shard(trained: Trained, rows: Rows) -> float:
    X = rows.X
    if trained.classes is None:
        return explained(trained, rows, X.link.sum)
    given = as_weights(rows.sample_weight, X.rows)
    weights = np.ones(X.rows) if given is None else given
    right = trained.targets(trained.predict(X), None) == trained.targets(rows.y, given)
    total, weight = X.link.sum(np.array([weights @ right, weights.sum()]))
    return float(total / weight)


def score(trained: Trained, rows: Rows) -> float:
    """A classifier's accuracy, or a regressor's share of the deviance explained."""
    return call(trained, _on_shard, rows)
