"""The rows that `dualfit fit` trains on: from one file, or from many on a cluster."""

from argparse import Namespace
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._core import NumberForm
from .._data.files import Asked, Batch, Description, Schema, read_training
from .._data.files.levels import MANY_LEVELS
from .._data.files.shared import count, show, show_some, take_rows
from .._fitting import Rows
from .._requirements import Requirements
from .labelled import Shape, as_rows, with_amounts
from .paths import amounts_of, form_of
from .spread import files_of
from .target import Target, read_target, refuse_stray_labels
from .units import require_unit


class Read(NamedTuple):
    description: Description
    target: Target
    rows: Rows  # those with a target, in memory or on a cluster
    number: int  # of those
    hidden: dict[str, list[str] | None]  # as in a `Schema`
    forms: dict[str, NumberForm]

    def hidden_to_save(self) -> dict[str, list[str] | None]:
        """Among many levels, some may be single people."""
        return {
            name: known for name, known in self.hidden.items() if len(known or ()) <= MANY_LEVELS
        }


def read_rows(
    client: Any, options: Namespace, required: Requirements, regression: bool | None
) -> Read:
    name, named, amounts, form = (
        options.target,
        required.columns(),
        amounts_of(options),
        form_of(options),
    )
    if name in amounts.values():
        raise ValueError(f"{show(name)} is the target, so it cannot also weigh or group the rows.")
    numeric = [*options.numeric, *[name] * bool(regression)]
    asked = Asked(name, sorted(named), options.text, numeric, (), options.ignore, options.fold_case)
    asked = with_amounts(asked, amounts)
    if client is None:
        data = read_training(options.data, asked, form)
        levels = {key: getattr(column, "levels", None) for key, column in data.table.items()}
    else:
        from .many_files import load, survey

        asked = replace(asked, verbatim=(), drop=[*asked.drop, *asked.verbatim])  # too many levels
        data, levels = survey(client, options.data, files_of(options), asked, form)
    if options.confidence is not None:
        require_unit(data.description.repeating, options.unit, options)
    target = read_target(data, name, regression, options.positive)
    unseen = {name, *options.ignore, *amounts.values()}
    features = {key: levels[key] for key in levels if key in named or key not in unseen}
    hidden = {key: features[key] for key in features if key in unseen}
    if client is None:
        if options.task is None:
            refuse_stray_labels(data, name, target)
        batch = Batch(data.table, data.stored[name].lines, data.stored[name].origin)
        rows, number = (
            as_rows(batch, target.known, target.values, amounts, features),
            len(target.values),
        )
    else:
        classes = None if target.classes is None else np.array(target.classes, target.values.dtype)
        labels = data.labels.levels if target.classes and data.labels else None
        schema = Schema(features | {name: labels}, data.forms)
        shape = Shape(schema, name, classes, named, amounts, options.fold_case, form)
        rows, number, *_ = load(client, options.data, files_of(options), shape)
    return Read(data.description, target, rows, number, hidden, data.forms)


def understanding(read: Read, name: str) -> list[str]:
    """What is done with the rows, beyond what the reader reports."""
    lines = [f"Target {show(name)}: {read.target}"]
    if unlabeled := read.description.rows - read.number:
        lines.append(f"Left out {count(unlabeled, 'row')} with no {show(name)}")
    if hidden := list(read.hidden):
        lines.append(f"Hidden from the model, but used by requirements: {show_some(hidden, 20)}")
    numeric = {key: each for key, each in read.description.columns.items() if each.levels is None}
    if gaps := [k for k in numeric if numeric[k].missing and k in read.rows.X and k not in hidden]:
        lines.append(
            f"Imputing missing numbers with the median, and marking them: {show_some(gaps)}"
        )
    return lines


def held_out_rows(read: Read, held: Any, spread: bool) -> Rows:
    if not spread:
        arrays = {k: v[held] for k, v in read.rows._asdict().items() if isinstance(v, np.ndarray)}
        return read.rows._replace(X=take_rows(read.rows.X, held), **arrays)
    weights = np.zeros(read.number)
    weights[held] = 1 if read.rows.sample_weight is None else read.rows.sample_weight[held]
    return read.rows._replace(sample_weight=weights)
