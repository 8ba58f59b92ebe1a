"""Read a whole file for training, and describe what was understood."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ..columns import Column, TextColumn
from .coded import factorize
from .grid import Grid, load, open_grid, unpack
from .kinds import numeric_candidate, why_not_categories, why_not_numbers
from .levels import learn_levels, spell_numbers
from .names import locate, with_placeholders
from .numbers import Candidate, NumberReader, as_text, read_candidate
from .shared import (
    MAX_LEVELS,
    Cells,
    Format,
    Origin,
    PathLike,
    Table,
    count,
    is_missing,
    show,
    show_some,
)

NO_VALUES = "it has no values"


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
    percentages: list[str]  # the columns written with %, and never above 100%


def read_training(
    path: PathLike,
    *,
    target: str | None = None,
    keep: Collection[str] = (),
    text: Collection[str] = (),
    numeric: Collection[str] = (),
    drop: Collection[str] = (),
    form: Format | None = None,
) -> TrainingData:
    """Read `path`, or standard input for "-".

    Columns named in `target`, `keep`, `text` or `numeric` are never left out, and come back under
    the name given. The others in `drop` must exist, but their values are not looked at.
    """
    if both := sorted(set(text) & set(numeric)):
        raise ValueError(f"{show_some(both)} cannot be both text and numeric")
    form = form or Format()
    required = [*([] if target is None else [target]), *keep, *text, *numeric]
    with open_grid(path, form, [*required, *drop]) as grid:
        origin = grid.origin
        positions, unnamed = _name_columns(grid, [*required, *drop])
        left_out = {name: "ignored on request" for name in drop if name not in required}
        names = [name for name in positions if name not in left_out]
        origin.allow_numbers((positions[name] for name in names if name not in text), form)
        stored, lines = load(grid, [positions[name] for name in names])
    pieces = dict(zip(names, stored, strict=True))

    # Types first, for every column: the decimal mark of one may be proved by another.
    numbers = NumberReader(origin, form.decimal)
    candidates: dict[str, Candidate] = {}
    for name in names:
        if name in text:
            continue
        cells = unpack(pieces[name])
        if name in numeric or isinstance(cells, np.ndarray):
            candidates[name] = read_candidate(cells)
        elif name in unnamed:
            continue
        elif candidate := numeric_candidate(name, cells, lines, origin):
            candidates[name] = candidate
        if name in candidates:
            numbers.observe(name, candidates[name])

    table: Table = {}
    labels = None
    for name in names:
        cells, optional = unpack(pieces.pop(name)), name not in required
        column: Column | str
        if name in unnamed:
            if any(map(str.strip, as_text(cells))):
                left_out[name] = "it has no name"
            continue
        if name in candidates:
            values = numbers.finish(name, candidates.pop(name), cells, lines)
            column = (optional and why_not_numbers(name, values)) or values
        else:
            column = _categories(name, cells, optional, name in text, origin)
        if not isinstance(column, str) and is_missing(column).all():
            if not optional:
                raise origin.error("has no values. Fill it in, or use another.", column=name)
            column = NO_VALUES
        if isinstance(column, str):
            left_out[name] = column
            continue
        table[name] = column
        if name == target:
            labels = _labels(column, cells)

    summaries = {name: _summarize(column) for name, column in table.items()}
    description = Description(origin.name, len(lines), summaries, left_out, origin.notes)
    percentages = [
        name
        for name, column in table.items()
        if numbers.symbols.get(name) == "%" and np.nanmax(np.abs(np.asarray(column))) <= 1
    ]
    return TrainingData(table, description, labels, percentages)


def _name_columns(grid: Grid, asked: Sequence[str]) -> tuple[dict[str, int], set[str]]:
    """Each column's position, under the caller's spelling of its name; and the made-up names."""
    names = with_placeholders(grid.names)
    for name, position in locate(asked, names, grid.origin).items():
        if names[position] != name:
            grid.origin.note(f"took column {show(names[position])} for {show(name)}")
            names[position] = name
    unnamed = {name for name, own in zip(names, grid.names, strict=True) if not own}
    return locate(names, names, grid.origin), unnamed - set(asked)


def _categories(
    name: str, cells: Cells, optional: bool, literal: bool, origin: Origin
) -> TextColumn | str:
    """The column as levels, or the reason to leave it out."""
    codes, distinct = factorize(as_text(cells))
    if optional and (reason := why_not_categories(distinct, np.bincount(codes).tolist())):
        return reason
    if len(distinct) > MAX_LEVELS:
        raise origin.error(
            f"has {len(distinct):,} different values, and the limit is {MAX_LEVELS:,}. "
            "Merge them into fewer groups.",
            column=name,
        )
    return learn_levels(name, codes, distinct, literal, origin)


def _labels(column: Column, cells: Cells) -> TextColumn | None:
    if isinstance(column, TextColumn):
        return column
    return spell_numbers(column, cells) if len(np.unique(column)) <= MAX_LEVELS else None


def _summarize(column: Column) -> ColumnSummary:
    missing = int(is_missing(column).sum())
    if isinstance(column, TextColumn):
        return ColumnSummary("text", missing, len(column.levels))
    return ColumnSummary("numeric", missing, None)
