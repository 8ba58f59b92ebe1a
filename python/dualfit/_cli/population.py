"""Generated loan applicants, on whom a linear model's true rates are known exactly.

Given the region and the outcome, the features are independent Gaussians. So a linear score is
Gaussian too, and the share that is approved is a value of the normal distribution function.
"""

from typing import Any

import numpy as np
from scipy.special import ndtr

from .._base.arrays import Floats
from .._data.columns import Column, TextColumn
from .._estimators import ConstrainedClassifier

REGIONS = ["north", "south"]
FEATURES = ["income", "credit_score", "debt"]

# Indexed by region, then by whether the loan is repaid.
_SHARES = np.array([[0.21, 0.39], [0.22, 0.18]])
_MEANS = np.array([[[48, 620, 34], [60, 690, 26]], [[42, 610, 35], [50, 665, 29]]], dtype=float)
_SPREADS = np.array([11.0, 50.0, 7.0])


def _table(features: Floats, regions: Any) -> dict[str, Column]:
    table: dict[str, Column] = dict(zip(FEATURES, features.T, strict=True))
    return table | {"region": TextColumn(np.asarray(regions, np.int32), REGIONS)}


def draw(rows: int, seed: int) -> tuple[dict[str, Column], Any]:
    """Applicants, and whether each repays."""
    random = np.random.default_rng(seed)
    regions, repaid = np.divmod(random.choice(_SHARES.size, rows, p=_SHARES.ravel()), 2)
    return _table(random.normal(_MEANS[regions, repaid], _SPREADS), regions), repaid


def truth(model: ConstrainedClassifier) -> dict[str, float]:
    """The model's rates on the whole population."""
    centres = model.decision_function(_table(_MEANS.reshape(-1, len(FEATURES)), [0, 0, 1, 1]))
    weights = dict(zip(model.encoded_names_, model.coef_[0], strict=True))
    spread = np.linalg.norm(_SPREADS * [weights[name] for name in FEATURES])
    (false_positives, recalls) = ndtr(centres / spread).reshape(2, 2).T
    defaults, repays = _SHARES.T
    return {
        "accuracy": defaults @ (1 - false_positives) + repays @ recalls,
        "recall_north": recalls[0],
        "recall_south": recalls[1],
        "recall_gap": abs(recalls[0] - recalls[1]),
        "false_positive_rate": defaults @ false_positives / defaults.sum(),
    }
