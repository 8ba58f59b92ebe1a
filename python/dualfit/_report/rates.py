"""Which groups and which quantities a report tabulates."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._data.columns import Column, TextColumn, as_column
from .._data.tables import Table
from .._data.targets import as_weights
from .._fitting import Rows, Trained
from .._measure.tree import Between
from .._requirements import Requirements
from .groups import Estimate, Grouping, Quantity, estimate, everyone, intersect
from .hiding import Flags, showable

MOST_CLASSES = 20  # that get a table each
_MOST_CROSSED = 3  # columns


class Observed(NamedTuple):
    """Arrays with an entry for each row, or None. Classes are indices into `labels`."""

    labels: Any
    positive: int
    targets: Any
    decisions: Any
    probabilities: Any
    predictions: Any
    weights: Any = None
    units: Any = None
    power: float = 0  # of the deviance that a regressor minimised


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


def column_of(table: Table, name: str) -> Column:
    place = table.names.index(name)
    values = table.columns[place] if table.matrix is None else table.matrix[:, [place]]
    values = values.toarray() if hasattr(values, "toarray") else values
    return as_column(values if table.matrix is None else values[:, 0], name, feature=False)


def groupings_of(
    requirements: Requirements, sensitive: Mapping[str, Column], table: Table
) -> Iterator[Grouping]:
    """By each set of columns that the requirements tell rows apart by."""

    def discrete(values: Column) -> bool:
        return isinstance(values, TextColumn) or not (values % 1 > 0).any()

    for names in _column_lists(requirements, tuple(sensitive)):
        columns = {n: sensitive[n] if n in sensitive else column_of(table, n) for n in names}
        if all(map(discrete, columns.values())):
            yield intersect(columns)


def _quantities(seen: Observed) -> Iterator[tuple[str, dict[str, Quantity]]]:
    """A subtitle and the columns, for each table of a grouping."""
    targets, probabilities, decisions = seen.targets, seen.probabilities, seen.decisions
    if seen.labels is None:
        means = {"Mean prediction": seen.predictions}
        if targets is not None:
            errors = seen.predictions - targets
            means = {"Mean outcome": targets, **means, "Mean error": errors}
            means |= {"Mean absolute error": np.abs(errors), "Mean squared error": errors**2}
        yield "", {name: Quantity(values) for name, values in means.items()}
        return
    labels = seen.labels.tolist()
    decisions = probabilities.argmax(axis=1) if decisions is None else decisions
    shown = [0 if seen.positive == 0 else 1]
    if len(labels) > 2:
        counts = np.bincount(decisions.astype(int).clip(0), minlength=len(labels))
        sizes = counts if probabilities is None else probabilities.sum(axis=0)
        shown = np.argsort(-sizes)[:MOST_CLASSES].tolist()
        if targets is not None:
            yield f"all {len(labels)} classes", {"Accuracy": Quantity(decisions == targets)}
    for k in sorted(shown):
        chosen = decisions == k
        columns = (
            {} if probabilities is None else {"Mean probability": Quantity(probabilities[:, k])}
        )
        columns["Positive rate"] = Quantity(chosen)
        if targets is not None:
            actual, _ = sides = targets == k, targets != k
            columns = {
                "Base rate": Quantity(actual),
                **columns,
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


def observe(trained: Trained, rows: Rows) -> Observed:
    weights = as_weights(rows.sample_weight, trained.table(rows.X).rows)
    predicted, positive = trained.predict(rows.X), trained.model.specification.task.positive
    outputs: Any = None, None, predicted
    if trained.classes is not None:
        outputs = trained.targets(predicted, None), trained.predict_proba(rows.X), None
    seen = Observed(trained.classes, positive, trained.targets(rows.y, weights), *outputs)
    return seen._replace(weights=weights, units=trained.units(rows), power=trained.power)


def tables_of(seen: Observed, given: Iterable[Grouping], confidence: float) -> list[GroupTable]:
    weights, units, quantities = seen.weights, seen.units, list(_quantities(seen))
    count = len(next(iter(quantities[0][1].values())).values)
    groupings = [everyone(count), *given]
    counted = np.ones(count, bool) if weights is None else weights > 0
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
        if outside := count - grouping.rows.sum():
            smaller = f", or are in {grouping.omitted:,} smaller groups" * bool(grouping.omitted)
            remark = (
                f"Only the last line counts the rows that have no group{smaller}: {outside:,}. "
            )
        if units is not None:
            remark += "Each unit weighs the same here, so these are not the figures per row."
        by = f"By {' and '.join(grouping.columns)}" if grouping.columns else "Overall"
        about = seen.labels is not None, remark.strip(), _mentions(grouping, large[place])
        for subtitle, columns in quantities:
            estimates = {
                name: [e for g in parts for e in column(q, g)] for name, q in columns.items()
            }
            title = f"{by}, {subtitle}" if subtitle else by
            tables.append(GroupTable(title, names, sizes, estimates, *about, grouping))
    return tables
