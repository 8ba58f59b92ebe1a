"""A column as its file has it, before it is read as numbers or as levels."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..columns import TextColumn, factorize, level_text
from .shared import FileError, Lines, Origin, show


class Kind(IntEnum):
    """What a cell's text says by itself: Written::Kind, in the core."""

    MISSING, WORD, FLAG, WHOLE, CODE, POINT, COMMA, DOUBTFUL = range(8)


def kinds_of(texts: Sequence[str]) -> list[int]:
    cells = _core.FileColumn()
    cells.add_texts(texts)
    return list(cells.kinds().tolist())


class Spans(NamedTuple):
    """Cells of text, by where they lie in some bytes."""

    data: NDArray[np.uint8]
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    gap: int = 0  # from each start to its cell

    @classmethod
    def of(cls, texts: Any) -> Self:
        """From the buffers of an Arrow array, since its own conversions load pandas."""
        _, offsets, data = texts.buffers()
        bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
        return cls(np.frombuffer(data or b" ", np.uint8), bounds[:-1], bounds[1:])

    def may_be_blank(self) -> NDArray[np.bool_]:
        starts = self.starts + self.gap
        first, last = (self.data.take(at, mode="clip") for at in (starts, self.ends - 1))
        return np.asarray((starts == self.ends) | (np.maximum(first, last) <= ord(" ")))


class Stored:
    """Its `cells` are text. Numbers that the file has typed as such are in `typed` instead."""

    lines: Lines

    def __init__(self, name: str, declared: str | None, origin: Origin) -> None:
        self.name, self.declared, self.origin = name, declared, origin
        self.cells = _core.FileColumn()
        self.typed: list[Any] = []

    def add(self, piece: Any) -> None:
        if isinstance(piece, list):
            self.cells.add_texts(piece)
        elif isinstance(piece, Spans):
            self.cells.add_spans(*piece)
        else:
            self.typed.append(piece)

    def array(self) -> Any:
        import pyarrow  # which takes longer to load than a small CSV file does

        return pyarrow.chunked_array(self.typed)

    def cut(self, rows: int) -> None:
        self.cells.cut(rows)
        self.lines = self.lines[:rows]
        self.typed = self.array()[:rows].chunks if self.typed else []
        for cached in ("survey", "_distinct"):
            self.__dict__.pop(cached, None)

    def at(self, row: int) -> str:
        if not self.typed:
            return self.cells.at(row)
        value = self.array()[row].as_py()
        return "" if value is None else level_text(value)

    @cached_property
    def survey(self) -> _core.Survey:
        return self.cells.survey()

    @cached_property
    def _distinct(self) -> tuple[NDArray[np.int32], list[str], list[int]]:
        if not self.typed:
            return self.cells.distinct()
        codes, values = factorize(self.array())
        texts = [*map(level_text, values), *[""] * bool((codes < 0).any())]
        codes %= len(texts)
        return codes, texts, np.bincount(codes).tolist()

    @property
    def levels(self) -> TextColumn:
        """Every spelling as a level of its own, the empty one too, in order of appearance."""
        return TextColumn(*self._distinct[:2], categorical=True)

    def counts(self) -> dict[str, int]:
        return dict(zip(*self._distinct[1:], strict=True))

    def first(self, *kinds: Kind) -> int:
        return int(np.isin(self.cells.kinds(), kinds).argmax())

    def refuse(self, row: int, problem: str) -> FileError:
        """`problem` is the rest of a sentence that starts with the cell's text."""
        text, line = self.at(row), self.lines[row]
        if row in (0, len(self.lines) - 1) and kinds_of([text]) == [Kind.WORD]:
            problem += f" If the row is not data, leave it out with --skip {line}."
        return self.origin.error(f"{show(text)} {problem}", line, self.name)
