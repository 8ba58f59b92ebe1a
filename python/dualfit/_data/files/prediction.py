"""Read a file in the shape that a fitted model expects: in batches, or whole."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ..columns import Column
from .coded import factorize
from .grid import load, open_grid, unpack
from .kinds import numeric_candidate
from .levels import KnownLevels, learn_levels
from .names import locate, with_placeholders
from .numbers import NumberReader, as_text, read_candidate
from .shared import Cells, Format, Lines, NoRowsError, Origin, PathLike, Table, count, is_missing

Schema: TypeAlias = Mapping[str, Sequence[str] | None]  # the known levels; None for numbers


@dataclass(frozen=True)
class Batch:
    table: Table  # in the model's order; unseen levels follow the known ones
    identifiers: Sequence[str] | None
    lines: Lines  # where each row is in the file
    origin: Origin


class _Converter:
    def __init__(
        self, columns: Schema, complete: Collection[str], numbers: NumberReader, origin: Origin
    ) -> None:
        self._complete, self._origin = complete, origin
        self._numbers = numbers
        self._known = {
            name: KnownLevels(name, levels, origin)
            for name, levels in columns.items()
            if levels is not None
        }
        self._blanks = dict.fromkeys(columns, 0)
        self._rows = 0

    def convert(self, cells: Mapping[str, Cells], lines: Lines) -> Table:
        candidates = {
            name: read_candidate(cells[name]) for name in self._blanks if name not in self._known
        }
        for name, candidate in candidates.items():
            self._numbers.observe(name, candidate)
        table: Table = {}
        for name in self._blanks:
            column = table[name] = (
                self._known[name].encode(cells[name], lines)
                if name in self._known
                else self._numbers.finish(name, candidates[name], cells[name], lines)
            )
            missing = is_missing(column)
            if name in self._complete and missing.any():
                raise self._origin.error(
                    "the value is missing. Fill it in, or remove the row.",
                    lines[missing.argmax()],
                    name,
                )
            self._blanks[name] += int(missing.sum())
        self._rows += len(lines)
        return table

    def finish(self) -> None:
        if not self._rows:
            raise NoRowsError(self._origin.name)
        for name, number in self._blanks.items():
            if number:
                self._origin.note(f"missing in {number:,} of {count(self._rows, 'row')}", name)


def read_batches(
    path: PathLike,
    columns: Schema,
    *,
    identifier: str | None = None,
    complete: Collection[str] = (),
    percentages: Collection[str] = (),
    form: Format | None = None,
    notes: list[str] | None = None,
) -> Iterator[Batch]:
    """Yield the rows of `path`, or of standard input for "-", in order and in bounded memory.

    A missing value in a column named in `complete` is refused, and so is a bare number above 1 in
    one named in `percentages`. When the stream ends, what the user should be told is
    appended to `notes`.
    """
    form = form or Format()
    wanted = [*columns, *([] if identifier is None else [identifier])]
    with open_grid(path, form, wanted) as grid:
        origin = grid.origin
        positions = locate(wanted, with_placeholders(grid.names), origin)
        numeric = [name for name in columns if columns[name] is None and name != identifier]
        origin.allow_numbers(map(positions.__getitem__, numeric), form)
        numbers = NumberReader(origin, form.decimal, percentages)
        converter = _Converter(columns, complete, numbers, origin)
        for block in grid.blocks(list(positions.values())):
            cells = dict(zip(positions, block.columns, strict=True))
            identifiers = None if identifier is None else as_text(cells[identifier])
            yield Batch(converter.convert(cells, block.lines), identifiers, block.lines, origin)
    converter.finish()
    if notes is not None:
        notes += origin.notes


def read_whole(
    path: PathLike,
    columns: Schema,
    untyped: Sequence[str],
    complete: Collection[str],
    percentages: Collection[str],
    form: Format,
) -> Batch:
    """All rows as one batch, with the further columns in `untyped`, whose values decide a type."""
    wanted = [*columns, *untyped]
    with open_grid(path, form, wanted) as grid:
        origin = grid.origin
        positions = locate(wanted, with_placeholders(grid.names), origin)
        stored, lines = load(grid, list(positions.values()))
    cells = dict(zip(positions, map(unpack, stored), strict=True))
    typed = dict(columns)
    texts: dict[str, Column] = {}
    for name in untyped:
        text = as_text(cells[name])
        if numeric_candidate(name, text, lines, origin):
            typed[name] = None
        else:
            texts[name] = learn_levels(name, *factorize(text), False, origin)
    converter = _Converter(typed, complete, NumberReader(origin, form.decimal, percentages), origin)
    table = converter.convert(cells, lines) | texts
    converter.finish()
    return Batch(table, None, lines, origin)
