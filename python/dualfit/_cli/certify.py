"""`dualfit certify`: a saved model's requirements, tested on rows that it never saw."""

from argparse import Namespace

from .._atomic import atomic_write
from .._base import ConstrainedEstimator
from .._columns import TextColumn
from .._files import read_whole
from .._files.model import count, is_missing, show, show_some, take_rows
from .._report import Rows, gather, render
from .._saving import load
from .console import Console
from .paths import check_outputs, form_of
from .saved import Training, labels_of, must_be_filled, schema_of
from .verdict import conclude, declarations


def _read(
    model: ConstrainedEstimator, training: Training, target: str, options: Namespace
) -> tuple[Rows, str, list[str]]:
    """The labelled rows, the name of their file, and the reader's notes."""
    fitted = model._fitted
    if target in fitted.columns:
        raise ValueError(f"--target: the model reads {show(target)}, so it cannot be the outcome.")
    labels, named = labels_of(fitted), model._requirements.columns()
    schema = {**schema_of(fitted), **training.hidden, target: labels or None}
    untyped = sorted(named - schema.keys())
    batch = read_whole(
        options.data,
        schema,
        untyped,
        must_be_filled(fitted),
        training.percentages,
        form_of(options),
    )
    origin, table = batch.origin, batch.table
    outcomes = table[target] if target in named else table.pop(target)
    known = ~is_missing(outcomes)
    if not known.any():
        raise origin.error("has no values. Fill in the true outcomes.", column=target)
    if not known.all():
        origin.note(f"left out {count(int((~known).sum()), 'row')} with no {show(target)}")
    if not isinstance(outcomes, TextColumn):
        y = outcomes[known]
    elif (unseen := outcomes.codes >= len(labels)).any():
        row = unseen.argmax()
        raise origin.error(
            f"{show(outcomes.levels[outcomes.codes[row]])} is none of the model's classes, "
            f"{show_some(labels, 10)}. Correct it, or remove the row.",
            batch.lines[row],
            target,
        )
    else:
        y = model.classes_[outcomes.codes[known]]
    return Rows(take_rows(table, known), y), origin.name, origin.notes


def run(options: Namespace, console: Console) -> int:
    check_outputs({"--report": options.report}, [options.model, options.data])
    declared = declarations(options)
    model = load(options.model).set_params(n_jobs=options.jobs)
    if not model._requirements.constraints:
        raise ValueError(f"{options.model}: has no requirements to certify. Fit it with --require.")
    training = Training.of(model._fitted)
    if (target := options.target or training.target) is None:
        raise ValueError(f"{options.model}: does not name its target. Give it with --target.")
    rows, source, notes = _read(model, training, target, options)
    tested = f"{source}, {count(len(rows.y), 'row')}"
    console.say(f"Testing {options.model} on {tested}")
    for note in notes:
        console.note(note)
    certificate = model.certify(*rows, confidence=options.confidence, **declared)
    if options.report is not None:
        provenance = {"Model file": options.model, **training.provenance, "Held-out data": tested}
        notes = [*training.notes, *(f"In {source}, {note}" for note in notes)]
        level = options.confidence
        page = render(gather(model, certificate, rows, True, level, provenance, notes, target))
        with atomic_write(options.report) as stream:
            stream.write(page)
    if not model.result_.met.all():
        console.say(f"\nOn the training rows\n{model.result_}")
    return conclude(model.result_, certificate, {"report": options.report}, console)
