"""Read a whole file for training, and describe what was understood."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..._core import NumberForm
from ..columns import Column, TextColumn
from . import judging
from .levels import MAX_LEVELS, as_levels, choose_levels, tidy, verbatim
from .names import find_all, locate, names_a_unit, with_placeholders
from .numbers import NumberReader
from .shared import Format, Origin, PathLike, Source, Table, count, is_missing, show, show_some
from .source import gather, open_table
from .stored import Stored


@dataclass(frozen=True)
class Asked:
    """What the user says of the columns. All but those to `drop` are never left out."""

    target: str | None = None
    keep: Collection[str] = ()
    text: Collection[str] = ()
    numeric: Collection[str] = ()
    verbatim: Collection[str] = ()  # identifiers
    drop: Collection[str] = ()
    fold_case: bool = False

    def __post_init__(self) -> None:
        if both := sorted(set(self.text) & set(self.numeric)):
            raise ValueError(f"{show_some(both)} cannot be both text and numeric")

    @property
    def required(self) -> list[str]:
        target = [] if self.target is None else [self.target]
        return [*target, *self.keep, *self.text, *self.numeric, *self.verbatim]

    def rule(self, name: str, declared: str | None = None) -> str:
        """For `choose_levels`."""
        if self.fold_case:
            return "fold"
        if name in self.text or declared == "category":
            return "exact"
        return "target" if name == self.target else "usual"


@dataclass(frozen=True)
class ColumnSummary:
    kind: str  # "numeric" or "text"
    missing: int
    levels: int | None


@dataclass(frozen=True)
class Description:
    """What was understood. `str` gives it to people, and `dataclasses.asdict` to JSON."""

    source: str
    rows: int
    columns: dict[str, ColumnSummary]
    left_out: dict[str, str]  # with the reason for each
    notes: list[str]
    repeating: list[str]  # identifiers that some rows share

    def __str__(self) -> str:
        lines = [f"{self.source}: {count(self.rows, 'row')}, {count(len(self.columns), 'column')}"]
        width = max(map(len, map(show, self.columns)), default=0)
        for name, column in self.columns.items():
            levels = "" if column.levels is None else f", {count(column.levels, 'level')}"
            missing = f", {column.missing:,} missing" if column.missing else ""
            lines.append(f"  {show(name):{width}}  {column.kind}{levels}{missing}")
        lines += [f"Left out {show(name)}: {why}" for name, why in self.left_out.items()]
        lines += [f"Note: {note}" for note in self.notes]
        return "\n".join(lines)


@dataclass(frozen=True)
class TrainingData:
    table: Table
    description: Description
    labels: TextColumn | None  # the target as spelled; None for numbers too varied to be classes
    forms: dict[str, NumberForm]
    stored: dict[str, Stored]  # the columns of the table, as the file has them


def _load(
    source: Source, origin: Origin, asked: Asked, decimal: str | None
) -> tuple[dict[str, Stored], list[str]]:
    """The columns under the caller's spelling of their names, and the repeating identifiers."""
    names, required = with_placeholders(source.names), asked.required
    for name, positions in find_all([*required, *asked.drop], source.names, origin).items():
        for position in positions:
            if names[position] != name:
                origin.note(f"took column {show(names[position])} for {show(name)}")
            names[position] = name
    read = locate([n for n in names if n in required or n not in asked.drop], names, origin)
    # Of the others, the first may label a row of totals.
    glanced = {name: p for p, name in enumerate(names) if p == 0 or names_a_unit(name)}
    columns = gather(source, origin, glanced | read)
    judging.drop_totals(columns.values(), decimal)
    for name, position in read.items():
        if not source.names[position] and name not in required:
            columns[name].declared = "unnamed"
    return {name: columns[name] for name in read}, judging.repeating_identifiers(columns.values())


def read_training(
    path: PathLike, asked: Asked | None = None, form: Format | None = None
) -> TrainingData:
    """Read `path`, or standard input for "-"."""
    asked, form = asked or Asked(), form or Format()
    required = set(asked.required)
    with open_table(path, [*required, *asked.drop], form) as (source, origin):
        stored, repeating = _load(source, origin, asked, form.decimal)
    rows = len(next(iter(stored.values())).lines) if stored else 0
    left_out = {name: "ignored on request" for name in asked.drop if name not in required}
    for name, column in list(stored.items()):
        if name not in required and (why := judging.why_not_declared(column)):
            del stored[name]
            if column.declared != "unnamed" or any(map(str.strip, column.levels.levels)):
                left_out[name] = why
    judging.refuse_second_header(stored.values(), asked.target)

    reader, as_text = NumberReader(origin, form.decimal, None), {*asked.text, *asked.verbatim}
    numbers = reader.read(
        [
            c
            for name, c in stored.items()
            if name in asked.numeric or (name not in as_text and judging.is_numeric(c))
        ]
    )
    table: Table = {}
    summaries = {}
    for name, column in stored.items():
        why = None
        if name not in required:
            why = (
                judging.why_not_numbers(name, numbers[name])
                if name in numbers
                else judging.why_not_levels(column)
            )
        if why is None:
            values = numbers[name] if name in numbers else read_levels(column, asked)
            if (summary := _summarize(values)).missing < rows:
                table[name], summaries[name] = values, summary
                continue
            if name in required:
                raise origin.error("has no values. Fill it in, or use another.", column=name)
        left_out[name] = why or judging.NO_VALUES

    labels = None if asked.target is None else _labels(table[asked.target], stored[asked.target])
    description = Description(origin.name, rows, summaries, left_out, origin.notes, repeating)
    forms = {name: each for name, each in reader.forms.items() if name in table}
    return TrainingData(table, description, labels, forms, {name: stored[name] for name in table})


def read_levels(column: Stored, asked: Asked) -> TextColumn:
    if column.name in asked.verbatim:
        return verbatim(column)
    rule = asked.rule(column.name, column.declared)
    return as_levels(column, choose_levels(column.name, column.counts(), rule, column.origin))


def _labels(values: Column, column: Stored) -> TextColumn | None:
    """Numbers become levels in numeric order, each spelled as it first appears."""
    if isinstance(values, TextColumn):
        return values
    distinct, first, codes = np.unique(values, return_index=True, return_inverse=True)
    if len(distinct) > MAX_LEVELS:
        return None
    levels = [tidy(column.at(row)) for row in first[~np.isnan(distinct)].tolist()]
    return TextColumn(np.where(np.isnan(values), -1, codes).astype(np.int32), levels)


def _summarize(column: Column) -> ColumnSummary:
    missing = int(np.count_nonzero(is_missing(column)))
    if isinstance(column, TextColumn):
        return ColumnSummary("text", missing, len(column.levels))
    return ColumnSummary("numeric", missing, None)
