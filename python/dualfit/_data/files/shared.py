"""What readers and writers share: plain types, limits, and how a message points into a file."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..columns import Column, TextColumn

MAX_COLUMNS = 10_000
MAX_LEVELS = 10_000
BLOCK_CELLS = 32_000  # read at a time: few enough to stay in cache, and it bounds memory

PathLike: TypeAlias = str | os.PathLike[str]
Floats: TypeAlias = NDArray[np.float64]
Lines: TypeAlias = NDArray[np.int64]
Row: TypeAlias = list[str]
Cells: TypeAlias = Sequence[str] | Floats  # a column as stored; text never holds NUL
Table: TypeAlias = dict[str, Column]


def is_missing(column: Column) -> NDArray[np.bool_]:
    return column.codes < 0 if isinstance(column, TextColumn) else np.isnan(column)


def take_rows(table: Table, rows: NDArray[np.bool_] | NDArray[np.int64]) -> Table:
    return {
        name: column._replace(codes=column.codes[rows])
        if isinstance(column, TextColumn)
        else column[rows]
        for name, column in table.items()
    }


class FileError(ValueError):
    """A file cannot be read or written. The message says where, why and what to do."""


class NoRowsError(FileError):
    def __init__(self, source: str) -> None:
        self.source = source

    def __str__(self) -> str:
        return f"{self.source}: has a header but no rows. Export the table again."


@dataclass(frozen=True)
class Format:
    """What the user may state about a file. `None` leaves it to be detected."""

    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ',', got {self.decimal!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"--encoding must name an encoding, such as cp1251, got {self.encoding!r}"
            ) from None


@dataclass
class Origin:
    """The file being read: how to point into it, and what has been learnt about it."""

    name: str
    unit: str = "line"  # or "row"
    separator: str | None = None  # of a text file
    numeric: set[int] = field(default_factory=set)  # positions whose spelling nobody needs
    notes: list[str] = field(default_factory=list)

    def error(self, problem: str, line: int | None = None, column: str | None = None) -> FileError:
        place = self.name
        if line is not None:
            place += f", {self.unit} {line}"
        if column is not None:
            place += f", column {show(column)}"
        return FileError(f"{place}: {problem}")

    def note(self, text: str, column: str | None = None) -> None:
        text = text if column is None else f"column {show(column)}: {text}"
        if text not in self.notes:
            self.notes.append(text)

    def allow_numbers(self, positions: Iterable[int], form: Format) -> None:
        if form.decimal != ",":
            self.numeric.update(positions)

    def check_width(self, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise self.error(
                f"has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Save only the columns that the model needs."
            )


class Rows(NamedTuple):
    rows: list[Row]
    lines: Lines  # where each row starts


class Stretch(NamedTuple):
    """Rows that a reader has already cut into columns."""

    columns: list[Cells]
    lines: Lines
    source: list[str]  # one line for each row


class Block(NamedTuple):
    columns: list[Cells]
    lines: Lines


def show(text: str) -> str:
    """Quote a user's text for a message: short, on one line, and with no terminal codes."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def show_some(texts: Sequence[str], most: int = 5) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(show, texts[:most])) + more


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
