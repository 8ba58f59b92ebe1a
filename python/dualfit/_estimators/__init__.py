"""The scikit-learn estimators."""

from .base import ConstrainedEstimator, adopt, solve, trained_of
from .problem import Problem
from .tasks import ConstrainedClassifier, ConstrainedRegressor, load

__all__ = [
    "ConstrainedClassifier",
    "ConstrainedEstimator",
    "ConstrainedRegressor",
    "Problem",
    "adopt",
    "load",
    "solve",
    "trained_of",
]
