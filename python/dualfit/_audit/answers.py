"""Another model's outputs, with the rows that they are for, as the core takes them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.arrays import Floats
from .._data.columns import Column, as_array, factorize, is_dask, is_from
from .._data.tables import Table, check_order, sensitive_columns, to_core
from .._data.targets import as_numbers, as_weights, class_targets, regression_targets
from .._fitting.posing import task_of
from .._fitting.units import add_unit, unit_column
from .._report.rates import Observed


class Given(NamedTuple):
    y: Any = None
    decisions: Any = None
    probabilities: Any = None
    predictions: Any = None
    sensitive_features: Any = None
    sample_weight: Any = None
    unit: Any = None


@dataclass(frozen=True)
class Answered:
    task: _core.Task
    data: _core.Data
    answers: _core.Answers
    observed: Observed
    columns: dict[str, Column]  # the sensitive ones
    unit: Any


def _count_rows(given: Given) -> int:
    if spread := [name for name, value in given._asdict().items() if is_dask(value)]:
        raise TypeError(f"{spread[0]} is a Dask collection. Call its compute() first.")
    classifies = given.decisions is not None or given.probabilities is not None
    if classifies == (given.predictions is not None):
        raise ValueError(
            "Give a classifier's decisions or probabilities, or else a regressor's predictions."
        )
    arrays = {name: value for name, value in [*given._asdict().items()][:4] if value is not None}
    if single := [name for name, value in arrays.items() if not np.shape(value)]:
        raise TypeError(f"{single[0]} must hold one value for each row.")
    first, *others = reversed(arrays)
    for name in others:
        if len(arrays[name]) != len(arrays[first]):
            raise ValueError(
                f"{name} has {len(arrays[name])} rows, but {first} has {len(arrays[first])}. Rows "
                "are matched by position, so their numbers must be equal."
            )
    if not len(arrays[first]):
        raise ValueError(f"{first} has no rows: at least one is needed.")
    check_order(arrays[first], first, **given._asdict())
    return len(arrays[first])


def _labels_in(values: Any) -> set[Any]:
    series = is_from("pandas", values, "Series") or is_from("polars", values, "Series")
    return set(factorize(values if series else as_array(values).ravel())[1].tolist())


def find_classes(given: Given, pos_label: Any) -> list[Any]:
    """Those that the labels and decisions show, with 0 and 1 for any that they leave open."""
    true, decided = (set() if v is None else _labels_in(v) for v in (given.y, given.decisions))
    if any(isinstance(label, float) and not label.is_integer() for label in true | decided):
        raise ValueError(
            "y and decisions must hold class labels, and not continuous numbers. Give a score as "
            "probabilities, and a regressor's output as predictions."
        )
    labels = true | decided | ({pos_label} - {None} if len(true | decided) < 2 else set())
    mixed = len({isinstance(label, str) for label in labels}) > 1
    if mixed or (len(labels) > 2 and true and decided - true and len(true) <= 2):
        raise ValueError(
            f"y has the labels {sorted(true, key=str)[:10]}, but decisions has "
            f"{sorted(decided, key=str)[:10]}. Spell them alike, or list them all as classes."
        )
    width = np.shape(given.probabilities)[1:]
    numbered = set(range(max([2, *width])))
    if labels <= numbered:
        return [False, True] if any(x is True or x is False for x in labels) else sorted(numbered)
    if len(labels) < 2:
        raise ValueError(f"These rows show only the class {min(labels)!r}. List all as classes.")
    return sorted(labels)


def _probabilities(given: Any, classes: int, positive: int) -> Floats:
    """A column for each class."""
    if np.ndim(given) == 1 and classes == 2:
        own = as_numbers(given, "probabilities")
        return np.column_stack([own, 1 - own] if positive == 0 else [1 - own, own])
    if np.shape(given)[1:] != (classes,):
        raise ValueError(
            f"probabilities has shape {np.shape(given)}, but there are {classes} classes. Give a "
            "column for each, in sorted order; or with two, that of the positive class."
        )
    matrix: Floats = np.asarray(given, float)
    return matrix


def _indices(labels: Any, name: str, weights: Floats | None, classes: NDArray[Any]) -> Floats:
    return class_targets(labels, weights, classes, name=name, classes_name="the classes")[0]


def as_data(
    rows: int, columns: dict[str, Column], unit: Any, plain: Collection[str] = ()
) -> _core.Data:
    """The `plain` columns, and the unit's, are no sensitive features."""
    own = {name: columns[name] for name in {*unit_column(unit), *plain} & columns.keys()}
    table = Table(rows, list(own), columns=list(own.values()))
    data = to_core(table, (), own, {n: column for n, column in columns.items() if n not in own})
    add_unit(data, unit)
    return data


def answered(given: Given, classes: Any, pos_label: Any) -> Answered:
    rows, columns = _count_rows(given), sensitive_columns(given.sensitive_features)
    weights = as_weights(given.sample_weight, rows)
    labels = targets = decisions = probabilities = predictions = None
    if given.predictions is not None:
        task, predictions = task_of(None, pos_label), as_numbers(given.predictions, "predictions")
        targets = None if given.y is None else regression_targets(given.y)
    else:
        labels = np.array(find_classes(given, pos_label) if classes is None else sorted({*classes}))
        task = task_of(labels, pos_label)
        targets, decisions = (
            None if values is None else _indices(values, name, weights, labels)
            for name, values in (("y", given.y), ("decisions", given.decisions))
        )
    if labels is not None and given.probabilities is not None:
        probabilities = _probabilities(given.probabilities, len(labels), task.positive)
    data = as_data(rows, columns, given.unit)
    data.set_targets(targets, weights, 0)
    observed = Observed(
        labels, task.positive, targets, decisions, probabilities, predictions, weights
    )
    unit = next((columns.pop(n) for n in unit_column(given.unit) & columns.keys()), given.unit)
    return Answered(
        task, data, _core.Answers(decisions, probabilities, predictions), observed, columns, unit
    )
