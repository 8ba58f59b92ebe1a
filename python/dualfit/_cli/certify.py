"""`dualfit certify`: a saved model's requirements, tested on rows that it never saw."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from .._core import UNNAMED_UNIT
from .._data.columns import TextColumn
from .._data.files import Batch
from .._data.files.shared import count, is_missing, show, show_some
from .._estimators import load, trained_of
from .._estimators.base import adopt
from .._fitting import Trained
from .._report import gather, write_report
from .console import Console
from .labelled import Shape
from .paths import amounts_of, check_outputs, form_of
from .saved import Training, for_read_values, labels_of, schema_of
from .spread import connected, files_of
from .units import require_unit
from .verdict import conclude, declarations


def _shape(trained: Trained, training: Training, target: str, options: Namespace) -> Shape:
    fitted = trained.model
    if target in fitted.columns:
        raise ValueError(f"--target: the model reads {show(target)}, so it cannot be the outcome.")
    schema = schema_of(fitted)
    levels = {**schema.levels, **training.hidden, target: labels_of(fitted) or None}
    named, amounts = trained.requirements.columns(), training.amounts | amounts_of(options)
    named |= {options.baseline} - {None}
    if trained.unit not in (None, UNNAMED_UNIT):
        amounts.setdefault("unit", str(trained.unit))
    if trained.exposure:
        amounts.setdefault("exposure", trained.exposure)
    schema, form = replace(schema, levels=levels), form_of(options)
    return Shape(schema, target, trained.classes, named, amounts, training.fold_case, form)


def _baseline(name: str, batch: Batch, target: str, trained: Trained) -> Any:
    """The column's classes or numbers, in the rows that have an outcome."""
    column, known = batch.table[name], ~is_missing(batch.table[target])
    values, wrong, problem = column, is_missing(column), "the value is missing"
    if isinstance(column, TextColumn):
        labels = labels_of(trained.model)
        places = [labels.index(level) if level in labels else -1 for level in column.levels]
        codes = np.array([*places, -1])[column.codes]
        wrong = codes < 0
        problem = f"expected a number{f' or one of {show_some(labels, 10)}' * bool(labels)}"
        values = codes if trained.classes is None else trained.classes[codes]
    if (wrong & known).any():
        line = batch.lines[(wrong & known).argmax()]
        raise batch.origin.error(f"{problem}. Correct it, or remove the row.", line, name)
    return np.asarray(values)[known]


def run(options: Namespace, console: Console) -> int:
    if options.baseline is not None and (
        not options.report or options.workers or options.scheduler
    ):
        raise ValueError("--baseline is shown in the report. Give it --report, and no cluster.")
    paths, baseline = files_of(options), None
    check_outputs({"--report": options.report}, [options.model, *paths])
    declared = declarations(options)
    model = load(options.model).set_params(n_jobs=options.jobs)
    trained = trained_of(model)
    if not trained.requirements.constraints:
        raise ValueError(f"{options.model}: has no requirements to certify. Fit it with --require.")
    training = Training.of(trained.model)
    if (target := options.target or training.target) is None:
        raise ValueError(f"{options.model}: does not name its target. Give it with --target.")
    shape = _shape(trained, training, target, options)
    trained = replace(trained, model=for_read_values(trained.model))
    adopt(model, trained)
    with connected(options) as client:
        if client is None:
            rows, batch = shape.read(options.data)
            source, number, notes = batch.origin.name, len(rows.y), batch.origin.notes
            repeating = batch.repeating
            if options.baseline is not None:
                baseline = _baseline(options.baseline, batch, target, trained)
                if options.baseline not in {
                    *trained.model.columns,
                    *trained.requirements.columns(),
                }:
                    rows.X.pop(options.baseline)
        else:
            from .many_files import load as load_many

            source = options.data
            rows, number, notes, repeating = load_many(client, source, paths, shape)
        require_unit(repeating, shape.amounts.get("unit"), options)
        tested = f"{source}, {count(number, 'row')}"
        console.say(f"Testing {options.model} on {tested}")
        for note in notes:
            console.note(note)
        certificate = model.certify(**rows._asdict(), confidence=options.confidence, **declared)
    if client is None and trained.model.contents()["training"]["profile"] is not None:
        drift = model.drift(rows.X)
        console.say(f"\nDrift since training\n{drift}")
        console.facts["drift"] = drift.to_dict()
    if options.report is not None:
        provenance = {"Model file": options.model, **training.provenance, "Held-out data": tested}
        provenance |= {} if baseline is None else {"Baseline": f"column {show(options.baseline)}"}
        notes = [*training.notes, *(f"In {source}, {note}" for note in notes)]
        about = options.confidence, provenance, notes, target
        evidence = gather(
            trained, certificate, None if client else rows, True, *about, baseline=baseline
        )
        write_report(evidence, options.report)
    if not model.result_.met.all():
        console.say(f"\nOn the training rows\n{model.result_}")
    return conclude(model.result_, certificate, {"report": options.report}, console)
