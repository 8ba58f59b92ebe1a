"""Open any supported file as named columns that are read in blocks."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Protocol

import numpy as np

from . import delimited, excel
from .coded import Coded, concatenate
from .decoding import read_lines
from .layout import RowGrid
from .numbers import as_text, with_point
from .parquet import ParquetGrid
from .shared import (
    Block,
    Cells,
    Floats,
    Format,
    Lines,
    NoRowsError,
    Origin,
    PathLike,
    Rows,
    Stretch,
)
from .source import open_bytes, seekable

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_Piece = str | Coded | Floats  # one block of a column; joined text takes a tenth of the memory


class Grid(Protocol):
    origin: Origin
    names: list[str]

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]: ...


@contextmanager
def open_grid(path: PathLike, form: Format, wanted: Sequence[str]) -> Iterator[Grid]:
    """The names in `wanted` help to find the sheet and the header."""
    origin = Origin("standard input" if os.fspath(path) == "-" else os.fspath(path))
    try:
        with ExitStack() as stack:
            stream, head = open_bytes(path, stack)
            if head.startswith(b"PAR1\x15"):  # the fifth byte tells it from a column named PAR1
                origin.unit = "row"
                yield ParquetGrid(seekable(stream, stack), origin)
                return
            rows: Iterator[Rows | Stretch]
            if head.startswith(_WORKBOOKS):
                origin.unit = "row"
                rows = excel.read_rows(seekable(stream, stack), form.sheet, wanted, origin)
            elif head.lstrip().startswith((b"{", b"[{", b"[\n", b"<?xml", b"<!", b"<html")):
                raise origin.error("holds JSON or markup. Save it as CSV, TSV, xlsx or Parquet.")
            else:
                rows = delimited.read_rows(read_lines(stream, head, form.encoding, origin), origin)
            yield RowGrid(rows, wanted, origin)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or f"{error}. Copy or export it again"
        raise origin.error(f"cannot be read: {reason}.") from None


def load(grid: Grid, positions: Sequence[int]) -> tuple[list[list[_Piece]], Lines]:
    columns: list[list[_Piece]] = [[] for _ in positions]
    lines = []
    for block in grid.blocks(positions):
        lines.append(block.lines)
        for pieces, cells in zip(columns, block.columns, strict=True):
            pieces.append(cells if isinstance(cells, np.ndarray | Coded) else "\0".join(cells))
    if not lines:
        raise NoRowsError(grid.origin.name)
    return columns, np.concatenate(lines)


def unpack(pieces: list[_Piece]) -> Cells:
    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.concatenate(pieces)
    if any(isinstance(piece, np.ndarray) for piece in pieces):
        cut = (piece.split("\0") if isinstance(piece, str) else piece for piece in pieces)
        numbers = [cells if isinstance(cells, np.ndarray) else with_point(cells) for cells in cut]
        if all(part is not None for part in numbers):
            return np.concatenate([part for part in numbers if part is not None])
    if 3 * sum(isinstance(piece, Coded) for piece in pieces) >= len(pieces):
        return concatenate([p.split("\0") if isinstance(p, str) else as_text(p) for p in pieces])
    texts = (piece if isinstance(piece, str) else "\0".join(as_text(piece)) for piece in pieces)
    return "\0".join(texts).split("\0")
