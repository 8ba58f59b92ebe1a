"""The two scikit-learn estimators."""

from typing import Any

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from .. import _core
from .._data.columns import is_dask
from .._data.targets import class_targets, regression_targets, to_labels
from .._measure.tree import Measure, Names, as_value
from .._models import Model
from .._result import Floats
from .._solvers import Solver
from .base import ConstrainedEstimator


class ConstrainedClassifier(ClassifierMixin, ConstrainedEstimator):  # type: ignore[misc]
    """A classifier that meets constraints on its training rows, or says that it does not.

    Parameters
    ----------
    model
        ``dl.Linear()`` (the default), ``dl.Kernel()`` or ``dl.MLP()``.
    objective
        Any sum of measures, to be minimised. By default log-loss.
    constraints
        A list such as ``[dl.recall() >= 0.9]``, or of their text forms.
    ignore
        Columns of X that constraints may name, but the model never sees.
    missing
        "error" refuses a missing number; "impute" takes the median and adds an indicator.
    standardize
        Whether to scale numeric columns other than 0/1 indicators.
    confidence
        Such as 0.95: hold rows out, train with a margin, and certify on those rows.
    holdout
        The share that `confidence` holds out. "auto" is half, or less of over 200,000 rows.
    solver
        "auto", ``dl.Exact()`` or ``dl.Stochastic()``.
    pos_label
        The class that rates count. By default ``classes_[1]``.
    n_jobs
        Threads; by default every usable core. The result does not depend on it.
    random_state
        Seeds a network's weights and batches, a kernel's landmarks and the hold-out.
    verbose
        Whether to show a progress bar.

    Attributes
    ----------
    result_
        The status, and each constraint's value, slack and multiplier.
    holdout_rows_
        With `confidence`, the positions of the rows behind ``certificate_``.
    classes_
        The labels, sorted.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    def __init__(
        self,
        model: Model | None = None,
        objective: Measure | str | None = None,
        constraints: Any = None,
        *,
        ignore: Names = None,
        missing: str = "error",
        standardize: bool = True,
        confidence: float | None = None,
        holdout: float | str = "auto",
        solver: Solver = "auto",
        pos_label: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            model, objective, constraints, ignore=ignore, missing=missing, standardize=standardize,
            confidence=confidence, holdout=holdout,
            solver=solver, n_jobs=n_jobs, random_state=random_state, verbose=verbose,
        )  # fmt: skip
        self.pos_label = pos_label

    def _learn_targets(
        self, y: Any, weights: Floats | None, link: Any
    ) -> tuple[Floats, _core.Task]:
        targets, self.classes_ = class_targets(y, weights, link=link)
        labels = self.classes_.tolist()
        if self.pos_label is not None and self.pos_label not in labels:
            raise ValueError(f"pos_label is {self.pos_label!r}, but the classes are {labels[:20]}.")
        positive = -1 if self.pos_label is None else labels.index(self.pos_label)
        return targets, _core.Task([as_value(label) for label in labels], positive)

    def _known_targets(self, y: Any, weights: Floats | None) -> Floats:
        return class_targets(y, weights, self.classes_)[0]

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row, ties going to the first."""
        if is_dask(X):
            return self._predict_on_cluster(X, "predict")
        decisions = self._predict(X, _core.Model.decisions)
        return to_labels(decisions[:, 0], self.classes_)

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of ``classes_``."""
        if is_dask(X):
            return self._predict_on_cluster(X, "predict_proba")
        return self._predict(X, _core.Model.probabilities)

    def decision_function(self, X: Any) -> Floats:
        """With two classes, the logit of ``classes_[1]``; with more, a score for each."""
        if is_dask(X):
            return self._predict_on_cluster(X, "decision_function")
        scores = self._predict(X, _core.Model.scores)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict`."""
        if is_dask(X):
            return self._score_on_cluster(X, y, sample_weight)
        return float(super().score(X, y, sample_weight))

    @property
    def coef_(self) -> Floats:
        """Of a linear model, in the units of the input: a row for each score."""
        return self._coefficients()[:, :-1]

    @property
    def intercept_(self) -> Floats:
        """Of a linear model: one for each score."""
        return self._coefficients()[:, -1]


class ConstrainedRegressor(RegressorMixin, ConstrainedEstimator):  # type: ignore[misc]
    """A regressor that meets constraints on its training rows, or says that it does not.

    It takes the parameters of `ConstrainedClassifier` but ``pos_label``. Its default objective is
    the squared error.
    """

    def _learn_targets(
        self, y: Any, weights: Floats | None, link: Any
    ) -> tuple[Floats, _core.Task]:
        return regression_targets(y), _core.Task([], -1)

    def _known_targets(self, y: Any, weights: Floats | None) -> Floats:
        return regression_targets(y)

    def predict(self, X: Any) -> Floats:
        """The prediction for each row."""
        if is_dask(X):
            return self._predict_on_cluster(X, "predict")
        return self._predict(X, _core.Model.scores)[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict`."""
        if is_dask(X):
            return self._score_on_cluster(X, y, sample_weight)
        return float(super().score(X, y, sample_weight))

    @property
    def coef_(self) -> Floats:
        """Of a linear model, in the units of the input."""
        return self._coefficients()[0, :-1]

    @property
    def intercept_(self) -> float:
        """Of a linear model."""
        return float(self._coefficients()[0, -1])
