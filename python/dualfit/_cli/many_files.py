"""Many files as one table, read on the workers by the reader that reads one.

For training they are read twice: each alone, to agree on the columns' types and the levels'
spellings, and then all in that shape.
"""

import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

import dask.dataframe
import numpy as np
import pandas as pd
from dask.delayed import delayed

from .._core import NumberForm
from .._data.columns import TextColumn, level_text
from .._data.files import Asked, Description, Format, TrainingData, read_training
from .._data.files.judging import NO_VALUES
from .._data.files.levels import MAX_LEVELS, choose_levels
from .._data.files.shared import NoRowsError, Origin, count, show
from .._data.files.training import ColumnSummary
from .._fitting import Rows
from .labelled import Shape

T = TypeVar("T")

_MOST_NOTES = 20


@dataclass(frozen=True)
class _Survey:
    """What one file holds, without its rows."""

    description: Description
    spellings: dict[str, dict[str, int]]  # of each text column, with their rows
    rules: dict[str, str]  # for those
    outcomes: dict[float, str | None]  # a numeric target's values as spelt, or its two extremes
    forms: dict[str, NumberForm]


def _unless_empty(read: Callable[[str], T], path: str) -> T | None:
    """Tools that write a table in parts often leave some with a header alone."""
    try:
        return read(path)
    except NoRowsError:
        return None


def _on_each(client: Any, read: Callable[[str], Any], paths: Sequence[str]) -> list[Any]:
    keys = [(f"read-{uuid.uuid4().hex}", path) for path in paths]  # errors find the path there
    return list(client.map(partial(_unless_empty, read), paths, key=keys))


def _survey(asked: Asked, form: Format, path: str) -> _Survey:
    data = read_training(path, replace(asked, fold_case=True), form)  # all files decide on that
    texts = [data.stored[n] for n, column in data.table.items() if isinstance(column, TextColumn)]
    spellings = {column.name: column.counts() for column in texts}
    rules = {column.name: asked.rule(column.name, column.declared) for column in texts}
    target, outcomes = data.table[str(asked.target)], dict[float, str | None]()
    if not isinstance(target, TextColumn):
        values = np.unique(target[~np.isnan(target)]).tolist()
        spelt = data.labels.levels if data.labels else None
        outcomes |= (
            zip(values, spelt, strict=True) if spelt else {values[0]: None, values[-1]: None}
        )
    return _Survey(data.description, spellings, rules, outcomes, data.forms)


def _notes(each: Iterable[tuple[str, list[str]]]) -> list[str]:
    notes = [f"{path}: {note}" for path, own in each for note in own]
    more = len(notes) - _MOST_NOTES
    return notes[:_MOST_NOTES] + [f"and {count(more, 'more note')}"] * (more > 0)


def _levels(name: str, surveys: list[_Survey], origin: Origin) -> list[str] | None:
    """None for a numeric column."""
    kinds = {s.description.columns[name].kind: s.description.source for s in surveys}
    if len(kinds) > 1:
        raise ValueError(
            f"Column {show(name)} holds text in {kinds['text']}, but numbers in "
            f"{kinds['numeric']}. Correct it, or read it with --text."
        )
    if "numeric" in kinds:
        return None
    counts: Counter[str] = Counter()
    for survey in surveys:
        counts.update(survey.spellings[name])
    return choose_levels(name, counts, surveys[0].rules[name], origin)


def _outcomes(levels: list[str] | None, surveys: list[_Survey], rows: int) -> tuple[Any, Any]:
    """A column with each value of the target, twice over if there are the rows; and its labels."""
    spelt = {value: text for s in reversed(surveys) for value, text in s.outcomes.items()}
    distinct = len(levels or spelt)
    codes = np.arange(min(2 * distinct, rows), dtype=np.int32) % distinct
    if levels is not None:
        return (TextColumn(codes, levels),) * 2
    values = np.array(sorted(spelt))
    if any(None in survey.outcomes.values() for survey in surveys):
        return np.linspace(values[0], values[-1], MAX_LEVELS), None
    return values[codes], TextColumn(codes, [spelt[v] or level_text(v) for v in values.tolist()])


def survey(
    client: Any, source: str, paths: Sequence[str], asked: Asked, form: Format
) -> tuple[TrainingData, dict[str, list[str] | None]]:
    """The files' description, with the target's values in place of a table; and their levels.

    The largest file decides which columns are of no use.
    """
    found = client.gather(_on_each(client, partial(_survey, asked, form), paths))
    if not (surveys := [each for each in found if each is not None]):
        raise NoRowsError(source)
    rows = sum(each.description.rows for each in surveys)
    largest = max((each.description for each in surveys), key=lambda d: d.rows)
    left_out = dict(largest.left_out)
    schema, columns = {}, {}
    order = [*largest.columns, *(name for each in surveys for name in each.description.columns)]
    for name in dict.fromkeys(order):
        if left_out.get(name, NO_VALUES) != NO_VALUES:
            continue
        left_out.pop(name, None)
        holders = [each for each in surveys if name in each.description.columns]
        levels = schema[name] = _levels(name, holders, Origin(source))
        missing = sum(each.description.columns[name].missing for each in holders)
        blank = [d for each in surveys if (d := each.description).left_out.get(name) == NO_VALUES]
        columns[name] = ColumnSummary(
            "numeric" if levels is None else "text",
            missing + sum(each.rows for each in blank),
            None if levels is None else len(levels),
        )
    target = str(asked.target)
    values, labels = _outcomes(schema[target], surveys, rows)
    notes = _notes((each.description.source, each.description.notes) for each in surveys)
    repeating = sorted({name for each in surveys for name in each.description.repeating})
    source = f"{source} ({count(len(paths), 'file')})"
    description = Description(source, rows, columns, left_out, notes, repeating)
    # Of a column's forms in several files, the one that says most.
    every = [(name, known) for each in surveys for name, known in each.forms.items()]
    every.sort(key=lambda pair: (pair[1].symbol, pair[1].bare_limit, pair[1].decimal))
    return TrainingData({target: values}, description, labels, dict(every), {}), schema


def _frames(shape: Shape, path: str) -> tuple[Any, Any, list[str], Rows, Sequence[str]]:
    rows, batch = shape.read(path)
    columns = {
        name: pd.Categorical.from_codes(column.codes, pd.Index(column.levels, dtype=object))
        if isinstance(column, TextColumn)
        else column
        for name, column in rows.X.items()
    }
    return (
        pd.DataFrame(columns, copy=False),
        pd.Series(rows.y),
        batch.origin.notes,
        rows._replace(X=None, y=None),
        batch.repeating,
    )


def _summary(frames: tuple[Any, Any, list[str], Rows, Sequence[str]] | None) -> Any:
    return frames and (
        frames[0][:0].copy(),
        frames[1][:0].copy(),
        frames[2],
        len(frames[1]),
        *frames[3:],
    )


def load(
    client: Any, source: str, paths: Sequence[str], shape: Shape
) -> tuple[Rows, int, list[str], Sequence[str]]:
    """The labelled rows as Dask collections, their number, notes and repeating identifiers."""
    futures = _on_each(client, partial(_frames, shape), paths)
    summaries = client.gather(client.map(_summary, futures))
    kept = [each for each in zip(paths, futures, summaries, strict=True) if each[2]]
    if not kept:
        raise NoRowsError(source)
    X, y = (
        dask.dataframe.from_delayed(
            [delayed(itemgetter(part))(future) for _, future, _ in kept],
            meta=kept[0][2][part],
            verify_meta=False,
        )
        for part in (0, 1)
    )
    notes = _notes((path, summary[2]) for path, _, summary in kept)
    amounts = {
        field: np.concatenate([getattr(summary[4], field) for _, _, summary in kept])
        for field in shape.amounts.keys() - {"exposure"}
    }
    repeating = sorted({name for _, _, summary in kept for name in summary[5]})
    rows = Rows(X, y, **amounts, exposure=shape.amounts.get("exposure"))
    return rows, sum(summary[3] for _, _, summary in kept), notes, repeating
