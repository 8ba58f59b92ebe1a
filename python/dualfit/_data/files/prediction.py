"""Read a file in the shape that a fitted model expects: in batches, or whole."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..._base.arrays import Floats
from ..._core import NumberForm
from ..columns import TextColumn
from . import judging
from .levels import as_levels
from .names import locate, names_a_unit
from .numbers import NumberReader
from .shared import Format, Lines, NoRowsError, Origin, PathLike, Table, count, is_missing, show
from .source import gather, open_table
from .stored import Stored
from .training import Asked, read_levels


@dataclass(frozen=True)
class Schema:
    levels: Mapping[str, Sequence[str] | None]  # of each column; None for numbers
    forms: Mapping[str, NumberForm] = field(default_factory=dict)
    complete: Collection[str] = ()  # the columns that may lack no value
    pooled: Collection[str] = ()  # those in which a new level is no surprise


@dataclass(frozen=True)
class Batch:
    table: Table  # in the schema's order; unseen levels follow the known ones
    lines: Lines  # where each row is in the file
    origin: Origin
    identifiers: Stored | None = None
    repeating: Sequence[str] = ()  # identifiers that some rows share

    def amounts(self, name: str, among: Any = True) -> Floats:
        """A column of weights or exposures."""
        values = np.asarray(self.table[name])
        if (wrong := among & ~(values >= 0)).any():
            problem = "the value is missing or negative. Correct it, or remove the row."
            raise self.origin.error(problem, self.lines[wrong.argmax()], name)
        return values


class _Converter:
    def __init__(self, schema: Schema, decimal: str | None, origin: Origin) -> None:
        self._schema, self._origin = schema, origin
        self._numbers = NumberReader(origin, decimal, schema.forms)
        self._blanks: Counter[str] = Counter()
        self._quiet, self._rows = set(schema.pooled), 0

    def convert(self, columns: Mapping[str, Stored]) -> Table:
        schema, origin, lines = self._schema, self._origin, next(iter(columns.values())).lines
        numbers = self._numbers.read(
            [columns[n] for n, known in schema.levels.items() if known is None]
        )
        table: Table = {}
        new_at_first = []
        for name, known in schema.levels.items():
            column = table[name] = (
                numbers[name] if known is None else as_levels(columns[name], known)
            )
            missing = is_missing(column)
            if name in schema.complete and missing.any():
                problem = "the value is missing. Fill it in, or remove the row."
                raise origin.error(problem, lines[missing.argmax()], name)
            self._blanks[name] += int(np.count_nonzero(missing))
            codes = column.codes if isinstance(column, TextColumn) else np.full(1, -1)
            new = codes >= len(known or ())
            new_at_first.append(missing[0] or new[0])
            if name not in self._quiet and new.any():
                self._quiet.add(name)
                row = int(new.argmax())
                place = f"{show(columns[name].at(row))} on {origin.unit} {lines[row]}"
                origin.note(f"has values not seen in training, first {place}", name)
        if not self._rows and all(new_at_first):
            judging.refuse_second_header([columns[name] for name in table])
        self._rows += len(lines)
        return table

    def finish(self) -> None:
        if not self._rows:
            raise NoRowsError(self._origin.name)
        for name, number in (+self._blanks).items():
            self._origin.note(f"missing in {number:,} of {count(self._rows, 'row')}", name)


def read_batches(
    path: PathLike, schema: Schema, form: Format, identifier: str | None = None
) -> Iterator[Batch]:
    """Yield every row of `path`, or of standard input for "-", in order and in bounded memory."""
    with open_table(path, list(schema.levels), form) as (source, origin):
        copied = [] if identifier is None else [identifier]
        positions = locate([*schema.levels, *copied], source.names, origin)
        converter = _Converter(schema, form.decimal, origin)
        for block in source.blocks(list(positions.values())):
            if len(block.lines):
                columns = gather(source, origin, positions, [block])
                identifiers = None if identifier is None else columns[identifier]
                yield Batch(converter.convert(columns), block.lines, origin, identifiers)
    converter.finish()


def read_whole(path: PathLike, schema: Schema, form: Format, more: Asked) -> Batch:
    """All rows but totals, with `more` columns, which are read as for training."""
    untyped = [name for name in more.required if name not in schema.levels]
    with open_table(path, [*schema.levels, *untyped], form) as (source, origin):
        positions = locate([*schema.levels, *untyped], source.names, origin)
        others = {name: p for p, name in enumerate(source.names) if p == 0 or names_a_unit(name)}
        others = {name: p for name, p in others.items() if p not in positions.values()}
        columns = gather(source, origin, others | positions)
    judging.drop_totals(columns.values(), form.decimal)
    numeric = [
        n
        for n in untyped
        if n in more.numeric or (n not in more.verbatim and judging.is_numeric(columns[n]))
    ]
    converter = _Converter(
        replace(schema, levels={**schema.levels, **dict.fromkeys(numeric)}), form.decimal, origin
    )
    table = converter.convert(columns)
    table |= {name: read_levels(columns[name], more) for name in untyped if name not in numeric}
    converter.finish()
    lines = next(iter(columns.values())).lines
    return Batch(table, lines, origin, repeating=judging.repeating_identifiers(columns.values()))
