"""Targets and weights, as the core takes them."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from .._base.arrays import Floats
from .._base.errors import DataError
from .columns import TextColumn, as_column, as_series, factorize, is_arrow


def _one_column(y: Any) -> Any:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = as_series(y)
    return y if is_arrow(y) or y.ndim == 1 else column_or_1d(y, warn=True)


def as_numbers(values: Any, argument: str) -> Floats:
    if getattr(getattr(values, "dtype", None), "kind", None) == "c":
        raise ValueError(f"Complex data not supported: {argument} must hold real numbers.")
    column = as_column(values, argument)
    if isinstance(column, TextColumn):
        try:
            return np.append(np.array(column.levels, dtype=float), np.nan)[column.codes]
        except ValueError as error:
            raise ValueError(f"{argument} must hold numbers ({error}).") from None
    return np.ascontiguousarray(column, dtype=float)


def as_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real):
        return np.full(rows, float(sample_weight))
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.shape != (rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {rows} rows: give one for each."
        )
    return weights


def regression_targets(y: Any) -> Floats:
    return as_numbers(_one_column(y), "y")


def class_targets(
    y: Any,
    weights: Floats | None,
    classes: NDArray[Any] | None = None,
    link: Any = None,
    *,
    name: str = "y",
    classes_name: str = "the classes in training",
) -> tuple[Floats, NDArray[Any]]:
    """Each row's index among the classes. Unless known, they are those of positive weight."""
    column = _one_column(y)
    codes, labels = _two_numbers(column) or factorize(column)
    counted = None if weights is None or len(weights) != len(codes) else weights != 0
    if (row := _first_negative(codes, counted)) is not None:
        raise DataError(f"{name} has a missing label (NaN) in ", row, ". Drop that row.")
    if classes is None:
        used = labels
        if counted is not None and not counted.all() and (link is not None or counted.any()):
            used = labels[np.bincount(codes[counted], minlength=len(labels)) > 0]
        if link is not None:
            used = factorize(np.concatenate(link.gather(used)))[1]
        classes = _sorted_classes(used)
    known = {label: place for place, label in enumerate(classes.tolist())}
    places = [known.get(label, -1) for label in labels.tolist()]
    if places == list(range(len(places))):
        return codes.astype(float), classes
    targets = np.array([*places, -1], float).take(codes)
    if -1 in places and (row := _first_negative(targets, counted)) is not None:
        raise DataError(
            f"{name} has the label {labels.tolist()[codes[row]]!r} in ",
            row,
            f", which is none of {classes_name}: {classes.tolist()[:20]}.",
        )
    return targets, classes


def to_labels(decisions: NDArray[np.int32], classes: NDArray[Any]) -> NDArray[Any]:
    """Each row's label, from its index among the classes."""
    if classes.dtype.kind in "biuf" and np.array_equal(classes, np.arange(len(classes))):
        return decisions.astype(classes.dtype, copy=False)
    return classes.take(decisions)


def _two_numbers(column: Any) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """What `factorize` gives, for the usual labels, in a fraction of its time."""
    dtype = getattr(column, "dtype", None)
    if not (isinstance(dtype, np.dtype) and dtype.kind in "biuf" and len(column)):
        return None
    values = np.asarray(column)
    low, high = values.min(), values.max()
    if not low < high:
        return None
    second = values == high
    adjacent = values.dtype.kind != "f" and int(high) - int(low) == 1
    if not adjacent and np.count_nonzero(second | (values == low)) < len(values):
        return None
    return second.view(np.int8), np.array([low, high], values.dtype)


def _first_negative(codes: NDArray[Any], counted: NDArray[np.bool_] | None) -> int | None:
    if not len(codes) or codes.min() >= 0:
        return None
    rows = np.flatnonzero(codes < 0 if counted is None else counted & (codes < 0))
    return int(rows[0]) if len(rows) else None


def _sorted_classes(labels: NDArray[Any]) -> NDArray[Any]:
    if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("y mixes text and numbers. Give all its labels one type.")
    if labels.dtype == object and len(labels) and not isinstance(labels[0], str):
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold labels.")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError("y has infinity in it. Drop those rows.")
    if labels.dtype.kind == "f" and (labels != np.round(labels)).any():
        raise ValueError(
            "Unknown label type: y holds continuous numbers, not classes. Use ConstrainedRegressor."
        )
    return np.sort(labels)


def looks_continuous(y: Any) -> bool:
    column = as_column(_one_column(y), "y", feature=False)
    return not isinstance(column, TextColumn) and bool((column != np.round(column)).any())
