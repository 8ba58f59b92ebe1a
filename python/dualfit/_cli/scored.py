"""A file of another model's outputs, as the arguments of `audit`."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

from .._data.columns import Column, TextColumn, level_text
from .._data.files import Asked, Schema, read_whole
from .._data.files.shared import count, is_missing, show, take_rows
from .._requirements import Requirements
from .labelled import as_rows, with_amounts
from .paths import amounts_of, form_of
from .units import require_unit
from .verdict import declarations


class Scored(NamedTuple):
    given: dict[str, Any]  # for Monitor.update
    settings: dict[str, Any]  # the further arguments of audit
    description: str
    notes: list[str]
    outputs: dict[str, Column]  # and the outcome, by their columns' names
    features: dict[str, Column]  # of every row, with or without an outcome


def _labels(column: Column) -> Any:
    if isinstance(column, TextColumn):
        return np.array(column.levels, object)[column.codes]
    return column if (column % 1).any() else column.astype(np.int64)


def _label(text: str, numbered: bool) -> Any:
    """One from the command line, of the type that the file's labels have."""
    return int(text) if numbered and text.removeprefix("-").isdecimal() else text


def _as_text(column: Column) -> TextColumn:
    """Classes have no order, even where they are numbers."""
    if isinstance(column, TextColumn):
        return column
    levels, codes = np.unique(column, return_inverse=True)
    return TextColumn(codes.astype(np.int32), list(map(level_text, levels.tolist())))


def read_scored(
    options: Namespace,
    required: Requirements,
    certifies: bool = True,
    features: Schema | None = None,
) -> Scored:
    if not (options.decision or options.probability or options.prediction):
        raise ValueError("Name the model's outputs with --decision, --probability or --prediction.")
    named, amounts = [*required.columns(), *getattr(options, "by", ())], amounts_of(options)
    outputs = [
        name for name in (options.decision, *options.probability, options.prediction) if name
    ]
    numeric = [
        *options.probability,
        *filter(None, [options.prediction, options.prediction and options.target]),
    ]
    asked = Asked(options.target, sorted({*named, *outputs}), numeric=numeric)
    schema = features or Schema({})
    batch = read_whole(options.data, schema, form_of(options), with_amounts(asked, amounts))
    origin = batch.origin
    if certifies:
        require_unit(batch.repeating, options.unit, options)
    known = np.ones(len(batch.lines), bool)
    if options.target is not None and not (known := ~is_missing(batch.table[options.target])).all():
        origin.note(f"left out {count(int((~known).sum()), 'row')} with no {show(options.target)}")
    for name in outputs:
        wrong, problem = is_missing(batch.table[name]), "the value is missing"
        if (
            name in options.probability
            and not wrong.any()
            and not getattr(options, "fit_thresholds", False)
        ):
            wrong, problem = (
                np.abs(np.asarray(batch.table[name]) - 0.5) > 0.5,
                "a probability lies between 0 and 1",
            )
        if (wrong & known).any():
            line = batch.lines[(wrong & known).argmax()]
            raise origin.error(f"{problem}. Correct it, or remove the row.", line, name)

    rows, table = as_rows(batch, known, None, amounts, named), take_rows(batch.table, known)
    given = {
        "sensitive_features": rows.X or None,
        "sample_weight": rows.sample_weight,
        "unit": rows.unit,
    }
    for argument, name in ("y", options.target), ("decisions", options.decision):
        if name is not None:
            given[argument] = table[name] if options.prediction else _labels(table[name])
    if options.prediction is not None:
        given["predictions"] = table[options.prediction]
    if columns := [np.asarray(table[name]) for name in options.probability]:
        given["probabilities"] = np.column_stack(columns) if columns[1:] else columns[0]
    numbered = not any(
        isinstance(table.get(n), TextColumn) for n in (options.target, options.decision)
    )
    settings = declarations(options) | {
        "classes": [_label(text, numbered) for text in options.classes] or None,
        "pos_label": options.positive and _label(options.positive, numbered),
    }
    watched = {
        name: table[name] if name in numeric else _as_text(table[name])
        for name in filter(None, [*outputs, options.target])
    }
    description = f"{origin.name}, {count(int(known.sum()), 'row')}"
    inputs = {name: batch.table[name] for name in schema.levels}
    return Scored(given, settings, description, origin.notes, watched, inputs)
