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
from .hiding import Flags, showable

MOST_CLASSES = 20  # that get a table each
_MOST_CROSSED = 3  # columns


@dataclass(frozen=True)
class GroupTable:
    """The last row is for all rows together."""

    title: str
    names: list[str]
    rows: list[int]
    columns: dict[str, list[Estimate | None]]  # None is hidden
    rates: bool
    remark: str
    hidden_mentions: list[str]  # how a requirement would name a group that is hidden here
    grouping: Grouping


def _column_lists(requirements: Requirements, sensitive: tuple[str, ...]) -> list[tuple[str, ...]]:
    lists = [sensitive]
    for measure in requirements.measures():
        lists.append(measure._by)
        lists += [(name,) for name, wanted in measure._where if not isinstance(wanted, Between)]
        lists += [(measure._column,)] if measure._is_counterfactual() else []
    # Each column alone, and a few all together, since a gap can hide in either.
    alone = list(dict.fromkeys(name for names in lists for name in names))
    lists += [*((name,) for name in alone), tuple(alone) if len(alone) <= _MOST_CROSSED else ()]
    distinct: dict[frozenset[str], tuple[str, ...]] = {}
    for names in filter(None, lists):
        distinct.setdefault(frozenset(names), names)
    return list(distinct.values())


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
    if len(labels) == 2:
        shown = [0 if trained.model.specification.task.positive == 0 else 1]
    else:
        shown = np.argsort(-probabilities.sum(axis=0))[:MOST_CLASSES].tolist()
        yield f"all {len(labels)} classes", {"Accuracy": Quantity(decisions == targets)}
    for k in sorted(shown):
        actual, chosen = targets == k, decisions == k
        sides = actual, ~actual
        columns = {
            "Base rate": Quantity(actual),
            "Mean probability": Quantity(probabilities[:, k]),
            "Positive rate": Quantity(chosen),
            "Recall": Quantity(chosen, actual, sides),
            "False positive rate": Quantity(chosen, sides[1], sides),
            "Precision": Quantity(actual, chosen, (*sides, chosen)),
        }
        if len(labels) == 2:
            columns["Accuracy"] = Quantity(decisions == targets, None, sides)
        yield f"with {labels[k]!r} as positive", columns


def _mentions(grouping: Grouping, shown: Flags) -> list[str]:
    texts = []
    for group in np.flatnonzero(~shown[: len(grouping.levels)]).tolist():
        for spell in (repr, str):  # as text, or as numbers
            pairs = list(zip(grouping.columns, map(spell, grouping.levels[group]), strict=True))
            texts.append(f"[{', '.join(f'{column}={level}' for column, level in pairs)}]")
            texts.append(f"{{{', '.join(f'{column!r}: {level}' for column, level in pairs)}}}")
    return texts


def tabulate(trained: Trained, rows: Rows, confidence: float) -> list[GroupTable]:
    weights = as_weights(rows.sample_weight, as_table(rows.X).rows)
    targets, units = trained.targets(rows.y, weights), trained.units(rows)
    quantities = list(_quantities(trained, rows.X, targets))
    total = everyone(len(targets))
    groupings = [total, *_groupings(trained, rows)]
    counted = np.ones(len(targets), bool) if weights is None else weights > 0
    large = showable(groupings, counted, units)
    sets = {id(s): s for _, columns in quantities for q in columns.values() for s in q.reveals}
    large_in = {key: showable(groupings, counted & among, units) for key, among in sets.items()}

    def column(quantity: Quantity, g: int) -> list[Estimate | None]:
        shown = np.all([large[g], *(large_in[id(s)][g] for s in quantity.reveals)], axis=0)
        found = estimate(quantity, groupings[g], weights, units, confidence)
        return [each if may else None for each, may in zip(found, shown, strict=True)]

    tables = []
    for place in range(1, len(groupings)) or [0]:
        grouping, parts = groupings[place], list(dict.fromkeys([place, 0]))
        names = [name for g in parts for name in groupings[g].names]
        sizes = [int(size) for g in parts for size in groupings[g].rows]
        remark = ""
        if outside := len(targets) - grouping.rows.sum():
            smaller = f", or are in {grouping.omitted:,} smaller groups" * bool(grouping.omitted)
            remark = (
                f"Only the last line counts the rows that have no group{smaller}: {outside:,}. "
            )
        remark += "Each unit weighs the same, and counts as one row." * (units is not None)
        by = f"By {' and '.join(grouping.columns)}" if grouping.columns else "Overall"
        about = trained.classes is not None, remark.strip(), _mentions(grouping, large[place])
        for subtitle, columns in quantities:
            estimates = {
                name: [e for g in parts for e in column(q, g)] for name, q in columns.items()
            }
            title = f"{by}, {subtitle}" if subtitle else by
            tables.append(GroupTable(title, names, sizes, estimates, *about, grouping))
    return tables
