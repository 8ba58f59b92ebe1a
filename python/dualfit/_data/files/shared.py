"""What readers and writers share: plain types, limits, and how a message points into a file."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..columns import Column, TextColumn

MAX_COLUMNS = 10_000

PathLike: TypeAlias = str | os.PathLike[str]
Lines: TypeAlias = NDArray[np.int64]
Row: TypeAlias = tuple[int, list[str]]  # the line on which it starts, and its cells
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
    skip: frozenset[int] = frozenset()  # lines
    empty_rows: str | None = "skip"  # or "keep": rows of bare separators
    root: str | None = None  # the folder below which paths name partitions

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

    def check_width(self, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise self.error(
                f"has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Save only the columns that the model needs."
            )


class Block(NamedTuple):
    columns: list[Any]  # text, as lists or Spans; or Arrow arrays of numbers
    lines: Lines


class Source(Protocol):
    """An open file's table."""

    names: list[str]
    declared: dict[int, str]  # what the file says of a column's type, by position

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]: ...


def show(text: str) -> str:
    """Quote a user's text for a message: short, on one line, and with no terminal codes."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def show_some(texts: Sequence[str], most: int = 5) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(show, texts[:most])) + more


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
