"""What the classifier and the regressor share."""

import os
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import _core, _saving, _solvers
from ._arguments import as_flag, as_number, as_seed, as_threads, optional
from ._atomic import atomic_write
from ._certificate import (
    Certificate,
    as_holdout,
    certify_options,
    to_certificate,
    warn_if_not_certified,
)
from ._columns import is_dask
from ._duality_gap import DualityGap, duality_gap
from ._measure import Measure, Names, as_names
from ._models import Linear, Model, as_model
from ._requirements import Requirements
from ._result import Evaluation, Floats, Result, pass_on, to_evaluation, to_result, warn_if_unmet
from ._tables import Table, as_table, named_like, sensitive_columns, to_core
from ._targets import as_weights

T = TypeVar("T")
_ROUTED = {"sensitive_features": True}


def _cluster() -> Any:
    return import_module("._cluster", __package__)


def _named(X: Any, y: Any, sample_weight: Any, sensitive_features: Any) -> dict[str, Any]:
    return {
        "X": X,
        "y": y,
        "sample_weight": sample_weight,
        "sensitive_features": sensitive_features,
    }


class ConstrainedEstimator(BaseEstimator):  # type: ignore[misc]
    __metadata_request__fit: ClassVar = _ROUTED

    _fitted: _core.Model
    _schema: Table
    _requirements: Requirements
    result_: Result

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
        solver: _solvers.Solver = "auto",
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
        self.confidence = confidence
        self.holdout = holdout
        self.solver = solver
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _learn_targets(
        self, y: Any, weights: Floats | None, link: Any
    ) -> tuple[Floats, _core.Task]:
        raise NotImplementedError

    def _known_targets(self, y: Any, weights: Floats | None) -> Floats:
        raise NotImplementedError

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
    ) -> Self:
        """Trains a model that meets the constraints, or warns that it does not.

        Parameters
        ----------
        X : an array, a SciPy sparse matrix, or a pandas or polars frame, which may hold text.
            A Dask frame or array is trained on where it lies, by the current Dask client.
        y : the targets. Rows are matched by position.
        sample_weight : every mean is weighted by it. Rows of weight 0 are dropped.
        sensitive_features : further columns that constraints may name. The model never sees them.
        X_unlabeled : further rows, of weight 1, that count in the measures that need no label.
        """
        # A copy does the learning, so that a fit that fails leaves an earlier one whole.
        draft = copy(self)
        arguments = _named(X, y, sample_weight, sensitive_features) | {"X_unlabeled": X_unlabeled}
        problem = (
            _cluster().RemoteProblem(draft, arguments) if is_dask(X) else draft._pose(**arguments)
        )
        model, found = draft._solve(problem, self.solver)
        draft._adopt(model).result_ = to_result(found)
        self.__dict__ = draft.__dict__
        pass_on(found.warnings, stacklevel=2)
        warn_if_unmet(self.result_, stacklevel=2)
        if self.confidence is not None:
            warn_if_not_certified(self.certificate_, stacklevel=2)
        return self

    def _pose(
        self, X: Any, y: Any, sample_weight: Any, sensitive_features: Any, X_unlabeled: Any
    ) -> _core.Problem:
        """Learns all that comes before the solve."""
        if not isinstance(self.missing, str) or self.missing not in ("error", "impute"):
            raise ValueError(f"missing must be 'error' or 'impute', got {self.missing!r}.")
        self._requirements = Requirements.read(self.objective, self.constraints)
        table = as_table(X)
        if table.rows == 0:
            raise ValueError("X has no rows: at least one is needed.")
        unlabeled = None if X_unlabeled is None else as_table(X_unlabeled, "X_unlabeled")
        weights = as_weights(sample_weight, table.rows)
        targets, task = self._learn_targets(y, weights, table.link)
        ignore = as_names(self.ignore, "ignore")
        named = self._requirements.columns()
        data = to_core(
            table,
            [name for name in table.names if name not in ignore],
            named | (set(ignore) - set(table.names)),
            sensitive_columns(sensitive_features),
            unlabeled,
        )
        data.set_targets(targets, weights, unlabeled.rows if unlabeled else 0)
        specification = _core.Specification(
            task,
            as_model(self.model)._to_core(),
            *self._requirements.to_core(),
            [name for name in ignore if name in data.names or name not in table.names],
            self.missing == "impute",
            as_flag(self.standardize, "standardize"),
            as_seed(self.random_state),
        )
        self._remember_columns(table)
        self.__dict__.pop("holdout_rows_", None)
        if (holdout := as_holdout(self.confidence, self.holdout)) is None:
            return _core.Problem(specification, data, self._threads())
        problem = _core.Problem.certified(specification, data, holdout, self._threads())
        self.holdout_rows_ = np.array(problem.holdout_rows(), dtype=np.int64)
        return problem

    def _remember_columns(self, table: Table) -> None:
        self._schema = replace(table, rows=0, matrix=None, columns=[], link=None)
        self.n_features_in_ = len(table.names)
        self.__dict__.pop("feature_names_in_", None)
        if table.has_names:
            self.feature_names_in_ = np.array(table.names, dtype=object)

    def _solve(
        self, problem: _solvers.Solvable, solver: object
    ) -> tuple[_core.Model, _core.Result]:
        return _solvers.run(
            problem, solver, self._threads(), bool(self.verbose), lambda m: copy(self)._adopt(m)
        )

    def _adopt(self, model: _core.Model) -> Self:
        self._fitted = model
        self.__dict__.pop("result_", None)
        return self

    def _threads(self, required: Requirements | None = None) -> int:
        threads = as_threads(self.n_jobs)
        # Threads would only queue for the GIL, and a user's function need not be thread-safe.
        return 1 if (required or self._requirements).calls_python() else threads

    def _data(self, X: Any, named: Any = (), sensitive_features: Any = None) -> _core.Data:
        check_is_fitted(self)
        features = self._fitted.columns
        table = named_like(as_table(X), self._schema, features, type(self).__name__)
        return to_core(table, features, named, sensitive_columns(sensitive_features))

    def _predict(
        self, X: Any, method: Callable[[_core.Model, _core.Data, int], tuple[Any, list[str]]]
    ) -> NDArray[Any]:
        data = self._data(X)
        predictions, messages = method(self._fitted, data, as_threads(self.n_jobs))
        pass_on(messages, stacklevel=3)
        return np.asarray(predictions)

    def _predict_on_cluster(self, X: Any, method: str) -> NDArray[Any]:
        check_is_fitted(self)
        spread: NDArray[Any] = _cluster().predict(self, X, method)
        return spread

    def _score_on_cluster(self, X: Any, y: Any, sample_weight: Any) -> float:
        check_is_fitted(self)
        return float(_cluster().score(self, X, y, sample_weight))

    def _labeled_data(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        sensitive_features: Any,
        required: Requirements | None = None,
    ) -> _core.Data:
        check_is_fitted(self)
        data = self._data(X, (required or self._requirements).columns(), sensitive_features)
        weights = as_weights(sample_weight, data.rows)
        data.set_targets(self._known_targets(y, weights), weights, 0)
        return data

    def evaluate(
        self, X: Any, y: Any, sample_weight: Any = None, sensitive_features: Any = None
    ) -> Evaluation:
        """The objective (without l2) and the constraints on these rows, with their own groups."""
        rows = _named(X, y, sample_weight, sensitive_features)
        return self._on_rows(ConstrainedEstimator._evaluate, rows)

    def _evaluate(self, rows: dict[str, Any]) -> tuple[Evaluation, list[str]]:
        data = self._labeled_data(**rows)
        found = self._fitted.evaluate(data, *self._requirements.to_core(), self._threads())
        return to_evaluation(found), found.warnings

    def _on_rows(
        self, method: Callable[[Self, dict[str, Any]], tuple[T, list[str]]], rows: dict[str, Any]
    ) -> T:
        """Calls `method` here or on a cluster, and passes its warnings on."""
        check_is_fitted(self)
        found: T
        found, messages = (
            _cluster().call(self, method, rows) if is_dask(rows["X"]) else method(self, rows)
        )
        pass_on(messages, stacklevel=3)
        return found

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file, with no code in it, for ``dl.load``, the command line and C++."""
        check_is_fitted(self)
        _saving.save(self, path)

    def to_onnx(
        self, path: str | os.PathLike[str], *, dtype: DTypeLike = np.float64, missing: str = ""
    ) -> None:
        """Writes an ONNX graph that predicts from raw columns. It needs the ``onnx`` extra.

        A model of a matrix has one input, "X"; a model of a frame has one for each column that it
        reads. The outputs are "label", "probabilities" and "scores", or else "prediction".

        Parameters
        ----------
        dtype : of the numeric inputs, float64 or float32.
        missing : the text that stands for a missing level, since ONNX has no missing string.
        """
        from ._onnx import export

        check_is_fitted(self)
        graph = export(self._fitted, self._schema, getattr(self, "classes_", None), dtype, missing)
        with atomic_write(path) as file:
            file.write(graph)

    def __getstate__(self) -> dict[str, Any]:
        return _saving.pickled_state(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        _saving.restore_pickled(self, state)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))  # with no trip through the model file
        twin.__dict__.update(self.__dict__)
        return twin

    def certify(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        *,
        confidence: float = 0.95,
        constraints: Any = None,
        y_range: tuple[float, float] | None = None,
        x_bounds: Any = None,
        max_weight: float | None = None,
        equality_tol: float | None = None,
        random_state: Any = 0,
    ) -> Certificate:
        """Which constraints hold in the population that these rows were drawn from.

        The rows must be independent, and must have played no part in training or in choosing the
        model. Ranges are claims about every possible row, so do not read them off these.

        Parameters
        ----------
        X, y, sample_weight, sensitive_features : as for `fit`. Weights are importance weights.
        confidence : that all the lines hold together.
        constraints : others to certify than the model's own. Choose them before seeing the rows.
        y_range : a regressor's least and greatest target. The certificate is then for predictions
            clipped to it.
        x_bounds : (least, greatest) for all numeric columns, or a dict of such pairs by column.
            The log-loss or hinge of a linear, polynomial or ReLU model has no range without it.
        max_weight : the greatest `sample_weight`.
        equality_tol : how far from its limit the value of an ``==`` constraint may lie.
        random_state : seeds the order in which rows are read. Choose it beforehand.
        """
        check_is_fitted(self)
        given = self._requirements.constraints if constraints is None else constraints
        required = Requirements.read(None, given)
        declared = (confidence, y_range, x_bounds, max_weight, equality_tol, as_seed(random_state))
        method = partial(ConstrainedEstimator._certify, required=required, declared=declared)
        return self._on_rows(method, _named(X, y, sample_weight, sensitive_features))

    def _certify(
        self, rows: dict[str, Any], required: Requirements, declared: tuple[Any, ...]
    ) -> tuple[Certificate, list[str]]:
        data = self._labeled_data(**rows, required=required)
        options = certify_options(self._fitted, *declared)
        found = _core.certify(
            self._fitted, data, required.to_core()[1], options, self._threads(required)
        )
        return to_certificate(found), found.warnings

    def report(
        self,
        path: str | os.PathLike[str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        *,
        confidence: float = 0.95,
        **declared: Any,
    ) -> None:
        """Writes a page for a reviewer, as one HTML file that needs no network.

        Give it held-out rows, as for `certify`, whose other arguments it also takes. It then shows
        their certificate and their rates by group. Training rows give the rates alone. With no
        rows it shows ``result_`` and, after a fit with ``confidence=``, ``certificate_``.
        """
        from ._report import Rows, write_report

        check_is_fitted(self)
        if (X is None) != (y is None):
            raise ValueError("report takes both X and y, or neither.")
        rows = None if X is None else Rows(X, y, sample_weight, sensitive_features)
        write_report(self, path, rows, confidence, declared)

    def duality_gap(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        *,
        confidence: float = 0.95,
        epsilon: float | None = None,
        radius: float | None = None,
        loss_range: float | None = None,
    ) -> DualityGap:
        """How far this model is from the best one that meets its limits, from rows it never saw.

        Parameters
        ----------
        X, y, sample_weight, sensitive_features : as for `certify`.
        confidence : that each figure holds.
        epsilon : how closely the models approximate the functions that you would compare with.
        radius : the largest norm of the models compared with, over the intercept and the weights
            of the scaled, centred features. By default twice this model's.
        loss_range : the range that the duality theorem is to assume of a loss that has none. By
            default 20 times the training objective.
        """
        data = self._labeled_data(X, y, sample_weight, sensitive_features)
        weights = as_weights(sample_weight, data.rows)
        return duality_gap(
            self._fitted,
            self.result_,
            _core.HeldOutRisk(self._fitted, data, self._threads()),
            weighted=weights is not None and bool(np.ptp(weights[weights > 0])),
            confidence=as_number(confidence, "confidence"),
            epsilon=optional(as_number, epsilon, "epsilon"),
            radius=optional(as_number, radius, "radius"),
            loss_range=optional(as_number, loss_range, "loss_range"),
        )

    @property
    def certificate_(self) -> Certificate:
        """What the rows that ``confidence=`` held out show."""
        check_is_fitted(self)
        found = _core.certificate_of(self._fitted)
        if found is None:
            raise AttributeError("certificate_ comes with confidence=. For new rows, call certify.")
        return to_certificate(found)

    @property
    def encoded_names_(self) -> NDArray[Any]:
        """The features that the columns became. They label ``coef_``."""
        check_is_fitted(self)
        return np.array(self._fitted.encoded_names, dtype=object)

    def _coefficients(self) -> Floats:
        check_is_fitted(self)
        if not isinstance(self._fitted.architecture, _core.Linear):
            raise AttributeError("Only a Linear model has coef_ and intercept_.")
        return self._fitted.coefficients().reshape(-1, len(self._fitted.encoded_names) + 1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags
