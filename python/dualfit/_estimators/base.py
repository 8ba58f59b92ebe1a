"""The estimator: scikit-learn's interface to a `Trained` model, here or on a cluster."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._base.arguments import as_seed, defaults
from .._base.arrays import Floats
from .._certificate import Certificate, warn_if_not_certified
from .._data.columns import is_dask
from .._duality import DualityGap, duality_gap
from .._effects import Effects
from .._export import saving
from .._export.sql import to_sql
from .._fitting import Posed, Rows, Settings, Solvable, Trained
from .._handover import Drift, Explanation
from .._measure.tree import Measure, Names, as_names
from .._models import Linear, Model
from .._requirements import Requirements
from .._result import Evaluation, Result, pass_on, warn_if_unmet
from .._solvers import Solver, observing

T = TypeVar("T")
Estimator = TypeVar("Estimator", bound="ConstrainedEstimator")

_PLOTTED_TERMS = 12
# What `adopt` derives from the trained model.
_LEARNT = ("n_features_in_", "feature_names_in_", "classes_", "holdout_rows_", "result_")


class ConstrainedEstimator(BaseEstimator):  # type: ignore[misc]
    _trained: Trained
    result_: Result

    __metadata_request__fit: ClassVar = {"sensitive_features": True, "unit": True}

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
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.objective = objective
        self.constraints = constraints
        self.ignore = ignore
        self.missing = missing
        self.standardize = standardize
        self.min_level_rows = min_level_rows
        self.unseen = unseen
        self.confidence = confidence
        self.holdout = holdout
        self.y_range = y_range
        self.x_bounds = x_bounds
        self.max_weight = max_weight
        self.equality_tol = equality_tol
        self.solver = solver
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. ``model__l2`` also works where ``model`` is left at its default."""
        if params.get("model", self.model) is None and any(p.startswith("model__") for p in params):
            params["model"] = Linear()
        super().set_params(**params)
        return self

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        X_unlabeled: Any = None,
        *,
        unit: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Trains a model that meets the constraints, or warns that it does not.

        Parameters
        ----------
        X
            An array, a SciPy sparse matrix, or a pandas or polars frame, which may hold text. A
            Dask frame or array is trained on where it lies, by the current Dask client.
        y
            The targets. Rows are matched by position.
        sample_weight
            Every mean is weighted by it. Rows of weight 0 are dropped.
        sensitive_features
            Further columns that constraints may name. The model never sees them.
        X_unlabeled
            Further rows, of weight 1, that count in the measures that need no label.
        unit
            Who or what each row belongs to: a column, which the model then ignores, or an array.
            In a requirement each unit weighs the same, and a hold-out keeps each one whole.
        exposure
            For a regressor, what each target is a total over, such as years insured: a column,
            which the model then ignores, or an array. Targets are divided by it, and weights are
            multiplied by it, so predictions and measures are for one unit. Methods that take
            targets then need it too, and find it in the same column.
        """
        settings, rows = (
            Settings.of(self),
            Rows(X, y, sample_weight, sensitive_features, unit, exposure),
        )
        if is_dask(X):
            from .._cluster import RemoteProblem

            trained = solve(self, RemoteProblem(settings, rows, X_unlabeled), self.solver)
        else:
            trained = solve(self, Posed(settings, rows, X_unlabeled), self.solver)
        adopt(self, trained)  # only now, so that a fit that fails leaves an earlier one whole
        pass_on(trained.warnings, stacklevel=2)
        warn_if_unmet(self.result_, stacklevel=2)
        if self.confidence is not None:
            warn_if_not_certified(self.certificate_, stacklevel=2)
        return self

    def evaluate(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        *,
        unit: Any = None,
        exposure: Any = None,
    ) -> Evaluation:
        """The objective (without l2) and the constraints on these rows, with their own groups."""
        return self._on_rows(
            Trained.evaluate, Rows(X, y, sample_weight, sensitive_features, unit, exposure)
        )

    def certify(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        *,
        unit: Any = None,
        exposure: Any = None,
        confidence: float = 0.95,
        constraints: Any = None,
        y_range: tuple[float, float] | None = None,
        x_bounds: Any = None,
        max_weight: float | None = None,
        equality_tol: float | None = None,
        random_state: Any = 0,
    ) -> Certificate:
        """Which constraints hold in the population that these rows were drawn from.

        The rows, or their units, must be independent, and must have played no part in training or
        in choosing the model.

        Parameters
        ----------
        X, y, sample_weight, sensitive_features, exposure
            As for `fit`. `y` may be None if no constraint needs it. Weights are importance weights.
        unit
            As for `fit`, and by default the column that it named. Bounds count units.
        confidence
            That all the lines hold together.
        constraints
            Others to certify than the model's own. Choose them before seeing the rows.
        y_range, x_bounds, max_weight, equality_tol
            In place of the estimator's own. Here `y_range` speaks of the targets alone: it cannot
            make the model clip its predictions.
        random_state
            Seeds the batches that rows are dealt into. Choose it beforehand.
        """
        own = trained_of(self).requirements.constraints
        certify = partial(
            Trained.certify,
            required=Requirements.read(None, own if constraints is None else constraints),
            confidence=confidence,
            y_range=y_range,
            x_bounds=x_bounds,
            max_weight=max_weight,
            equality_tol=equality_tol,
            random_state=as_seed(random_state),
        )
        return self._on_rows(certify, Rows(X, y, sample_weight, sensitive_features, unit, exposure))

    def duality_gap(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        *,
        exposure: Any = None,
        confidence: float = 0.95,
        epsilon: float | None = None,
        radius: float | None = None,
        loss_range: float | None = None,
    ) -> DualityGap:
        """How far this model is from the best one that meets its limits, from rows it never saw.

        Parameters
        ----------
        X, y, sample_weight, sensitive_features, exposure
            As for `certify`.
        confidence
            That each figure holds.
        epsilon
            How closely the models approximate the functions that you would compare with.
        radius
            The largest norm of the models compared with, over the intercept and the weights of the
            scaled, centred features. By default twice this model's.
        loss_range
            The range that the duality theorem is to assume of a loss that has none. By default 20
            times the training objective.
        """
        trained = trained_of(self)
        rows = trained.per_unit(Rows(X, y, sample_weight, sensitive_features, exposure=exposure))
        return duality_gap(trained, rows, confidence, epsilon, radius, loss_range)

    def report(
        self,
        path: str | os.PathLike[str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        *,
        unit: Any = None,
        exposure: Any = None,
        baseline: Any = None,
        confidence: float = 0.95,
        **declared: Any,
    ) -> None:
        """Writes a page for a reviewer, as one HTML file that needs no network.

        Give it held-out rows, as for `certify`, whose other arguments it also takes. It then shows
        their certificate and their rates by group. Training rows give the rates alone. With no
        rows it shows ``result_`` and, after a fit with ``confidence=``, ``certificate_``.

        A `baseline` is shown beside the model: a fitted estimator, or its probabilities, decisions
        or predictions for these rows, which under an exposure are for one unit.
        """
        from .._report import gather, write_report

        trained = trained_of(self)
        if (X is None) != (y is None):
            raise ValueError("report takes both X and y, or neither.")
        rows = None if X is None else Rows(X, y, sample_weight, sensitive_features, unit, exposure)
        certificate, held_out = trained.certificate, False
        if rows is not None:
            with suppress(_core.TrainingRowsError):
                if trained.requirements.constraints or declared.get("constraints"):
                    certificate = self.certify(**rows._asdict(), confidence=confidence, **declared)
                else:
                    data = trained.labeled_data(rows)
                    _core.refuse_seen_rows(trained.model, data, trained.threads)
                held_out = True
        elif declared or baseline is not None:
            raise TypeError(
                f"report takes {next(iter(declared), 'baseline')} only together with X and y."
            )
        write_report(
            gather(trained, certificate, rows, held_out, confidence, baseline=baseline), path
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file, with no code in it, for ``dl.load``, the command line and C++."""
        saving.save(trained_of(self), self.get_params(deep=False), path)

    def explain(self, X: Any) -> Explanation:
        """Each term's contribution to each row's score, for a linear or additive model."""
        trained = trained_of(self)
        return Explanation.of(trained.model, trained.explain(X))

    def drift(self, X: Any) -> Drift:
        """How each column of X, and the score, has moved since training."""
        return Drift.of(trained_of(self).drift(X))

    def to_sql(
        self, table: str | Sequence[str], dialect: str = "duckdb", *, keep: Names = None
    ) -> str:
        """One ``SELECT`` that gives what `predict` does, for a linear or additive model.

        Its columns are "prediction" and, for a classifier, "probability_<label>" for each class.
        They are NULL where `predict` refuses the row.

        Parameters
        ----------
        table
            Its name, or the parts of its name, such as ``("risk", "loans")``.
        dialect
            "duckdb", "sqlite" or "postgresql".
        keep
            Columns of the table to put in front, such as its key.
        """
        trained = trained_of(self)
        return to_sql(trained.model, trained.classes, table, dialect, as_names(keep, "keep"))

    def to_onnx(
        self, path: str | os.PathLike[str], *, dtype: DTypeLike = np.float64, missing: str = ""
    ) -> None:
        """Writes an ONNX graph that predicts from raw columns. It needs the ``onnx`` extra.

        A model of a matrix has one input, "X"; a model of a frame has one for each column that it
        reads. The outputs are "label", "probabilities" and "scores", or else "prediction".

        Parameters
        ----------
        dtype
            Of the numeric inputs, float64 or float32.
        missing
            The text that stands for a missing level, since ONNX has no missing string.
        """
        from .._export.onnx import write_onnx

        write_onnx(trained_of(self), path, dtype, missing)

    @property
    def certificate_(self) -> Certificate:
        """What the rows that ``confidence=`` held out show."""
        if (certificate := trained_of(self).certificate) is None:
            raise AttributeError("certificate_ comes with confidence=. For new rows, call certify.")
        return certificate

    @property
    def encoded_names_(self) -> NDArray[Any]:
        """The features that the columns became. They label ``coef_``."""
        return np.array(trained_of(self).model.encoded_names, dtype=object)

    @property
    def columns_used_(self) -> list[Any]:
        """The columns that prediction needs: their names, or the indices of an array's."""
        trained = trained_of(self)
        names: list[Any] = trained.model.columns
        if trained.schema.has_names:
            return names
        return [int(name) if name.removeprefix("-").isdecimal() else name for name in names]

    def _coefficients(self) -> Floats:
        trained = trained_of(self)
        if trained.family._traits.readable != "coef_":
            raise AttributeError("Only a Linear model has coef_. An Additive one has effects_.")
        if _asked_by_a_selector() and trained.model.encoded_names != trained.schema.names:
            raise ValueError(
                "Feature selection takes coef_ to have one entry for each column of X, which is "
                "not so with `ignore`, text columns or missing values. Encode X beforehand, and "
                "pass the columns that only constraints read as sensitive_features."
            )
        return trained.model.coefficients().reshape(-1, len(trained.model.encoded_names) + 1)

    @property
    def effects_(self) -> Effects:
        """Of an additive model: each term's knots or levels and values, in the input's units."""
        trained = trained_of(self)
        if trained.family._traits.readable != "effects_":
            raise AttributeError("Only an Additive model has effects_. A Linear one has coef_.")
        return Effects._of(trained.model)

    def plot_effects(self, terms: Any = None) -> Any:
        """A matplotlib figure of an additive model's terms: by default the twelve that matter most.

        Parameters
        ----------
        terms
            Names from ``effects_``.
        """
        effects = self.effects_
        names = [terms] if isinstance(terms, str | int) else terms
        chosen = effects.strongest()[:_PLOTTED_TERMS] if names is None else list(names)
        return effects._plot(chosen, list(getattr(self, "classes_", [])))

    def _intercepts(self) -> Floats:
        return self.effects_.intercept if hasattr(self, "effects_") else self._coefficients()[:, -1]

    def _predict(self, method: Callable[[Trained, Any], NDArray[Any]], X: Any) -> NDArray[Any]:
        if not is_dask(X):
            return method(trained_of(self), X)
        from .._cluster import predict

        spread: NDArray[Any] = predict(trained_of(self), method, X)
        return spread

    def _score_on_cluster(self, rows: Rows) -> float:
        from .._cluster import score

        return score(trained_of(self), rows)

    def _on_rows(self, method: Callable[[Trained, Rows], tuple[T, list[str]]], rows: Rows) -> T:
        """Calls `method` here or on a cluster, and passes its warnings on."""
        if is_dask(rows.X):
            from .._cluster import call

            found, messages = call(trained_of(self), method, rows)
        else:
            found, messages = method(trained_of(self), rows)
        pass_on(messages, stacklevel=3)
        return found

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))  # with no trip through the model file
        twin.__dict__.update(self.__dict__)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in _LEARNT}
        trained = state.pop("_trained", None)
        return state if trained is None else state | saving.to_state(trained)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        trained = saving.take_from_state(state)
        # A parameter that is newer than the pickle takes its default.
        self.__dict__.update(defaults(type(self)) | state)
        if trained is not None:
            adopt(self, trained)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_trained")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags


def _asked_by_a_selector() -> bool:
    """RFE and SelectFromModel read coef_ unchecked, and give an estimator no way to decline."""
    caller = sys._getframe(3)  # past _coefficients and the property
    return str(caller.f_globals.get("__name__")).startswith("sklearn.feature_selection")


def trained_of(estimator: ConstrainedEstimator) -> Trained:
    """What it learnt, to run on as many threads as it now asks for."""
    check_is_fitted(estimator)
    return replace(estimator._trained, n_jobs=estimator.n_jobs)


def adopt(estimator: Estimator, trained: Trained) -> Estimator:
    """Makes `trained` what the estimator has learnt."""
    estimator._trained, names = trained, trained.schema.names
    named = np.array(names, dtype=object) if trained.schema.has_names else None
    result = getattr(trained, "result", None)
    learnt = len(names), named, trained.classes, trained.holdout_rows, result
    for name, value in zip(_LEARNT, learnt, strict=True):
        if value is not None:
            setattr(estimator, name, value)
        elif hasattr(estimator, name):
            delattr(estimator, name)
    return estimator


def solve(estimator: ConstrainedEstimator, problem: Solvable, solver: object) -> Trained:
    """With the estimator's progress bar, and copies of it for the solver's callback."""

    def snapshot(trained: Trained) -> ConstrainedEstimator:
        return adopt(copy(estimator), trained)

    with observing(solver, bool(estimator.verbose), snapshot) as observe:
        return problem.solve(solver, observe)
