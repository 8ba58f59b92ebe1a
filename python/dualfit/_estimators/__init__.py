"""The scikit-learn estimators."""

from .tasks import ConstrainedClassifier, ConstrainedRegressor

__all__ = ["ConstrainedClassifier", "ConstrainedRegressor"]
