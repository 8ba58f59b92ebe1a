"""`dualfit fit`: from a file and requirements to a model, a verdict and a report."""

import shlex
import warnings
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from .._atomic import atomic_write
from .._base import ConstrainedEstimator
from .._certificate import NotCertifiedWarning
from .._columns import TextColumn
from .._estimators import ConstrainedClassifier, ConstrainedRegressor
from .._files import Description, read_training
from .._files.model import count, is_missing, show, show_some, take_rows
from .._models import MLP, Kernel, Linear, Model
from .._report import Rows, fingerprint, gather, render, versions
from .._requirements import Requirements
from .._result import UnmetConstraintsWarning
from .console import Console
from .labelled import Shape
from .paths import check_outputs, form_of
from .saved import Training
from .spread import connected, files_of
from .target import Target, read_target
from .verdict import conclude, declarations

_KINDS: dict[str, tuple[type[Model], list[str]]] = {
    "linear": (Linear, []),
    "kernel": (Kernel, ["kernel", "gamma", "rank", "degree"]),
    "mlp": (MLP, ["hidden", "activation"]),
}
_NO_PART_IN_THE_MODEL = {"command", "data", "output", "report", "json", "jobs"}


def _architecture(options: Namespace) -> Model:
    settings = {} if options.l2 is None else {"l2": options.l2}
    for kind, (_, names) in _KINDS.items():
        given = {name: value for name in names if (value := getattr(options, name)) is not None}
        if given and kind != options.model:
            raise ValueError(f"--{next(iter(given))} needs --model {kind}.")
        settings |= given
    return _KINDS[options.model][0](**settings)


def _is_regression(options: Namespace, required: Requirements) -> bool | None:
    """None leaves it to the target's values."""
    if options.positive is not None and options.task == "regression":
        raise ValueError("--positive names a class, so it does not go with --task regression.")
    if options.task is not None or options.positive is not None:
        return bool(options.task == "regression")
    return required.regression()


def _quoted(word: str) -> str:
    """For a shell. Requirements are full of single quotes, so double ones read better."""
    return f'"{word}"' if "'" in word and not set(word) & set('"$`\\!') else shlex.quote(word)


def _command(options: Namespace) -> str:
    """One that trains the same model, with the defaults written out."""
    words = ["dualfit", "fit", options.data]
    for name, value in vars(options).items():
        if name in _NO_PART_IN_THE_MODEL or value is None or value == []:
            continue
        flag = "--" + name.replace("_", "-")
        for each in value if name in ("require", "x_bounds") else [value]:
            parts = list(map(str, each if isinstance(each, list) else [each]))
            dashed = len(parts) == 1 and parts[0].startswith("-")
            words += [f"{flag}={parts[0]}"] if dashed else [flag, *parts]
    return " ".join(map(_quoted, words))


class _Read(NamedTuple):
    description: Description
    target: Target
    rows: Rows  # those with a target, in memory or on a cluster
    number: int  # of those
    hidden: dict[str, list[str] | None]  # as in a `Schema`
    gaps: list[str]  # the numeric columns with missing values
    percentages: list[str]


def _read_file(options: Namespace, reading: dict[str, Any], regression: bool | None) -> _Read:
    data = read_training(options.data, **reading)
    target = read_target(data, options.target, regression, options.positive)
    unseen = {options.target, *options.ignore}
    X = {k: column for k, column in data.table.items() if k in reading["keep"] or k not in unseen}
    X = X if target.known.all() else take_rows(X, target.known)
    hidden = {key: getattr(X[key], "levels", None) for key in X if key in unseen}
    gaps = [k for k in X if not isinstance(X[k], TextColumn) and is_missing(X[k]).any()]
    return _Read(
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
) -> _Read:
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
    return _Read(data.description, target, rows, number, hidden, gaps, data.percentages)


def _understanding(read: _Read, name: str) -> list[str]:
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


def _held_out(read: _Read, held: Any, spread: bool) -> Rows:
    if not spread:
        return Rows(take_rows(read.rows.X, held), read.rows.y[held])
    weights = np.zeros(read.number, np.uint8)
    weights[held] = 1
    return read.rows._replace(sample_weight=weights)


def _train(
    options: Namespace, settings: dict[str, Any], rows: Rows, target: Target
) -> ConstrainedEstimator:
    settings = settings | {
        "missing": "impute",
        "confidence": options.confidence,
        "n_jobs": options.jobs,
        "random_state": options.seed,
    }
    model = (
        ConstrainedRegressor(**settings)
        if target.classes is None
        else ConstrainedClassifier(**settings, pos_label=target.positive)
    )
    with warnings.catch_warnings():
        for kind in (UnmetConstraintsWarning, NotCertifiedWarning):  # the verdict says it
            warnings.simplefilter("ignore", kind)
        return model.fit(rows.X, rows.y)


def run(options: Namespace, console: Console) -> int:
    check_outputs({"--output": options.output, "--report": options.report}, files_of(options))
    with connected(options) as client:
        return _run(client, options, console)


def _run(client: Any, options: Namespace, console: Console) -> int:
    architecture, declared = _architecture(options), declarations(options)
    required = Requirements.read(options.objective, options.require)
    if options.confidence is None and declared:
        raise ValueError(f"{next(iter(declared))} is for a certificate, so it needs --confidence.")
    if options.confidence is not None and not required.constraints:
        raise ValueError("--confidence has nothing to certify. Add a requirement with --require.")
    name, named = options.target, required.columns()
    if name in options.ignore:
        raise ValueError(f"--ignore lists the target, {show(name)}. Take it out.")
    regression = _is_regression(options, required)

    reading = {
        "target": name,
        "keep": sorted(named),
        "text": options.text,
        "numeric": options.numeric + [name] * bool(regression),
        "drop": options.ignore,
        "form": form_of(options),
    }
    data = (
        _read_file(options, reading, regression)
        if client is None
        else _read_files(client, options, reading, regression)
    )
    target, rows, hidden = data.target, data.rows, list(data.hidden)
    understood = _understanding(data, name)
    console.say("\n".join([str(data.description), *understood]))
    if len(hidden) == len(rows.X if client is None else rows.X.columns):
        raise ValueError(
            f"{data.description.source}: no column is left to predict {show(name)} from. "
            "Add some, or keep one that was left out with --text or --numeric."
        )
    console.facts["data"] = asdict(data.description)
    console.facts |= {
        "task": "regression" if target.classes is None else "classification",
        "classes": target.classes,
        "positive": target.positive,
    }

    settings = {
        "model": architecture,
        "objective": required.objective,
        "constraints": required.constraints,
        "ignore": hidden or None,
        "verbose": console.shows_progress,
    }
    model = _train(options, settings, rows, target)
    certificate = None
    training = Training(
        name,
        data.hidden,
        target.spellings or {},
        data.percentages,
        {
            "Training command": _command(options),
            "Training data": f"{data.description.source}, {count(data.number, 'row')}",
            "Fingerprint of the training data": "not taken on a cluster"
            if client
            else fingerprint(rows.X, rows.y),
            "Versions in training": versions(),
        },
        [
            *understood,
            *(f"Left out {show(key)}: {why}" for key, why in data.description.left_out.items()),
            *(f"In {data.description.source}, {note}" for note in data.description.notes),
        ],
    )
    model._fitted = training.attach(model._fitted)
    if options.confidence is not None:
        rows = _held_out(data, model.holdout_rows_, spread=client is not None)
        certificate = model.certificate_
        if declared:
            certificate = model.certify(*rows, confidence=options.confidence, **declared)

    with ExitStack() as files:  # the report appears only if the model does
        if options.report is not None:
            level, held_out = options.confidence or 0.95, certificate is not None
            evidence = gather(
                model,
                certificate,
                None if client else rows,
                held_out,
                level,
                training.provenance,
                training.notes,
                name,
            )
            files.enter_context(atomic_write(options.report)).write(render(evidence))
        if options.output is not None:
            model.save(options.output)
    console.say(f"\nOn the training rows\n{model.result_}")
    if options.output is None:
        console.note("the model was not saved. To keep it, add -o FILE.")
    written = {"model": options.output, "report": options.report}
    return conclude(model.result_, certificate, written, console)
