"""Which groups and which quantities a report tabulates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.columns import Column, TextColumn, as_column
from .._data.tables import as_table, sensitive_columns
from .._data.targets import as_weights
from .._fitting import Rows, Trained
from .._measure.tree import Between
from .._requirements import Requirements
from .groups import Estimate, Grouping, Quantity, estimate, everyone, intersect

MOST_CLASSES = 20  # that get a table each


@dataclass(frozen=True)
class GroupTable:
    """The last row is for all rows together."""

    title: str
    names: list[str]
    rows: list[int]
    columns: dict[str, list[Estimate]]
    rates: bool
    remark: str


def _column_lists(requirements: Requirements, sensitive: tuple[str, ...]) -> list[tuple[str, ...]]:
    lists = [sensitive]
    for measure in requirements.measures():
        lists.append(measure._by)
        lists += [(name,) for name, wanted in measure._where if not isinstance(wanted, Between)]
        lists += [(measure._column,)] if measure._views else []
    return [names for names in dict.fromkeys(lists) if names]


def _groupings(trained: Trained, rows: Rows) -> Iterator[Grouping]:
    """By each set of columns that the requirements tell rows apart by."""
    sensitive = sensitive_columns(rows.sensitive_features)
    table = trained.table(rows.X)

    def column(name: str) -> Column:
        if name in sensitive:
            return sensitive[name]
        place = table.names.index(name)
        values = table.columns[place] if table.matrix is None else table.matrix[:, [place]]
        values = values.toarray() if hasattr(values, "toarray") else values
        return as_column(values if table.matrix is None else values[:, 0], name, feature=False)

    def discrete(values: Column) -> bool:
        return isinstance(values, TextColumn) or not (values % 1 > 0).any()

    for names in _column_lists(trained.requirements, tuple(sensitive)):
        columns = {name: column(name) for name in names}
        if all(map(discrete, columns.values())):
            yield intersect(columns)


def _quantities(
    trained: Trained, X: Any, targets: Any
) -> Iterator[tuple[str, dict[str, Quantity]]]:
    """A subtitle and the columns, for each table of a grouping."""
    if trained.classes is None:
        predicted = trained.predict(X)
        errors = predicted - targets
        means = {"Mean outcome": targets, "Mean prediction": predicted, "Mean error": errors}
        means |= {"Mean absolute error": np.abs(errors), "Mean squared error": errors**2}
        yield "", {name: Quantity(values) for name, values in means.items()}
        return
    labels, probabilities = trained.classes.tolist(), trained.predict_proba(X)
    decisions = trained.targets(trained.predict(X), None)
    accuracy = {"Accuracy": Quantity(decisions == targets)}
    if len(labels) == 2:
        shown = [0 if trained.model.specification.task.positive == 0 else 1]
    else:
        shown = np.argsort(-probabilities.sum(axis=0))[:MOST_CLASSES].tolist()
        yield f"all {len(labels)} classes", accuracy
    for k in sorted(shown):
        actual, chosen = targets == k, decisions == k
        columns = {
            "Base rate": Quantity(actual),
            "Mean probability": Quantity(probabilities[:, k]),
            "Positive rate": Quantity(chosen),
            "Recall": Quantity(chosen, actual),
            "False positive rate": Quantity(chosen, ~actual),
            "Precision": Quantity(actual, chosen),
        }
        yield f"with {labels[k]!r} as positive", columns | (accuracy if len(labels) == 2 else {})


def tabulate(trained: Trained, rows: Rows, confidence: float) -> list[GroupTable]:
    weights = as_weights(rows.sample_weight, as_table(rows.X).rows)
    targets = trained.targets(rows.y, weights)
    total = everyone(len(targets))
    rates = trained.classes is not None
    quantities = list(_quantities(trained, rows.X, targets))
    tables = []
    for grouping in list(_groupings(trained, rows)) or [total]:
        parts = [total] if grouping is total else [grouping, total]
        names = [name for part in parts for name in part.names]
        sizes = [int(size) for part in parts for size in part.rows]
        remark = ""
        if outside := len(targets) - grouping.rows.sum():
            smaller = f", or are in {grouping.omitted:,} smaller groups" * bool(grouping.omitted)
            remark = f"Only the last line counts the rows that have no group{smaller}: {outside:,}."
        by = f"By {' and '.join(grouping.columns)}" if grouping.columns else "Overall"
        for subtitle, columns in quantities:
            estimates = {
                name: [e for part in parts for e in estimate(quantity, part, weights, confidence)]
                for name, quantity in columns.items()
            }
            title = f"{by}, {subtitle}" if subtitle else by
            tables.append(GroupTable(title, names, sizes, estimates, rates, remark))
    return tables
