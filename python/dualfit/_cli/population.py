"""Generated loan applicants, of whom there are always more to try a model on."""

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._data.columns import Column, TextColumn
from .._estimators import ConstrainedClassifier

REGIONS = ["north", "south"]
FEATURES = ["income", "credit_score", "debt"]

# Indexed by region, then by whether the loan is repaid.
_SHARES = np.array([[0.21, 0.39], [0.22, 0.18]])
_MEANS = np.array([[[48, 620, 34], [60, 690, 26]], [[42, 610, 35], [50, 665, 29]]], dtype=float)
_SPREADS = np.array([11.0, 50.0, 7.0])

TRIED = 1_000_000


def _table(features: Floats, regions: Any) -> dict[str, Column]:
    table: dict[str, Column] = dict(zip(FEATURES, features.T, strict=True))
    return table | {"region": TextColumn(np.asarray(regions, np.int32), REGIONS)}


def draw(rows: int, seed: int) -> tuple[dict[str, Column], Any]:
    """Applicants, and whether each repays."""
    random = np.random.default_rng(seed)
    regions, repaid = np.divmod(random.choice(_SHARES.size, rows, p=_SHARES.ravel()), 2)
    return _table(random.normal(_MEANS[regions, repaid], _SPREADS), regions), repaid


def truth(model: ConstrainedClassifier) -> dict[str, float]:
    """The model's rates on so many new applicants that they are right to about a thousandth."""
    X, repaid = draw(TRIED, seed=100)
    region = X["region"]
    assert isinstance(region, TextColumn)
    cells = 2 * region.codes + repaid
    approved = np.bincount(cells, model.predict(X)) / np.bincount(cells)
    (false_positives, recalls) = approved.reshape(2, 2).T
    defaults, repays = _SHARES.T
    return {
        "accuracy": defaults @ (1 - false_positives) + repays @ recalls,
        "recall_north": recalls[0],
        "recall_south": recalls[1],
        "recall_gap": abs(recalls[0] - recalls[1]),
        "false_positive_rate": defaults @ false_positives / defaults.sum(),
    }
