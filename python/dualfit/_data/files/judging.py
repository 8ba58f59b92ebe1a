"""What a file's values show: which columns are numbers or of no use, and which rows are no data."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from ..._base.arrays import Floats
from ..._core import NumberForm
from .names import ends_in_id, names_a_unit
from .numbers import typed_numbers
from .shared import show
from .stored import Kind, Stored, kinds_of

NO_VALUES = "it has no values"
_DATES = "dates or times: derive a number, such as an age, to use them"
_LEFT_OUT_BY_TYPE = {
    "dates": _DATES,
    "index": "the table's index",
    "other": "lists or bytes",
    "unnamed": "it has no name",
}
_NEARLY_ALL = 0.9
_FEW = 10  # values: too few to show a pattern, and few enough to be categories
_PROBE = 1_000  # different values, which are enough to show one
_ROWS_COUNTED = 100
_MOST_TOTALS, _LEAST_SUMMED = 3, 5
_LEAST_TELLING = 20  # a smaller sum may be matched by chance

_MONTH = r"(jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[-+]\d\d:?(\d\d)?)?"
_DATE = re.compile(
    r"(\d{4}([-/.])[0-3]?\d\2[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\3(\d\d){1,2}|(19|20)\d\d-(0\d|1[012])"
    rf"|\d\d?\.?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([t ,]+{_TIME})?|{_TIME}",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(r"\s*[-+]?\d[\d.,]*\s*([^\d\s.,]\D{0,11}?)\s*")
_TOTAL = re.compile(
    r"\s*(grand )?(totals?|totale|totaal|sum|summe|gesamt|(?P<mean>average|mean)):?\s*", re.I
)
_OTHERWISE = "or read the column with --text, or leave it out with --ignore."


def _values(column: Stored) -> list[str]:
    """The first different ones."""
    texts = column.levels.levels[:_PROBE]
    return [text for text, kind in zip(texts, kinds_of(texts), strict=True) if kind != Kind.MISSING]


def is_numeric(column: Stored) -> bool:
    """Numbers with a stray word among them are refused."""
    if column.typed or column.declared in ("category", "dates", "other"):
        return bool(column.typed) and column.declared != "category"
    rows = column.survey.rows
    words, numbers = rows[Kind.WORD] + rows[Kind.FLAG], sum(rows[Kind.WHOLE :])
    if not words:
        if column.declared == "text" and not column.survey.symbol and not any(rows[Kind.POINT :]):
            return False  # whole numbers that were stored as text are codes
        if rows[Kind.CODE] and not any(rows[Kind.POINT :]):
            column.origin.note(
                "read as codes, for their leading zeros or their length; if not, use --numeric",
                column.name,
            )
            return False
        return True
    kinds = Counter(kind >= Kind.WHOLE for kind in kinds_of(_values(column)))
    if (
        numbers >= _NEARLY_ALL * (numbers + words)
        or numbers > words == 1
        or kinds[True] > _FEW * max(kinds[False], 1)
    ):
        raise column.refuse(
            column.first(Kind.WORD, Kind.FLAG),
            f"is not a number, unlike {numbers:,} other values. Correct it or leave the cell "
            f"empty; {_OTHERWISE}",
        )
    # '72 kg' is no category; but the model could not tell a later file's '160 lb' from it.
    found = [match for match in map(_WITH_UNIT.fullmatch, _values(column)) if match]
    for unit, times in Counter(match[1] for match in found).most_common(1):
        if times > _FEW and times >= _NEARLY_ALL * kinds.total():
            problem = f"is a number with a unit. Remove {show(unit)} from the cells; {_OTHERWISE}"
            raise column.refuse(column.first(Kind.WORD), problem)
    return False


def why_not_numbers(name: str, values: Floats) -> str | None:
    """The reason to leave a numeric column out, if there is one."""
    if (
        len(values) >= _ROWS_COUNTED
        and values[-1] - values[0] == len(values) - 1
        and values[0] % 1 == 0
        and (np.diff(values) == 1).all()
    ):
        return "an identifier: it counts the rows"
    if ends_in_id(name) and not (values % 1 > 0).any():
        present = values[~np.isnan(values)]
        if len(np.unique(present)) == len(present) > 1:
            return "an identifier: a different number in every row"
    return None


def why_not_levels(column: Stored) -> str | None:
    """The reason to leave a text column out, if there is one."""
    sample, distinct = _values(column), len(column.levels.levels)
    if (
        sample
        and column.declared != "category"
        and all(_DATE.fullmatch(text.strip()) for text in sample)
    ):
        return _DATES
    if distinct > _FEW and distinct >= _NEARLY_ALL * (
        len(column.lines) - column.survey.rows[Kind.MISSING]
    ):
        wordy = sum(len(text.split()) for text in sample) > 3 * len(sample)
        return f"{'free text' if wordy else 'an identifier'}: {distinct:,} different values"
    return None


def why_not_declared(column: Stored) -> str | None:
    return _LEFT_OUT_BY_TYPE.get(column.declared or "")


def repeating_identifiers(columns: Collection[Stored]) -> list[str]:
    """Those named like customer_id, with many values, of which some have several rows."""

    def repeats(column: Stored) -> bool:
        rows = [n for text, n in column.counts().items() if text.strip()]
        return len(rows) > 2 * _FEW and max(rows) > 1

    return [column.name for column in columns if names_a_unit(column.name) and repeats(column)]


def refuse_second_header(columns: Collection[Stored], target: str | None = None) -> None:
    """A first row with no number, and only words that its columns of few levels never repeat."""
    odd = []
    for column in columns:
        if (kind := kinds_of([column.at(0)])[0]) == Kind.MISSING:
            continue
        codes, texts, _ = column.levels if kind == Kind.WORD else (None, [], None)
        if codes is None or np.count_nonzero(codes == 0) > 1:
            return
        odd += [column] * (3 <= len(texts) <= (len(codes) + 1) / 2)
    if len(odd) > 1 or any(column.name == target for column in odd):
        raise odd[0].refuse(
            0,
            "is in no other row, like the rest of its row: a second header? "
            "If it is data, move it down.",
        )


def _is_total(columns: Collection[Stored], row: int, above: int, decimal: str | None) -> bool:
    """Whether its numbers are the sums of the first rows.

    Under a label such as Total, one large sum is enough, as rates are not added up.
    """
    texts = [column.at(row) for column in columns]
    labels = [
        label
        for column, text in zip(columns, texts, strict=True)
        if (label := _TOTAL.fullmatch(text))
        and column.levels.codes[row] not in column.levels.codes[:above]
    ]
    sums, agreed = [], []
    for column, text, kind in zip(columns, texts, kinds_of(texts), strict=True):
        if kind < Kind.WHOLE:
            continue
        mark = decimal or column.survey.decimal or ("," if column.origin.separator == ";" else ".")
        form = NumberForm(mark, column.survey.symbol)
        values = typed_numbers(column) if column.typed else column.cells.numbers(form)[0]
        values = values.astype(float, copy=False)
        total, known = float(np.nansum(values[:above])), int((~np.isnan(values[:above])).sum())
        digits = sum(map(str.isdigit, text.partition(mark)[2])) + 2 * (form.symbol == "%")
        rounding = 0.5 * 10.0**-digits * (digits > 0 or abs(values[row]) >= 100) + 1e-9 * abs(total)
        summary = total / max(known, 1) if labels and labels[0]["mean"] else total
        agreed.append(abs(values[row] - summary) <= rounding)
        if not (agreed[-1] or labels):
            return False
        if (
            abs(values[row] - total) <= rounding
            and known >= _LEAST_SUMMED
            and abs(total) > float(np.nanmax(np.abs(values[:above])))
        ):
            sums.append(abs(total))
    if all(agreed):
        return bool(sums or (labels and agreed))
    return max(sums, default=0) >= _LEAST_TELLING


def drop_totals(columns: Collection[Stored], decimal: str | None) -> None:
    first = next(iter(columns))
    rows = len(first.lines)
    for above in range(max(rows - _MOST_TOTALS, 2), rows):
        if all(_is_total(columns, row, above, decimal) for row in range(rows - 1, above - 1, -1)):
            first.origin.note(f"skipped the totals on {first.origin.unit} {first.lines[above]}")
            for column in columns:
                column.cut(above)
            return
