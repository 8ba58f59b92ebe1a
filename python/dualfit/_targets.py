"""Targets and weights, as the core takes them."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from ._columns import TextColumn, as_array, as_column, factorize, is_from

Floats = NDArray[np.float64]


def _one_column(y: Any) -> Any:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if is_from("pandas", y, "Series") or is_from("polars", y, "Series"):
        return y
    array = as_array(y)
    return array if array.ndim == 1 else column_or_1d(array, warn=True)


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
    y: Any, weights: Floats | None, classes: NDArray[Any] | None = None, link: Any = None
) -> tuple[Floats, NDArray[Any]]:
    """Each row's index among the classes. Unless known, they are those of positive weight."""
    codes, labels = factorize(_one_column(y))
    counted = (
        np.ones(len(codes), bool) if weights is None or len(weights) != len(codes) else weights != 0
    )
    if (missing := counted & (codes < 0)).any():
        raise ValueError(f"y has a missing label (NaN) in row {missing.argmax()}. Drop that row.")
    if classes is None and link is not None:
        own = labels[np.bincount(codes[counted], minlength=len(labels)) > 0]
        classes = _sorted_classes(factorize(np.concatenate(link.gather(own)))[1])
    elif classes is None:
        used = labels if counted.all() or not counted.any() else labels[np.unique(codes[counted])]
        classes = _sorted_classes(used)
    places = {label: place for place, label in enumerate(classes.tolist())}
    targets = np.array([*(places.get(label, -1) for label in labels.tolist()), -1], float)[codes]
    if (unknown := counted & (targets < 0)).any():
        row = unknown.argmax()
        raise ValueError(
            f"y has the label {labels.tolist()[codes[row]]!r} in row {row}, which is none of the "
            f"classes in training: {classes.tolist()[:20]}."
        )
    return targets, classes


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
