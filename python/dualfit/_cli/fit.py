"""`dualfit fit`: from a file and requirements to a model, a verdict and a report."""

import csv
import shlex
import warnings
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

from .._base.arguments import defaults
from .._base.atomic import atomic_write
from .._certificate import Certificate, NotCertifiedWarning
from .._core import NumberForm
from .._data.files.shared import count, show
from .._estimators import (
    ConstrainedClassifier,
    ConstrainedEstimator,
    ConstrainedRegressor,
    trained_of,
)
from .._export.saving import save
from .._fitting import Rows
from .._models import FAMILIES, Model
from .._report import fingerprint, gather, render, versions
from .._requirements import Requirements
from .._result import UnmetConstraintsWarning
from .console import Console
from .paths import amounts_of, check_outputs
from .quality import describe_quality, measure_quality
from .saved import Training
from .spread import connected, files_of
from .training_rows import Read, held_out_rows, read_rows, understanding
from .verdict import conclude, declarations

_NO_PART_IN_THE_MODEL = {"command", "data", "output", "report", "json", "jobs"}


def _pairs(words: list[str]) -> str | int | list[list[str]]:
    if len(words) == 1 and (words[0].isdecimal() or words[0] == "auto"):
        return words[0] if words[0] == "auto" else int(words[0])
    pairs = list(csv.reader(words))
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("--pairs takes a number, or pairs of columns such as age,sex age,income.")
    return pairs


def _special(words: list[str]) -> dict[str, list[float]]:
    special: dict[str, list[float]] = {}
    for word in words:
        column, _, codes = word.rpartition("=")
        try:
            special.setdefault(column or "*", []).extend(map(float, codes.split(",")))
        except ValueError:
            raise ValueError(
                f"--special takes codes such as age=-9,-8, not {show(word)}."
            ) from None
    return special


_WORDS = {"pairs": _pairs, "special": _special}


def _architecture(options: Namespace) -> Model:
    """An option is for the families that have a parameter of its name."""
    families = {family()._traits.kind: family for family in FAMILIES}
    parameters = {kind: defaults(family) for kind, family in families.items()}
    settings = {}
    for name, value in vars(options).items():
        takers = [kind for kind in families if name in parameters[kind]]
        if takers and value is not None:
            if options.model not in takers:
                raise ValueError(f"--{name} needs --model {' or '.join(takers)}.")
            settings[name] = _WORDS[name](value) if name in _WORDS else value
    model: Model = families[options.model](**settings)
    return model


def _is_regression(options: Namespace, required: Requirements) -> bool | None:
    """None leaves it to the target's values."""
    if options.positive is not None and options.task == "regression":
        raise ValueError("--positive names a class, so it does not go with --task regression.")
    if options.exposure is not None or options.link is not None:
        if options.task == "classification" or options.positive is not None:
            raise ValueError("--exposure and --link are for a quantity, not for classes.")
        return True
    if options.task is not None or options.positive is not None:
        return bool(options.task == "regression")
    return required.regression()


def _quoted(word: str) -> str:
    """For a shell. Requirements are full of single quotes, so double ones read better."""
    return f'"{word}"' if "'" in word and not set(word) & set('"$`\\!') else shlex.quote(word)


def _command(options: Namespace) -> str:
    """One that trains the same model, with the defaults written out."""
    words = ["dualfit", "fit", options.data]
    given = vars(options) | {"generalize": None, "no_generalize": not options.generalize}
    for name, value in given.items():
        if name in _NO_PART_IN_THE_MODEL or value is None or value is False or value == []:
            continue
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
            continue
        for each in value if name in ("require", "x_bounds") else [value]:
            parts = list(map(str, each if isinstance(each, list) else [each]))
            dashed = len(parts) == 1 and parts[0].startswith("-")
            words += [f"{flag}={parts[0]}"] if dashed else [flag, *parts]
    return " ".join(map(_quoted, words))


def _check(options: Namespace, required: Requirements) -> None:
    if options.confidence is not None and not required.constraints:
        raise ValueError("--confidence has nothing to certify. Add a requirement with --require.")
    if options.target in options.ignore:
        raise ValueError(f"--ignore lists the target, {show(options.target)}. Take it out.")


def _announce(data: Read, name: str, spread: bool, console: Console) -> None:
    console.say("\n".join([str(data.description), *understanding(data, name)]))
    if {*(data.rows.X.columns if spread else data.rows.X)} <= {*data.hidden, data.rows.exposure}:
        raise ValueError(
            f"{data.description.source}: no column is left to predict {show(name)} from. "
            "Add some, or keep one that was left out with --text or --numeric."
        )
    console.facts |= {
        "data": asdict(data.description),
        "task": "regression" if data.target.classes is None else "classification",
        "classes": data.target.classes,
        "positive": data.target.positive,
    }


def _train(
    options: Namespace, architecture: Model, required: Requirements, data: Read, verbose: bool
) -> ConstrainedEstimator:
    settings: dict[str, Any] = {
        "model": architecture,
        "objective": required.objective,
        "constraints": required.constraints,
        "ignore": list(data.hidden) or None,
        "missing": "impute",
        "min_level_rows": options.min_level_rows or "auto",
        "unseen": options.unseen or "auto",
        "confidence": options.confidence,
        "n_jobs": options.jobs,
        "random_state": options.seed,
        "verbose": verbose,
        **declarations(options),
    }
    model = (
        ConstrainedRegressor(**settings, link=options.link or "auto")
        if data.target.classes is None
        else ConstrainedClassifier(
            **settings,
            pos_label=data.target.positive,
            threshold="auto" if options.threshold is None else options.threshold,
            generalize=options.generalize,
        )
    )
    if data.target.classes is None and options.threshold is not None:
        raise ValueError("--threshold is for classes, and this target is a number.")
    with warnings.catch_warnings():
        for kind in (UnmetConstraintsWarning, NotCertifiedWarning):  # the verdict says it
            warnings.simplefilter("ignore", kind)
        return model.fit(**data.rows._asdict())


def _record(options: Namespace, data: Read, spread: bool) -> Training:
    """What the model file keeps of how it was trained."""
    described = data.description
    provenance = {
        "Training command": _command(options),
        "Training data": f"{described.source}, {count(data.number, 'row')}",
        "Fingerprint of the training data": "not taken on a cluster"
        if spread
        else fingerprint(data.rows.X, data.rows.y),
        "Versions in training": versions(),
    }
    notes = [
        *understanding(data, options.target),
        *(f"Left out {show(key)}: {why}" for key, why in described.left_out.items()),
        *(f"In {described.source}, {note}" for note in described.notes),
    ]
    spellings = data.target.spellings or {}
    amounts = {field: name for field, name in amounts_of(options).items() if field != "exposure"}
    reading = amounts, options.fold_case
    return Training(options.target, data.hidden_to_save(), spellings, provenance, notes, *reading)


def _write(
    options: Namespace,
    model: ConstrainedEstimator,
    certificate: Certificate | None,
    rows: Rows | None,
    training: Training,
    forms: dict[str, NumberForm],
) -> None:
    trained = trained_of(model)
    with ExitStack() as files:  # the report appears only if the model does
        if options.report is not None:
            level, held_out = options.confidence or 0.95, certificate is not None
            about = (training.provenance, training.notes, options.target)
            page = render(gather(trained, certificate, rows, held_out, level, *about, held_out))
            files.enter_context(atomic_write(options.report)).write(page)
        if options.output is not None:
            annotated = replace(trained, model=training.attach(trained.model).with_forms(forms))
            save(annotated, model.get_params(deep=False), options.output)


def run(options: Namespace, console: Console) -> int:
    check_outputs({"--output": options.output, "--report": options.report}, files_of(options))
    architecture = _architecture(options)
    required = Requirements.read(options.objective, options.require)
    _check(options, required)
    regression = _is_regression(options, required)
    with connected(options) as client:
        spread = client is not None
        data = read_rows(client, options, required, regression)
        _announce(data, options.target, spread, console)
        model = _train(options, architecture, required, data, console.shows_progress)
        training = _record(options, data, spread)
        rows, certificate = data.rows, None
        if options.confidence is not None:
            rows, certificate = held_out_rows(data, model.holdout_rows_, spread), model.certificate_
        quality = console.facts["quality"] = measure_quality(model, rows)
        _write(options, model, certificate, None if spread else rows, training, data.forms)
    measured_on = "training" if certificate is None else "held-out"
    console.say(f"\nQuality on the {measured_on} rows: {describe_quality(quality)}")
    console.say(f"\nOn the training rows\n{model.result_}")
    if options.output is None:
        console.note("the model was not saved. To keep it, add -o FILE.")
    written = {"model": options.output, "report": options.report}
    return conclude(model.result_, certificate, written, console)
