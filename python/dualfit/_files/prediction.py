"""Stream a file in batches, in the shape that a fitted model expects."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from .grid import open_grid
from .levels import KnownLevels
from .model import Format, Lines, PathLike, Table, count, is_missing
from .names import locate, with_placeholders
from .numbers import NumberReader, as_text, read_candidate


@dataclass(frozen=True)
class Batch:
    table: Table  # in the model's order; unseen levels follow the known ones
    identifiers: Sequence[str] | None
    lines: Lines  # where each row is in the file


def read_batches(
    path: PathLike,
    columns: Mapping[str, Sequence[str] | None],
    *,
    identifier: str | None = None,
    complete: Collection[str] = (),
    form: Format | None = None,
    notes: list[str] | None = None,
) -> Iterator[Batch]:
    """Yield the rows of `path`, or of standard input for "-", in order and in bounded memory.

    `columns` gives the known levels of each text column, and None for a numeric one. A missing
    value in a column named in `complete` is refused. When the stream ends, what the user should
    be told is appended to `notes`.
    """
    form = form or Format()
    wanted = [*columns, *([] if identifier is None else [identifier])]
    with open_grid(path, form, wanted) as grid:
        origin = grid.origin
        positions = locate(wanted, with_placeholders(grid.names), origin)
        numbers = NumberReader(origin, form.decimal)
        known = {
            name: KnownLevels(name, levels, origin)
            for name, levels in columns.items()
            if levels is not None
        }
        blanks = dict.fromkeys(columns, 0)
        rows = 0
        for block in grid.blocks(list(positions.values())):
            cells = dict(zip(positions, block.columns, strict=True))
            candidates = {
                name: read_candidate(cells[name]) for name in columns if name not in known
            }
            for name, candidate in candidates.items():
                numbers.observe(name, candidate)
            table: Table = {}
            for name in columns:
                column = table[name] = (
                    known[name].encode(cells[name], block.lines)
                    if name in known
                    else numbers.finish(name, candidates[name], cells[name], block.lines)
                )
                missing = is_missing(column)
                if name in complete and missing.any():
                    raise origin.error(
                        "the value is missing. Fill it in, or remove the row.",
                        block.lines[missing.argmax()],
                        name,
                    )
                blanks[name] += int(missing.sum())
            rows += len(block.lines)
            identifiers = None if identifier is None else as_text(cells[identifier])
            yield Batch(table, identifiers, block.lines)
    if not rows:
        raise origin.error("has a header but no rows. Export the table again.")
    for name, number in blanks.items():
        if number:
            origin.note(f"missing in {number:,} of {count(rows, 'row')}", name)
    if notes is not None:
        notes += origin.notes
