"""`dualfit predict`: a stream of rows in, and their predictions out in the same order.

It calls the core directly, since importing scikit-learn takes longer than most files do.
"""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from .. import _core
from .._base.errors import DataError
from .._data.columns import TextColumn
from .._data.files import Batch, read_batches, write_table
from .._data.files.shared import show
from .._data.files.stored import Stored
from .._data.files.writing import is_parquet
from .console import DONE, Console, with_flags
from .paths import check_outputs, form_of
from .saved import for_read_values, labels_of, schema_of
from .target import class_named


def _as_data(batch: Batch) -> _core.Data:
    data = _core.Data(len(batch.lines))
    for name, column in batch.table.items():
        if isinstance(column, TextColumn):
            data.add_text(name, *column, False)
        else:
            data.add_numbers(name, column, False)
    return data


def _wanted(model: _core.Model, options: Namespace) -> int:
    if options.wanted is None:
        return int(model.specification.task.positive != 0)
    return class_named("--wanted", options.wanted, labels_of(model))


def _answers(
    model: _core.Model, batch: Batch, data: _core.Data, labels: list[str], options: Namespace
) -> list[Any]:
    """The core's warnings are dropped, since they would come again with each batch."""
    threads = options.jobs or 0
    if not labels:
        values = model.scores(data, threads)[0][:, 0]
        values = values.clip(*options.y_range) if options.y_range else values
        return [values if options.exposure is None else values * batch.amounts(options.exposure)]
    decisions = TextColumn(model.decisions(data, threads)[0][:, 0], labels)
    top = options.reasons
    ranked: Any = model.reasons(data, threads, top, _wanted(model, options))[0].T if top else []
    reasons = [TextColumn(places, model.columns) for places in ranked]
    return [decisions, *model.probabilities(data, threads)[0].T, *reasons]


def _typed_labels(model: _core.Model) -> Any:
    """The classes as an array, if they are numbers or Booleans."""
    classes = np.array(model.specification.task.classes)
    if not len(classes) or classes.dtype.kind == "U":
        return None
    return classes.astype(np.int64) if classes.dtype.kind == "f" else classes


def _predictions(model: _core.Model, options: Namespace, console: Console) -> Iterator[list[Any]]:
    labels, rows, scorer = labels_of(model), 0, for_read_values(model)
    typed = _typed_labels(model) if is_parquet(options.output) else None
    schema, warned = schema_of(model), set[str]()
    if options.exposure is not None:
        schema = replace(schema, levels={**schema.levels, options.exposure: None})
    for batch in read_batches(options.data, schema, form_of(options), options.id):
        try:
            first, *others = _answers(scorer, batch, data := _as_data(batch), labels, options)
        except DataError as error:
            line = None if error.row is None else batch.lines[error.row]
            problem = error if line is None else error.moved(error.row, "this row")
            raise batch.origin.error(str(problem), line) from None
        for name, warning in scorer.range_warnings(data).items():
            if name not in warned:
                warned.add(name)
                console.note(with_flags(warning))
        identifiers = [] if batch.identifiers is None else [batch.identifiers]
        rows += len(batch.lines)
        yield [*identifiers, first if typed is None else typed[first.codes], *others]
    console.facts["rows"] = rows
    for note in batch.origin.notes:
        console.note(note)


def _records(header: Sequence[str], columns: list[Any]) -> list[dict[str, Any]]:
    def listed(column: Any) -> Any:
        column = column.levels if isinstance(column, Stored) else column
        if isinstance(column, TextColumn):
            return map([*column.levels, None].__getitem__, column.codes.tolist())
        return column.tolist()

    return list(map(dict, map(zip, repeat(header), zip(*map(listed, columns), strict=True))))


def run(options: Namespace, console: Console) -> int:
    output = None if options.output == "-" else options.output
    check_outputs({"--output": output}, [options.model, options.data])
    model = _core.Model.load(options.model)
    header = ["prediction", *(f"probability_{label}" for label in labels_of(model))]
    if (options.y_range or options.exposure) and header[1:]:
        flag = "--y-range" if options.y_range else "--exposure"
        raise ValueError(f"{flag} is for a regression model, and this one is a classifier.")
    if options.reasons and not header[1:]:
        raise ValueError("--reasons is for a decision between two classes, not for a regression.")
    if options.wanted is not None and not options.reasons:
        raise ValueError("--wanted is for --reasons.")
    if options.reasons and len(labels := labels_of(model)) == 2 and options.wanted is None:
        wanted = show(labels[_wanted(model, options)])
        console.note(
            f"the reasons count against {wanted}. If rows hope for the other, add --wanted."
        )
    header += [f"reason_{rank + 1}" for rank in range(options.reasons)]
    if options.id in header:
        raise ValueError(f"--id: the output has its own column {options.id!r}. Rename yours.")
    header = header if options.id is None else [options.id, *header]
    batches = _predictions(model, options, console)
    if output is None and console.json:
        for columns in batches:
            console.append("predictions", _records(header, columns))
    else:
        write_table(output, header, batches)
    console.facts |= {"columns": header, "output": output}
    return DONE
