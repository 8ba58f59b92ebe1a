"""The classifier and the regressor."""

import os
from functools import partial
from typing import Any

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from .._base.arguments import as_count, defaults
from .._base.arrays import Floats
from .._data.columns import is_dask
from .._data.tables import check_order
from .._export import saving
from .._fitting import Rows, Trained
from .._fitting.scoring import explained
from .._measure.tree import Measure, Names
from .._models import Model
from .._solvers import Solver
from .base import ConstrainedEstimator, adopt, trained_of

_SHARED = defaults(ConstrainedEstimator)


class ConstrainedClassifier(ClassifierMixin, ConstrainedEstimator):  # type: ignore[misc]
    """A classifier that meets constraints on its training rows, or says that it does not.

    Parameters
    ----------
    model
        ``dl.Linear()`` (the default), ``dl.Additive()``, ``dl.Kernel()`` or ``dl.MLP()``.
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
    min_level_rows
        Levels with fewer rows are pooled into one, and the model keeps none of their names.
        "auto" is 10 in a column of more than 50 levels, and 1 pools nothing.
    unseen
        A level that training never saw joins the pooled one. Without one, "average" scores it as
        the column's training average, "error" refuses it, and "auto" refuses it only in a column
        that a requirement names.
    confidence
        Such as 0.95: hold rows out, and return the loosest model that they certify.
    holdout
        The share that `confidence` holds out. "auto" is half, or less of over 200,000 rows.
    y_range
        A regressor's least and greatest target. It clips its predictions to them. Like the next
        two, it is a claim about every possible row, so do not read it off the rows at hand.
    x_bounds
        (least, greatest) for all numeric columns, or a dict of such pairs by column. Without it, no
        certificate covers the log-loss or hinge of a linear, polynomial or ReLU model.
    max_weight
        The greatest `sample_weight`, which a certificate needs if weights differ.
    equality_tol
        How far from its limit a certificate lets the value of an ``==`` constraint lie.
    solver
        "auto", ``dl.Exact()`` or ``dl.Stochastic()``.
    pos_label
        The class that rates count. By default ``classes_[1]``.
    threshold
        The probability above which that class is predicted. "auto" is 0.5, or with a rate in the
        problem whatever keeps the probabilities calibrated.
    generalize
        Whether an estimate for new rows, ``result_.expected``, must meet each limit on a rate too.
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
        min_level_rows: int | str = "auto",
        unseen: str = "auto",
        confidence: float | None = None,
        holdout: float | str = "auto",
        y_range: tuple[float, float] | None = None,
        x_bounds: Any = None,
        max_weight: float | None = None,
        equality_tol: float | None = None,
        solver: Solver = "auto",
        pos_label: Any = None,
        threshold: float | str = "auto",
        generalize: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            model, objective, constraints, ignore=ignore, missing=missing, standardize=standardize,
            min_level_rows=min_level_rows, unseen=unseen,
            confidence=confidence, holdout=holdout, y_range=y_range, x_bounds=x_bounds,
            max_weight=max_weight, equality_tol=equality_tol,
            solver=solver, n_jobs=n_jobs, random_state=random_state, verbose=verbose,
        )  # fmt: skip
        self.pos_label = pos_label
        self.threshold = threshold
        self.generalize = generalize

    def predict(self, X: Any) -> NDArray[Any]:
        """The class that `decision_function` chooses for each row, ties going to the first."""
        return self._predict(Trained.predict, X)

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of ``classes_``."""
        return self._predict(Trained.predict_proba, X)

    def decision_function(self, X: Any) -> Floats:
        """With two classes, the logit of ``classes_[1]`` less the cut-off's; else a score each."""
        return self._predict(Trained.decision_function, X)

    def reasons(self, X: Any, top: int = 4, *, wanted: Any = None) -> NDArray[Any]:
        """For each row, the names of the `top` columns that count most against the `wanted` class.

        That is the outcome that a row hopes for, and by default the positive class. So where the
        positive class is a default or a fraud, name the other.

        They fall furthest short of the mean of the training rows just on that side of the
        cut-off. None follows the last that falls short. It needs two classes, and a linear or
        additive model.
        """
        return trained_of(self).reasons(X, as_count(top, "top"), wanted)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict`."""
        if is_dask(X):
            return self._score_on_cluster(Rows(X, y, sample_weight))
        check_order(X, y=y, sample_weight=sample_weight)
        return float(super().score(X, y, sample_weight))

    @property
    def threshold_(self) -> float | Floats:
        """The positive class is predicted where its probability exceeds this.

        Several classes have one each, and the largest probability over its threshold wins.
        """
        found = trained_of(self).model.thresholds()
        return float(found[0]) if len(found) == 1 else found

    @property
    def coef_(self) -> Floats:
        """Of a linear model, in the units of the input: a row for each score."""
        return self._coefficients()[:, :-1]

    @property
    def intercept_(self) -> Floats:
        """Of a linear or additive model: one for each score."""
        return self._intercepts()


class ConstrainedRegressor(RegressorMixin, ConstrainedEstimator):  # type: ignore[misc]
    """A regressor that meets constraints on its training rows, or says that it does not.

    It takes the parameters of `ConstrainedClassifier` but ``pos_label``, ``threshold`` and
    ``generalize``. Its default objective is the squared error.

    Parameters
    ----------
    link
        With "log" the prediction is the exponential of the model's score, and with "identity" the
        score itself. "auto" is "log" if the objective is ``poisson``, ``gamma`` or ``tweedie``.
    """

    def __init__(
        self,
        model: Model | None = None,
        objective: Measure | str | None = None,
        constraints: Any = None,
        *,
        link: str = "auto",
        ignore: Names = None,
        missing: str = "error",
        standardize: bool = True,
        min_level_rows: int | str = "auto",
        unseen: str = "auto",
        confidence: float | None = None,
        holdout: float | str = "auto",
        y_range: tuple[float, float] | None = None,
        x_bounds: Any = None,
        max_weight: float | None = None,
        equality_tol: float | None = None,
        solver: Solver = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(**{name: given for name, given in locals().items() if name in _SHARED})
        self.link = link

    def predict(self, X: Any, exposure: Any = None) -> Floats:
        """The prediction for each row: for one unit of exposure, or else for the given amounts."""
        if exposure is None:
            return self._predict(Trained.predict, X)
        if is_dask(X) and not isinstance(exposure, str):
            raise TypeError("With Dask data, give exposure as the name of a column.")
        return self._predict(partial(Trained.predict_totals, exposure=exposure), X)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """The R² of `predict`; or with a deviance as the objective, the share that it explains.

        `exposure` is as for `evaluate`.
        """
        rows, trained = Rows(X, y, sample_weight, exposure=exposure), trained_of(self)
        if is_dask(X):
            return self._score_on_cluster(rows)
        check_order(**rows._asdict())
        if not trained.power and trained.exposure is None and exposure is None:
            return float(super().score(X, y, sample_weight))
        return explained(trained, rows)

    @property
    def coef_(self) -> Floats:
        """Of a linear model, in the units of the input."""
        return self._coefficients()[0, :-1]

    @property
    def intercept_(self) -> float:
        """Of a linear or additive model."""
        return float(self._intercepts()[0])


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted classifier or regressor that ``save``, the command line or C++ wrote to `path`.

    Nothing in the file is executed. A damaged, foreign or newer file raises ``ValueError``.
    """
    trained, parameters = saving.read(path)
    kind = ConstrainedRegressor if trained.classes is None else ConstrainedClassifier
    known = {name: parameters[name] for name in parameters.keys() & defaults(kind)}
    return adopt(kind(**known), trained)
