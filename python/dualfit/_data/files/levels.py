"""Turn text cells into levels, so that one group never becomes two by its spelling."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..columns import TextColumn
from .coded import factorize
from .numbers import as_text, read_candidate
from .shared import Cells, Lines, Origin, count, show, show_some
from .text import MISSING, fold, tidy


def learn_levels(
    name: str, codes: NDArray[np.int32], distinct: list[str], literal: bool, origin: Origin
) -> TextColumn:
    """Sorted levels, each in its commonest spelling. If `literal`, only a blank is missing."""
    keys = list(map(fold, distinct))
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, key, rows in zip(distinct, keys, np.bincount(codes).tolist(), strict=True):
        spellings[key][tidy(text)] += rows
    spellings.pop("", None)
    if not literal and (words := sorted(MISSING & spellings.keys())):
        seen = [text for word in words for text in spellings.pop(word)]
        origin.note(f"read {show_some(seen)} as missing; --text makes it a level", name)
    chosen = {key: seen.most_common(1)[0][0] for key, seen in spellings.items()}
    if merged := [text for key, seen in spellings.items() for text in seen if text != chosen[key]]:
        more = f", and merged {count(len(merged) - 1, 'other spelling')}" if merged[1:] else ""
        origin.note(f"read {show(merged[0])} as {show(chosen[fold(merged[0])])}{more}", name)
    order = {key: code for code, key in enumerate(sorted(chosen, key=chosen.__getitem__))}
    recode = np.array([order.get(key, -1) for key in keys], np.int32)
    return TextColumn(recode[codes], sorted(chosen.values()), categorical=True)


def spell_numbers(values: NDArray[np.floating[Any]], cells: Cells) -> TextColumn:
    """Numbers as levels in numeric order, each spelled as it first appears."""
    distinct, first, codes = np.unique(values, return_index=True, return_inverse=True)
    texts = as_text(cells)
    levels = [tidy(texts[row]) for row in first[~np.isnan(distinct)].tolist()]
    return TextColumn(np.where(np.isnan(values), -1, codes).astype(np.int32), levels)


def _value(text: str) -> float | None:
    """The number that a label stands for, where that is beyond doubt and exact."""
    column = read_candidate([text])
    point, comma = (float(column.values[mark][0]) for mark in ".,")
    value = comma if math.isnan(point) else point
    return value if abs(value) < 2**53 and (value == comma or math.isnan(comma)) else None


class KnownLevels:
    """Maps cells to a model's levels. Unseen values become further levels of their batch."""

    def __init__(self, name: str, levels: Sequence[str], origin: Origin) -> None:
        self._name, self._levels, self._origin = name, list(levels), origin
        self._exact = {level: code for code, level in enumerate(levels)}
        self._loose: defaultdict[str | float, list[int]] = defaultdict(list)
        for code, level in enumerate(levels):
            self._loose[fold(level)].append(code)
            if (value := _value(level)) is not None:  # spreadsheets turn 01 and 1.0 into 1
                self._loose[value].append(code)
        self._numeric = any(isinstance(key, float) for key in self._loose)
        self._told: set[str] = set()

    def _tell_once(self, topic: str, text: str) -> None:
        if topic not in self._told:
            self._told.add(topic)
            self._origin.note(text, self._name)

    def similar(self, text: str) -> list[int]:
        if found := self._loose.get(fold(text)):
            return found
        value = _value(text) if self._numeric else None
        return [] if value is None else self._loose.get(value, [])

    def encode(self, cells: Cells, lines: Lines) -> TextColumn:
        codes, distinct = factorize(as_text(cells))
        recode = np.array([self._exact.get(text, -1) for text in distinct], np.int32)
        unseen: dict[str, int] = {}
        levels = list(self._levels)
        for index in np.flatnonzero(recode < 0).tolist():
            text = distinct[index]
            similar = self.similar(text)
            if len(similar) > 1:
                raise self._origin.error(
                    f"{show(text)} could be any of {show_some([levels[i] for i in similar])}. "
                    "Spell it as one of them.",
                    lines[(codes == index).argmax()],
                    self._name,
                )
            if similar:
                recode[index] = similar[0]
                if tidy(text) != (level := levels[similar[0]]):
                    self._tell_once("spelling", f"read {show(text)} as {show(level)}")
            elif (key := fold(text)) not in MISSING:
                if not unseen:
                    place = f"{self._origin.unit} {lines[(codes == index).argmax()]}"
                    self._tell_once(
                        "unseen", f"has values not seen in training, first {show(text)} on {place}"
                    )
                if key not in unseen:
                    unseen[key] = len(levels)
                    levels.append(tidy(text))
                recode[index] = unseen[key]
        return TextColumn(recode[codes], levels, categorical=True)
