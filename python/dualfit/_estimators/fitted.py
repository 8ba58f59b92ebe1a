"""A trained model, and how a user's rows reach it, here or on a cluster."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._base.arguments import as_threads
from .._data.columns import is_dask
from .._data.tables import Table, as_table, named_like, sensitive_columns, to_core
from .._data.targets import as_weights
from .._requirements import Requirements
from .._result import Floats, Result, pass_on

T = TypeVar("T")


def cluster() -> Any:
    return import_module(".._cluster", __package__)


def named_rows(X: Any, y: Any, sample_weight: Any, sensitive_features: Any) -> dict[str, Any]:
    return {
        "X": X,
        "y": y,
        "sample_weight": sample_weight,
        "sensitive_features": sensitive_features,
    }


class Fitted(BaseEstimator):  # type: ignore[misc]
    _fitted: _core.Model
    _schema: Table
    _requirements: Requirements
    result_: Result

    def _known_targets(self, y: Any, weights: Floats | None) -> Floats:
        raise NotImplementedError

    def _remember_columns(self, table: Table) -> None:
        self._schema = replace(table, rows=0, matrix=None, columns=[], link=None)
        self.n_features_in_ = len(table.names)
        self.__dict__.pop("feature_names_in_", None)
        if table.has_names:
            self.feature_names_in_ = np.array(table.names, dtype=object)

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
        spread: NDArray[Any] = cluster().predict(self, X, method)
        return spread

    def _score_on_cluster(self, X: Any, y: Any, sample_weight: Any) -> float:
        check_is_fitted(self)
        return float(cluster().score(self, X, y, sample_weight))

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

    def _on_rows(
        self, method: Callable[[Self, dict[str, Any]], tuple[T, list[str]]], rows: dict[str, Any]
    ) -> T:
        """Calls `method` here or on a cluster, and passes its warnings on."""
        check_is_fitted(self)
        found: T
        found, messages = (
            cluster().call(self, method, rows) if is_dask(rows["X"]) else method(self, rows)
        )
        pass_on(messages, stacklevel=3)
        return found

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

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))  # with no trip through the model file
        twin.__dict__.update(self.__dict__)
        return twin
