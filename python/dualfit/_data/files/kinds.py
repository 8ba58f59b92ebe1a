"""Judge from its values whether a column is numbers, categories, or of no use to a model."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from .coded import values_in
from .numbers import Candidate, is_blank_number, is_number, read_candidate
from .shared import Floats, Lines, Origin, show

MANY_LEVELS = 1_000  # a text column with more is left out, unless it is asked for
_NEARLY_ALL = 0.9
_FEW = 10  # values: too few to show a pattern, and few enough to be categories
_PROBE = 1_000

_MONTH = r"(jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[-+]\d\d:?(\d\d)?)?"
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){1,2}|(19|20)\d\d-(0\d|1[012])"
    rf"|\d\d?\.?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([t ,]+{_TIME})?|{_TIME}",
    re.IGNORECASE,
)
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|no|nr|number)\.?$|^id[\W_])|[a-z]I[dD]$"
    r"|^Unnamed: 0$|^__index_level_"  # what pandas calls a saved index
)
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|datum|dob)($|[\W_]))|[a-z]Date$")
_SERIALS = (10_000, 60_000)  # the years 1927 to 2064, as spreadsheets count days
_DATES = "dates or times: derive a number, such as an age, to use them"
_ZERO_PADDED = re.compile(r"\0 *0\d+ *\0")
_WITH_UNIT = re.compile(r"\s*([-+]?\d[\d.,]*)\s*([^\d\s.,]\D{0,11}?)\s*")


def numeric_candidate(
    name: str, cells: Sequence[str], lines: Lines, origin: Origin
) -> Candidate | None:
    """The column as numbers, or None if it is text. Numbers with stray words are refused."""
    probe = cells[:: max(1, len(cells) // _PROBE)]
    sample = read_candidate(probe)
    if sample.words.mean() > _NEARLY_ALL:
        _refuse_units(name, probe, origin)
        return None
    column = sample if len(probe) == len(cells) else read_candidate(cells)
    words = column.words
    if not words.any():
        if padded := _ZERO_PADDED.search("\0".join(["", *values_in(cells), ""])):
            code = show(padded[0].strip("\0 "))
            origin.note(f"read as text, because {code} is a code; if not, use --numeric", name)
            return None
        return column
    numbers = ~words & ~column.missing
    n_numbers, n_words = int(numbers.sum()), int(words.sum())
    if (
        n_numbers >= _NEARLY_ALL * (n_numbers + n_words)
        or n_numbers > n_words == 1
        or len(set(compress(cells, numbers))) > _FEW * len(set(compress(cells, words)))
    ):
        row = int(words.argmax())
        raise origin.error(
            f"{show(cells[row])} is not a number, unlike {n_numbers:,} other values. Correct it or "
            "leave the cell empty; or read the column with --text, or leave it out with --ignore.",
            lines[row],
            name,
        )
    _refuse_units(name, probe, origin)
    return None


def _refuse_units(name: str, cells: Sequence[str], origin: Origin) -> None:
    """'72 kg' is no category; but the model could not tell a later file's '160 lb' from it."""
    values = [text for text in dict.fromkeys(cells) if not is_blank_number(text)]
    found = [match for match in map(_WITH_UNIT.fullmatch, values) if match and is_number(match[1])]
    for unit, times in Counter(match[2] for match in found).most_common(1):
        if times > _FEW and times >= _NEARLY_ALL * len(values):
            raise origin.error(
                f"values such as {show(found[0][0])} are numbers with a unit. Remove {show(unit)} "
                "from the cells; or read the column with --text, or leave it out with --ignore.",
                column=name,
            )


def why_not_numbers(name: str, values: Floats) -> str | None:
    """The reason to leave a numeric column out, if there is one."""
    present = values[~np.isnan(values)]
    in_range = (_SERIALS[0] <= present) & (present <= _SERIALS[1])
    if _DATE_NAME.search(name) and len(present) and in_range.all():
        return _DATES
    if len(present) <= _FEW or (present != np.floor(present)).any():
        return None
    if (np.diff(present) == 1).all():
        return "an identifier: it counts the rows"
    if _ID_NAME.search(name) and len(np.unique(present)) >= _NEARLY_ALL * len(present):
        return "an identifier: a different number in nearly every row"
    return None


def why_not_categories(distinct: list[str], rows: Sequence[int]) -> str | None:
    """The reason to leave a text column out, given its values and how many rows have each."""
    sample = [text.strip() for text in distinct[:_PROBE] if not is_blank_number(text)]
    if sample and sum(map(bool, map(_DATE.fullmatch, sample))) >= _NEARLY_ALL * len(sample):
        return _DATES
    blank = sum(n for text, n in zip(distinct[:_PROBE], rows, strict=False) if not text.strip())
    if len(distinct) > min(MANY_LEVELS, max(_FEW, (sum(rows) - blank) / 2)):
        wordy = sum(len(text.split()) for text in sample) > 3 * len(sample)
        kind = "free text" if wordy else "an identifier, or too many categories"
        return f"{kind}: {len(distinct):,} different values"
    return None
