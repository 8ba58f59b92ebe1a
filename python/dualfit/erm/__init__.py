"""Classical empirical risk minimisation, as scikit-learn estimators with no constraints.

Each fitted rule has `training_risk_`, and `excess_risk_bound()`, which says how much worse it can
be than the best rule of its class. The classifiers are binary and minimise the error rate itself.
"""

from ._excess_risk import ExcessRiskBound
from ._finite import FiniteClassERM
from ._geometric import HalfSpaceERM, SphereERM
from ._histogram import HistogramRule
from ._least_squares import LeastSquares

__all__ = [
    "ExcessRiskBound",
    "FiniteClassERM",
    "HalfSpaceERM",
    "HistogramRule",
    "LeastSquares",
    "SphereERM",
]
