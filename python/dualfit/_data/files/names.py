"""Match the column names that the caller wants with those that a file has."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ..._core import fold
from .shared import MAX_COLUMNS, Origin, show, show_some

_UNIT = re.compile(
    "mrn|(account|applicant|borrower|client|customer|employee|household|member|patient|person"
    "|policy|student|subject|user)(key|name|nbr|no|nr|num|number)?"
)


@lru_cache(maxsize=4 * MAX_COLUMNS)
def _key(name: str) -> str:
    """'Hours per week' is 'hours_per_week'; but 'x1_1' is not 'x11'."""
    return re.sub(r"(?<!\d)[ _-]+|[ _-]+(?!\d)", "", fold(name))


def with_placeholders(names: Sequence[str]) -> list[str]:
    return [name or f"(column {position + 1})" for position, name in enumerate(names)]


def matches(row: Iterable[str], wanted: Iterable[str]) -> int:
    return len(set(map(_key, row)) & set(map(_key, wanted)))


def nearest(name: str, choices: Sequence[str]) -> str | None:
    by_key = {_key(choice): choice for choice in choices}
    close = difflib.get_close_matches(_key(name), by_key, n=1)
    return f"Did you mean {show(by_key[close[0]])}?" if close else None


def suggestion(name: str, choices: Sequence[str]) -> str:
    parts = name.split(",")
    if len(parts) > 1 and matches(choices, parts) == len(parts):
        return "Put spaces between the names of several columns, not commas."
    check = f", or check the name against {show_some(choices, 12)}" if choices else ""
    return nearest(name, choices) or f"Add it{check}."


def find_all(wanted: Iterable[str], names: Sequence[str], origin: Origin) -> dict[str, list[int]]:
    """The positions that have each wanted name. Exact spellings are served first."""
    asked = dict.fromkeys(wanted)
    exact: defaultdict[str, list[int]] = defaultdict(list)
    loose: defaultdict[str, list[int]] = defaultdict(list)
    for position, name in enumerate(with_placeholders(names)):
        (exact[name] if name in asked else loose[_key(name)]).append(position)
    found = {name: exact.get(name) or loose.pop(_key(name), []) for name in asked}
    if absent := [name for name in asked if not found[name]]:
        spare = [names[position] for group in loose.values() for position in group]
        also = f" Also missing: {show_some(absent[1:])}." if absent[1:] else ""
        raise origin.error(f"has no column {show(absent[0])}. {suggestion(absent[0], spare)}{also}")
    return found


def locate(wanted: Iterable[str], names: Sequence[str], origin: Origin) -> dict[str, int]:
    """The one position of each wanted name."""
    found = find_all(wanted, names, origin)
    for name, positions in found.items():
        if len(positions) > 1:
            raise origin.error(
                f"columns {positions[0] + 1} and {positions[1] + 1} are both named {show(name)}. "
                "Rename one, or leave both out with --ignore."
            )
    return {name: positions[0] for name, positions in found.items()}


def names_a_unit(name: str) -> bool:
    """As customer_id, patient_nbr and MRN do."""
    return ends_in_id(name) or bool(_UNIT.fullmatch(_key(name)))


def ends_in_id(name: str) -> bool:
    """As customer_id and CustomerID do, but not paid. pandas calls a saved index Unnamed: 0."""
    return bool(re.search(r"(^|[\W_])(?i:id)$|[a-z]I[dD]$|^Unnamed: 0$", name))
