"""`dualfit certify`: a saved model's requirements, tested on rows that it never saw."""

from argparse import Namespace
from dataclasses import replace

from .._core import UNNAMED_UNIT
from .._data.files.shared import count, show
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
    if trained.unit not in (None, UNNAMED_UNIT):
        amounts.setdefault("unit", str(trained.unit))
    schema, form = replace(schema, levels=levels), form_of(options)
    return Shape(schema, target, trained.classes, named, amounts, training.fold_case, form)


def run(options: Namespace, console: Console) -> int:
    paths = files_of(options)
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
        notes = [*training.notes, *(f"In {source}, {note}" for note in notes)]
        about = options.confidence, provenance, notes, target
        evidence = gather(trained, certificate, None if client else rows, True, *about)
        write_report(evidence, options.report)
    if not model.result_.met.all():
        console.say(f"\nOn the training rows\n{model.result_}")
    return conclude(model.result_, certificate, {"report": options.report}, console)
