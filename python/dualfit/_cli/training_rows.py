"""The rows that `dualfit fit` trains on: from one file, or from many on a cluster."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

from .._data.columns import TextColumn
from .._data.files import Description, read_training
from .._data.files.shared import count, is_missing, show, show_some, take_rows
from .._fitting import Rows
from .._requirements import Requirements
from .labelled import Shape
from .paths import form_of
from .spread import files_of
from .target import Target, read_target


class Read(NamedTuple):
    description: Description
    target: Target
    rows: Rows  # those with a target, in memory or on a cluster
    number: int  # of those
    hidden: dict[str, list[str] | None]  # as in a `Schema`
    gaps: list[str]  # the numeric columns with missing values
    percentages: list[str]


def _read_file(options: Namespace, reading: dict[str, Any], regression: bool | None) -> Read:
    data = read_training(options.data, **reading)
    target = read_target(data, options.target, regression, options.positive)
    unseen = {options.target, *options.ignore}
    X = {k: column for k, column in data.table.items() if k in reading["keep"] or k not in unseen}
    X = X if target.known.all() else take_rows(X, target.known)
    hidden = {key: getattr(X[key], "levels", None) for key in X if key in unseen}
    gaps = [k for k in X if not isinstance(X[k], TextColumn) and is_missing(X[k]).any()]
    return Read(
        data.description,
        target,
        Rows(X, target.values),
        len(target.values),
        hidden,
        gaps,
        data.percentages,
    )


def _read_files(
    client: Any, options: Namespace, reading: dict[str, Any], regression: bool | None
) -> Read:
    from .many_files import load, survey

    name, paths = options.target, files_of(options)
    data, schema = survey(client, options.data, paths, reading)
    target = read_target(data, name, regression, options.positive)
    classes = None if target.classes is None else np.array(target.classes, target.values.dtype)
    schema = {**schema, name: data.labels.levels if target.classes and data.labels else None}
    shape = Shape(schema, name, classes, reading["keep"], (), data.percentages, reading["form"])
    rows, number, _ = load(client, options.data, paths, shape)
    unseen = [key for key in rows.X.columns if key in {name, *options.ignore}]
    hidden = {key: None if (levels := schema[key]) is None else list(levels) for key in unseen}
    columns = data.description.columns
    gaps = [k for k in rows.X.columns if columns[k].levels is None and columns[k].missing]
    return Read(data.description, target, rows, number, hidden, gaps, data.percentages)


def read_rows(
    client: Any, options: Namespace, required: Requirements, regression: bool | None
) -> Read:
    reading = {
        "target": options.target,
        "keep": sorted(required.columns()),
        "text": options.text,
        "numeric": options.numeric + [options.target] * bool(regression),
        "drop": options.ignore,
        "form": form_of(options),
    }
    if client is None:
        return _read_file(options, reading, regression)
    return _read_files(client, options, reading, regression)


def understanding(read: Read, name: str) -> list[str]:
    """What is done with the rows, beyond what the reader reports."""
    lines = [f"Target {show(name)}: {read.target}"]
    if unlabeled := read.description.rows - read.number:
        lines.append(f"Left out {count(unlabeled, 'row')} with no {show(name)}")
    if hidden := list(read.hidden):
        lines.append(f"Hidden from the model, but used by requirements: {show_some(hidden, 20)}")
    if gaps := [key for key in read.gaps if key not in hidden]:
        lines.append(
            f"Imputing missing numbers with the median, and marking them: {show_some(gaps)}"
        )
    return lines


def held_out_rows(read: Read, held: Any, spread: bool) -> Rows:
    if not spread:
        return Rows(take_rows(read.rows.X, held), read.rows.y[held])
    weights = np.zeros(read.number, np.uint8)
    weights[held] = 1
    return read.rows._replace(sample_weight=weights)
