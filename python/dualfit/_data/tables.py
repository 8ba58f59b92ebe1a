"""Users' arrays, sparse matrices and frames, as the core's views of them."""

import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals
import numpy as np
import scipy.sparse
from sklearn.utils import check_array

from .. import _core
from .columns import (
    Column,
    TextColumn,
    as_array,
    as_column,
    as_reals,
    is_arrow,
    is_dask,
    is_from,
    refuse_type,
    same_values,
    stack,
)


@dataclass(frozen=True)
class Table:
    """A matrix, or else columns that are converted only when they are needed."""

    rows: int
    names: list[str]
    matrix: Any = None
    columns: list[Any] = field(default_factory=list)
    has_names: bool = False  # as opposed to positions, or to labels that are all numbers
    link: Any = None  # of a shard: to the processes that hold the other rows
    is_frame: bool = False


def _frame_columns(X: Any) -> list[tuple[Any, Any]] | None:
    if is_from("pandas", X, "DataFrame") or (
        isinstance(X, Mapping) and not scipy.sparse.issparse(X)
    ):
        return list(X.items())
    if isinstance(X, np.ndarray | list):
        return None
    frame = narwhals.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        return None
    return [(column.name, column.to_native()) for column in frame.iter_columns()]


def _length(column: Any) -> int:
    return len(column.codes if isinstance(column, TextColumn) else column)


def as_table(X: Any, argument: str = "X") -> Table:
    if isinstance(X, Table):
        return X
    if is_dask(X):
        raise TypeError(
            f"{argument} is a Dask collection, which only fit, evaluate, certify, score and the "
            f"predictions take, with a Dask X. Bring it into memory with {argument}.compute()."
        )
    items = _frame_columns(X)
    if items is None:
        matrix = _as_matrix(X, argument)
        return Table(matrix.shape[0], list(map(str, range(matrix.shape[1]))), matrix)
    if not items:
        raise ValueError(f"{argument} has no columns: at least one is needed.")
    if any(np.isscalar(values) or values is None for _, values in items):
        raise TypeError(f"Each column of {argument} must be a list of values, even for one row.")
    names = [str(name) for name, _ in items]
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise ValueError(f"Two columns of {argument} are named {twice!r}. Rename or drop one.")
    has_names = any(isinstance(name, str) for name, _ in items)
    columns = [values for _, values in items]
    return Table(_length(columns[0]), names, None, columns, has_names, is_frame=True)


def _holds_text(X: Any) -> bool:
    cells = np.asarray(X, object)
    return cells.ndim == 2 and any(
        issubclass(kind, str | bytes) for kind in {*map(type, cells.flat)}
    )


def _as_matrix(X: Any, argument: str) -> Any:
    if is_from("polars", X, "LazyFrame"):
        raise TypeError(f"{argument} is a LazyFrame. Call its collect() first.")
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        raise TypeError(f"{argument} is a list of records. Make a pandas or polars frame of it.")
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        refuse_type(argument, X.dtype)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    plain = type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and X.dtype.kind == "f" and X.size
    if not plain:
        try:
            X = check_array(
                X,
                accept_sparse="csr",
                dtype=[np.float64, np.float32],
                ensure_all_finite=False,
                ensure_min_samples=0,
                input_name=argument,
            )
        except ValueError as error:
            if not _holds_text(X):
                raise
            raise ValueError(
                f"{argument} is an array with text in it ({error}). Pass a pandas or polars "
                "frame, whose text columns are encoded."
            ) from None
    if not scipy.sparse.issparse(X):
        return as_reals(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _labelled(table: Table) -> bool:
    return any(name != str(place) for place, name in enumerate(table.names))


def check_order(X: Any, name: str = "X", **others: Any) -> None:
    """Rows are matched by position, which is a slip where pandas has them in another order."""

    def index_of(value: Any) -> Any:
        indexed = is_from("pandas", value, "Series") or is_from("pandas", value, "DataFrame")
        return value.index if indexed else None

    own = index_of(X)
    if isinstance(X, dict):  # its first Series leads, and the rest must follow too
        own = next((index for index in map(index_of, X.values()) if index is not None), None)
        others = {name: X, **others}
    if own is None:
        return
    for argument, given in others.items():
        for theirs in map(index_of, given.values() if isinstance(given, dict) else [given]):
            if theirs is None or len(theirs) != len(own) or theirs.equals(own):
                continue
            if not (theirs.isin(own).all() and own.isin(theirs).all()):
                continue
            if given is X:
                raise ValueError(
                    f"The columns of {name} have their index labels in different orders. To match "
                    f"rows by label, pass pandas.DataFrame({name})."
                )
            raise ValueError(
                f"{argument} has the index labels of {name} in another order. To match rows by "
                f"label, pass {argument}.loc[{name}.index]; to match them by position, "
                f"{argument}.to_numpy()."
            )


def named_like(table: Table, fitted: Table, visible: list[str], estimator: str) -> Table:
    """Frames are matched to training by name, and all else by position."""
    if table.has_names and fitted.has_names:
        return table
    # Labels such as 2023 are no names to scikit-learn, but they tell columns apart as well.
    if table.is_frame and fitted.is_frame and set(visible) <= set(table.names):
        return table
    if not table.has_names and not fitted.has_names and _labelled(table) and _labelled(fitted):
        return table
    if table.has_names != fitted.has_names:
        warnings.warn(
            f"X has feature names, but {estimator} was fitted without feature names"
            if table.has_names
            else f"X does not have valid feature names, but {estimator} was fitted with "
            "feature names",
            stacklevel=4,
        )
    if len(table.names) != len(fitted.names):
        if table.matrix is None and set(visible) <= set(table.names) <= set(fitted.names):
            return table
        raise ValueError(
            f"X has {len(table.names)} features, but {estimator} is expecting "
            f"{len(fitted.names)} features as input."
        )
    return replace(table, names=fitted.names)


def sensitive_columns(given: Any) -> dict[str, Column]:
    """One column or several, named as Fairlearn names them where they have no names."""
    if given is None:
        return {}
    items = _frame_columns(given)
    if items is None and hasattr(given, "name"):
        items = [(given.name if isinstance(given.name, str) and given.name else 0, given)]
    if items is None and (is_from("pyarrow", given, "Array") or is_arrow(given)):
        items = [(0, given)]
    if items is None:
        array = as_array(given)
        if array.ndim not in (1, 2):
            raise ValueError("sensitive_features must be one column, or a table of columns.")
        items = list(enumerate(array.T if array.ndim == 2 else [array]))
    names = [name if isinstance(name, str) else f"sensitive_feature_{name}" for name, _ in items]
    if len(set(names)) < len(names):
        raise ValueError("Two columns of sensitive_features have one name. Rename or drop one.")
    return {
        name: as_column(values, name, feature=False)
        for name, (_, values) in zip(names, items, strict=True)
    }


def to_core(
    table: Table,
    features: Collection[str],
    named: Collection[str] = (),
    sensitive: Mapping[str, Column] | None = None,
    unlabeled: Table | None = None,
) -> _core.Data:
    """`features` are the columns that the model sees, and `named` those that measures read."""
    extra = dict(sensitive or {})
    columns = _convert(table, features, {*named, *extra})
    for name in extra.keys() & columns.keys():
        # The core says so if the lengths differ.
        if _length(extra[name]) == table.rows and not same_values(extra[name], columns[name]):
            raise ValueError(
                f"Column {name!r} is in both X and sensitive_features, with different values. "
                "Rename one, or pass the same rows in the same order."
            )
    matrix = table.matrix
    if unlabeled is not None:
        matrix, columns = _with_unlabeled(table, columns, unlabeled, features)
        if outside := [name for name in extra if name not in columns]:
            raise ValueError(
                f"X_unlabeled has no values for the sensitive feature {outside[0]!r}. Make it a "
                "column of X and of X_unlabeled, and list it in `ignore`."
            )
        extra = {name: columns[name] for name in extra}

    data = (
        _matrix_data(matrix, table)
        if matrix is not None
        else _core.Data(table.rows + (unlabeled.rows if unlabeled else 0))
    )
    for is_sensitive, added in ((False, columns), (True, extra)):
        for name, column in added.items():
            if isinstance(column, TextColumn):
                data.add_text(name, *column, is_sensitive)
            else:
                data.add_numbers(name, column, is_sensitive)
    if table.link is not None:
        _core.make_shard(data, table.link, table.link.rank, table.link.pieces)
    return data


def _convert(table: Table, features: Collection[str], named: set[str]) -> dict[str, Column]:
    seen = set(features)
    # If a column is missing, the core needs the others' names in order to suggest the nearest.
    complete = (seen | named) <= set(table.names)
    blank = np.broadcast_to(np.nan, table.rows)
    return {
        name: as_column(values, name, feature=name in seen)
        if name in seen or name in named
        else blank
        for name, values in zip(table.names, table.columns, strict=False)
        if name in seen or name in named or not complete
    }


def _with_unlabeled(
    table: Table, columns: dict[str, Column], more: Table, features: Collection[str]
) -> tuple[Any, dict[str, Column]]:
    if (table.matrix is None) != (more.matrix is None) or (
        table.matrix is not None and len(table.names) != len(more.names)
    ):
        raise ValueError("X_unlabeled must be of the same kind as X, with the same columns.")
    if table.matrix is None:
        if absent := [name for name in columns if name not in more.names]:
            raise ValueError(f"X_unlabeled lacks the column {absent[0]!r} of X. Add it.")
        below = _convert(more, features, set(columns))
        return None, {name: stack(column, below[name], name) for name, column in columns.items()}
    parts = [table.matrix, more.matrix]
    if any(map(scipy.sparse.issparse, parts)):
        return scipy.sparse.vstack(list(map(scipy.sparse.csr_array, parts)), format="csr"), {}
    return np.vstack(parts), {}


def _matrix_data(matrix: Any, table: Table) -> _core.Data:
    if scipy.sparse.issparse(matrix):
        arrays = map(np.ascontiguousarray, (matrix.indptr, matrix.indices, matrix.data))
        data = _core.Data.sparse(matrix.shape[1], *arrays)
    else:
        data = _core.Data.dense(matrix)
    data.rename(table.names)
    return data
