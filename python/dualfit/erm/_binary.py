"""What the binary rules share: input checks, labels and the training error."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from dualfit.bounds._checks import Floats

from ._excess_risk import ExcessRiskBound, failure_probability

Flags = NDArray[np.bool_]


class BinaryRule(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A set of inputs, on which the rule predicts ``classes_[1]``."""

    @abstractmethod
    def _choose(self, X: Floats, positive: Flags) -> None:
        """Fit the set."""

    @abstractmethod
    def _contains(self, X: Floats) -> Flags:
        """Which rows lie in the fitted set."""

    @abstractmethod
    def _bound(self, n: int, delta: float) -> tuple[float | None, str]:
        """The value and the explanation of the excess risk bound."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the rule of the class with the fewest training errors."""
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        classes = np.unique(labels)
        if len(classes) != 2:
            seen = "1 class" if len(classes) == 1 else f"{len(classes)} classes"
            raise ValueError(
                f"Only binary classification is supported: y must have two classes, got {seen}"
            )
        positive = labels == classes[1]
        self._choose(rows, positive)
        self.classes_ = classes
        self.n_samples_fit_ = len(rows)
        self.training_risk_ = float(np.mean(self._contains(rows) != positive))
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The label of each row."""
        check_is_fitted(self, "classes_")
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(self.classes_[self._contains(rows).astype(np.intp)])

    def excess_risk_bound(self, confidence: float = 0.95) -> ExcessRiskBound:
        """How far the true error rate can be above that of the best rule of the class."""
        check_is_fitted(self, "classes_")
        value, explanation = self._bound(self.n_samples_fit_, failure_probability(confidence))
        return ExcessRiskBound(value, 1.0, confidence, self.n_samples_fit_, explanation)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
