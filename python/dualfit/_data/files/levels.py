"""Read columns as levels, so that a spelling neither splits a group nor joins two."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ..._core import fold, match_levels, means_missing
from ..columns import TextColumn
from .shared import Origin, count, show, show_some
from .stored import Stored

MAX_LEVELS = 10_000  # that are too common to be pooled
MANY_LEVELS, FEW_ROWS = 50, 10  # where the core pools by default
_UNSEEN = -1  # as the core counts; what is lower is ambiguous


def tidy(text: str) -> str:
    """Without padding, and with one form for each accent."""
    plain = unicodedata.normalize("NFC", " ".join(text.strip("\0").split()))
    return plain if plain == text or fold(plain) == fold(text) else text


def _is_slip(rows: int, usual: int) -> bool:
    return rows == 1 < usual or rows <= usual / (4 if rows < FEW_ROWS else 20)


def _is_a_code(groups: Mapping[str, list[str]]) -> bool:
    """Whether NA is a place: the file writes missing values otherwise, or the rest are codes."""
    others = [texts[0].strip() for key, texts in groups.items() if not means_missing(key)]
    return "" in groups or all(text.isupper() and 2 <= len(text) <= 5 for text in others)


def choose_levels(name: str, counts: Mapping[str, int], rule: str, origin: Origin) -> list[str]:
    """The levels of a column that has each spelling so often.

    The `rule` is "exact" to keep all apart, "fold" to join them, or else "usual", or "target".
    """
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for text in sorted(counts, key=lambda text: -counts[text]):
        groups[fold(text)].append(text)
    kept = {"na"} if "na" in groups and rule != "target" and _is_a_code(groups) else set()
    groups.pop("", None)
    if rule != "exact" and (words := [k for k in groups if means_missing(k) and k not in kept]):
        seen = [text for word in words for text in groups.pop(word)]
        origin.note(f"read {show_some(seen)} as missing; --text makes it a level", name)
    many, levels, merged = len(groups) > MANY_LEVELS, [], []
    for usual, *others in groups.values():
        common = [text for text in others if not _is_slip(counts[text], counts[usual])]
        if others and (rule == "exact" or (common and many and counts[usual] < FEW_ROWS)):
            levels += [usual, *others]
            continue
        if common and rule != "fold":
            raise origin.error(
                f"{show_some([usual, *common])} differ only in how they are typed, and none is "
                "plainly the usual one. Keep them apart with --text, or join them with "
                "--fold-case.",
                column=name,
            )
        levels.append(tidy(usual))
        merged += [(text, levels[-1]) for text in others if tidy(text) != levels[-1]]
    if merged:  # the model keeps its notes, so they name no level that may be pooled
        told = f"read {show(merged[0][0])} as {show(merged[0][1])}"
        spellings = f"merged {count(len(merged), 'spelling')}"
        origin.note(
            spellings if many else f"{told}, and {spellings} in all" if merged[1:] else told, name
        )
    if (number := sum(counts[texts[0]] >= FEW_ROWS for texts in groups.values())) > MAX_LEVELS:
        raise origin.error(
            f"has {number:,} common values, and the limit is {MAX_LEVELS:,}. "
            "Merge them into fewer groups, or leave it out with --ignore.",
            column=name,
        )
    return sorted(levels)


def as_levels(column: Stored, known: Sequence[str]) -> TextColumn:
    """Each cell as one of the known levels, as the core matches them, or as one that follows."""
    codes, texts, _ = column.levels
    found = np.array(match_levels(known, texts), np.int32)
    if (found < _UNSEEN).any():
        row = int((found[codes] < _UNSEEN).argmax())
        alike = [level for level in known if fold(level) == fold(column.at(row))] or known
        raise column.refuse(row, f"could be any of {show_some(alike)}. Spell it as one of them.")
    strangers, levels, places = (
        np.flatnonzero(found == _UNSEEN).tolist(),
        list(known),
        dict[str, int](),
    )
    found[found == len(known)] = -1
    for index in strangers:
        found[index] = places.setdefault(fold(texts[index]), len(levels))
        levels += [tidy(texts[index])] * (int(found[index]) == len(levels))
    return TextColumn(found.take(codes), levels, categorical=True)


def verbatim(column: Stored) -> TextColumn:
    """For identifiers: each spelling is a level, and only an empty cell is missing."""
    codes, texts, _ = column.levels
    if "" not in texts:
        return column.levels
    return TextColumn(np.where(codes == texts.index(""), np.int32(-1), codes), texts, True)
