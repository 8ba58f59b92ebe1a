"""`dualfit certify`: a saved model's requirements, tested on rows that it never saw."""

from argparse import Namespace

from .._base.atomic import atomic_write
from .._data.files.shared import count, show
from .._estimators.base import ConstrainedEstimator
from .._estimators.loading import load
from .._report import gather, render
from .console import Console
from .labelled import Shape
from .paths import check_outputs, form_of
from .saved import Training, labels_of, must_be_filled, schema_of
from .spread import connected, files_of
from .verdict import conclude, declarations


def _shape(
    model: ConstrainedEstimator, training: Training, target: str, options: Namespace
) -> Shape:
    fitted = model._fitted
    if target in fitted.columns:
        raise ValueError(f"--target: the model reads {show(target)}, so it cannot be the outcome.")
    schema = {**schema_of(fitted), **training.hidden, target: labels_of(fitted) or None}
    classes, named = getattr(model, "classes_", None), model._requirements.columns()
    complete, form = must_be_filled(fitted), form_of(options)
    return Shape(schema, target, classes, named, complete, training.percentages, form)


def run(options: Namespace, console: Console) -> int:
    paths = files_of(options)
    check_outputs({"--report": options.report}, [options.model, *paths])
    declared = declarations(options)
    model = load(options.model).set_params(n_jobs=options.jobs)
    if not model._requirements.constraints:
        raise ValueError(f"{options.model}: has no requirements to certify. Fit it with --require.")
    training = Training.of(model._fitted)
    if (target := options.target or training.target) is None:
        raise ValueError(f"{options.model}: does not name its target. Give it with --target.")
    shape = _shape(model, training, target, options)
    with connected(options) as client:
        if client is None:
            rows, origin = shape.read(options.data)
            source, number, notes = origin.name, len(rows.y), origin.notes
        else:
            from .many_files import load as load_many

            source = options.data
            rows, number, notes = load_many(client, source, paths, shape)
        tested = f"{source}, {count(number, 'row')}"
        console.say(f"Testing {options.model} on {tested}")
        for note in notes:
            console.note(note)
        certificate = model.certify(*rows, confidence=options.confidence, **declared)
    if options.report is not None:
        provenance = {"Model file": options.model, **training.provenance, "Held-out data": tested}
        notes = [*training.notes, *(f"In {source}, {note}" for note in notes)]
        level = options.confidence
        page = render(
            gather(
                model, certificate, None if client else rows, True, level, provenance, notes, target
            )
        )
        with atomic_write(options.report) as stream:
            stream.write(page)
    if not model.result_.met.all():
        console.say(f"\nOn the training rows\n{model.result_}")
    return conclude(model.result_, certificate, {"report": options.report}, console)
