"""What the classifier and the regressor share: their parameters, training, and files."""

import os
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils.validation import check_is_fitted

from .. import _core, _solvers
from .._base.arguments import as_flag, as_seed
from .._base.atomic import atomic_write
from .._certificate import as_holdout, warn_if_not_certified
from .._data.columns import is_dask
from .._data.tables import as_table, sensitive_columns, to_core
from .._data.targets import as_weights
from .._export import saving
from .._measure.tree import Measure, Names, as_names
from .._models import Linear, Model, as_model
from .._requirements import Requirements
from .._result import Floats, pass_on, to_result, warn_if_unmet
from .assessed import Assessed
from .fitted import cluster, named_rows


class ConstrainedEstimator(Assessed):
    __metadata_request__fit: ClassVar = {"sensitive_features": True}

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
        """
        # A copy does the learning, so that a fit that fails leaves an earlier one whole.
        draft = copy(self)
        arguments = named_rows(X, y, sample_weight, sensitive_features) | {
            "X_unlabeled": X_unlabeled
        }
        problem = (
            cluster().RemoteProblem(draft, arguments) if is_dask(X) else draft._pose(**arguments)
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
        self.holdout_rows_ = problem.holdout_rows()
        return problem

    def _solve(
        self, problem: _solvers.Solvable, solver: object
    ) -> tuple[_core.Model, _core.Result]:
        return _solvers.run(
            problem, solver, self._threads(), bool(self.verbose), lambda m: copy(self)._adopt(m)
        )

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
        from .._report import Rows, write_report

        check_is_fitted(self)
        if (X is None) != (y is None):
            raise ValueError("report takes both X and y, or neither.")
        rows = None if X is None else Rows(X, y, sample_weight, sensitive_features)
        write_report(self, path, rows, confidence, declared)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file, with no code in it, for ``dl.load``, the command line and C++."""
        check_is_fitted(self)
        saving.save(self, path)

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
        from .._export.onnx import export

        check_is_fitted(self)
        graph = export(self._fitted, self._schema, getattr(self, "classes_", None), dtype, missing)
        with atomic_write(path) as file:
            file.write(graph)

    def __getstate__(self) -> dict[str, Any]:
        return saving.pickled_state(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        saving.restore_pickled(self, state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags
