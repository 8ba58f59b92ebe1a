"""Read numbers as people write them, and decide whether 1,234 is near one or a thousand."""

import itertools
import math
import operator
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .coded import Coded, factorize
from .shared import Cells, Floats, Lines, Origin, show
from .text import MISSING, fold

_MISSING = MISSING | {"none", "nil", "missing", "-", "--", ".", ".."}
_AS_NAN = {form: "nan" for word in _MISSING for form in (word, word.upper(), word.title())}
_CURRENCY = re.compile(r"^([-+(]?) ?([$€£¥₹₩]) ?| ?([$€£¥₹₩])$")
_INFINITY = re.compile(r"[-+]?(inf|infinity|∞)")
_OTHER = {".": ",", ",": "."}
_MARK_NAMES = {".": "point", ",": "comma"}
_SYNTAX = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)"
        rf"(\d*|[1-9]\d{{0,2}}([{other} '])\d{{3}}(\2\d{{3}})*|[1-9]\d?(,\d\d)+,\d{{3}})"
        rf"([{mark}]\d*)?(e[-+]?\d{{1,4}})?",
        re.ASCII,
    )
    for mark, other in _OTHER.items()
}
# A mark that cannot be separating thousands.
_SURELY_DECIMAL = {
    mark: re.compile(rf"[{mark}](?!\d{{3}}(?![\deE]))|(?<!\d)0?[{mark}]|\d{{4}}[{mark}]")
    for mark in _OTHER
}


def spell(value: float) -> str:
    """Text for a stored number, which reads back as that number in no other way."""
    if math.isnan(value):
        return ""
    text = repr(value).removesuffix(".0")
    return text + "0" if "." in text and not _SURELY_DECIMAL["."].search(text) else text


def as_text(cells: Cells) -> Sequence[str]:
    if not isinstance(cells, np.ndarray):
        return cells
    values, codes = np.unique(cells, return_inverse=True)
    return list(map(list(map(spell, values.tolist())).__getitem__, codes.tolist()))


def _read(text: str) -> tuple[float, float, str]:
    """A cell's value under a decimal point and a decimal comma (NaN if none), and its symbol."""
    if not any(map(str.isdecimal, text)):
        value = math.inf if _INFINITY.fullmatch(fold(text)) else math.nan
        return value, value, ""
    if any(unicodedata.category(character) == "No" for character in text):
        return math.nan, math.nan, ""  # folding would turn 10² into 102
    text, symbol, exponent = fold(text), "", 0
    if currency := _CURRENCY.search(text):
        text, symbol = _CURRENCY.sub(r"\1", text, count=1), currency[2] or currency[3]
    elif text.endswith("%"):
        text, symbol, exponent = text[:-1].rstrip(), "%", -2
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]

    def under(mark: str) -> float:
        if not _SYNTAX[mark].fullmatch(text):
            return math.nan
        bare = re.sub(f"[{_OTHER[mark]} ']", "", text).replace(mark, ".")
        digits, _, power = bare.partition("e")
        # The Indian grouping, 1,23,456, leaves several commas where the comma is the mark.
        return float(f"{digits}e{int(power or 0) + exponent}") if bare.count(".") < 2 else math.nan

    return under("."), under(","), symbol


def is_number(text: str) -> bool:
    point, comma, _ = _read(text)
    return math.isfinite(point) or math.isfinite(comma)


def is_blank_number(text: str) -> bool:
    """Whether the text means 'missing' in a column of numbers."""
    return fold(text) in _MISSING


@dataclass
class Candidate:
    """A column read as numbers under both decimal marks. NaN is missing or unreadable."""

    values: dict[str, Floats]
    missing: NDArray[np.bool_]
    symbols: NDArray[np.str_] | None = None
    stored: bool = False  # it came as numbers, not as text

    @property
    def words(self) -> NDArray[np.bool_]:
        return np.isnan(self.values["."]) & np.isnan(self.values[","]) & ~self.missing

    @property
    def mark(self) -> str | None:
        """The decimal mark that the column's own values prove, by majority."""
        point, comma = (int(np.isnan(self.values[mark]).sum()) for mark in ".,")
        if point == comma == int((self.words | self.missing).sum()):
            return None
        return "." if point <= comma else ","


def _read_plain(cells: Sequence[str]) -> Candidate | None:
    """The common case at C speed: bare numbers, whose decimal mark is absent or beyond doubt."""
    joined = "\0".join(cells)
    marks = [mark for mark in _OTHER if mark in joined]
    if "_" in joined or len(marks) > 1:  # float() would take 1_000
        return None
    bare = joined.replace(",", ".").split("\0") if marks == [","] else cells
    try:
        values = np.fromiter(map(float, map(_AS_NAN.get, bare, bare)), np.float64, len(cells))
    except ValueError:
        return None
    readings = {".": values, ",": values}
    if marks:
        fractions = np.isfinite(values) & (values != np.floor(values))
        # A lone "." is a missing value, and "12." is read alike under both marks.
        if not fractions.any() or not _SURELY_DECIMAL[marks[0]].search(
            "\0".join(itertools.compress(cells, fractions.tolist()))
        ):
            return None
        marked = np.fromiter(map(operator.contains, cells, itertools.repeat(marks[0])), bool)
        readings[_OTHER[marks[0]]] = np.where(marked, np.nan, values)
    return Candidate(readings, np.isnan(values))


def read_candidate(cells: Cells) -> Candidate:
    if isinstance(cells, np.ndarray):
        return Candidate({".": cells, ",": cells}, np.isnan(cells), stored=True)
    if isinstance(cells, Coded):
        each, codes = read_candidate(cells.distinct), cells.codes
        values = {mark: readings[codes] for mark, readings in each.values.items()}
        symbols = None if each.symbols is None else each.symbols[codes]
        return Candidate(values, each.missing[codes], symbols)
    if plain := _read_plain(cells):
        return plain
    codes, distinct = factorize(cells)
    point, comma, units = (np.array(part) for part in zip(*map(_read, distinct), strict=True))
    missing = np.isnan(point) & np.isnan(comma)
    missing[missing] = list(map(is_blank_number, itertools.compress(distinct, missing.tolist())))
    return Candidate({".": point[codes], ",": comma[codes]}, missing[codes], units[codes])


def with_point(cells: Sequence[str]) -> Floats | None:
    """The cells as numbers, if a decimal point reads them all with no symbol to account for."""
    column = read_candidate(cells)
    has_symbols = column.symbols is not None and (column.symbols != "").any()
    values = column.values["."]
    return None if has_symbols or (np.isnan(values) != column.missing).any() else values


def are_bare_decimals(cells: Sequence[str]) -> bool:
    """Whether all are filled with bare numbers, which prove that the decimal mark is a point."""
    column = _read_plain(cells)
    return column is not None and column.mark == "." and not column.missing.any()


class NumberReader:
    """Settles each column's decimal mark and symbol, and holds later blocks to them."""

    def __init__(
        self, origin: Origin, stated: str | None, percentages: Collection[str] = ()
    ) -> None:
        self._origin, self._stated, self._percentages = origin, stated, percentages
        self._marks: dict[str, str] = {}
        self._proven: set[str] = set()
        self.symbols: dict[str, str] = {}

    def observe(self, name: str, column: Candidate) -> None:
        """Call for every column before `finish`: one column's proof settles the others."""
        if self._origin.separator and column.stored:
            self._proven.add(".")  # a text file's reader gives numbers only after that proof
        if name not in self._marks and (mark := column.mark):
            self._marks[name] = mark
            self._proven.add(mark)

    def finish(self, name: str, column: Candidate, cells: Cells, lines: Lines) -> Floats:
        def refuse(rows: NDArray[np.bool_], problem: str) -> None:
            if rows.any():
                row = int(rows.argmax())
                value = show(as_text(cells[row : row + 1])[0])
                raise self._origin.error(f"{value} {problem}", lines[row], name)

        refuse(column.words, "is not a number. Correct it, or leave the cell empty.")
        point, comma = column.values["."], column.values[","]
        mark = self._stated or self._marks.get(name)
        if mark is None and (doubtful := (point != comma) & ~column.missing).any():
            mark = self._assume(name, as_text(cells)[int(doubtful.argmax())])
            refuse(
                doubtful & (mark is None),
                "may have a decimal mark or a thousands separator. "
                "Say which is the decimal mark, with --decimal . or --decimal ,",
            )
        mark = mark or "."
        values = column.values[mark]
        refuse(
            np.isnan(values) & ~column.missing,
            f"does not fit the decimal {_MARK_NAMES[mark]} that this column is read with. "
            "Write all its numbers one way, or check --decimal.",
        )
        refuse(np.isinf(values), "is not finite. Correct it, or leave the cell empty.")
        if mark == ",":
            self._origin.note("read numbers with a decimal comma")

        symbols = np.full(len(values), "") if column.symbols is None else column.symbols
        if name in self._percentages:
            refuse(
                (symbols == "") & (np.abs(values) > 1),
                "has no % sign, unlike this column in training. Add it, or write 19% as 0.19.",
            )
        if name not in self.symbols and (written := symbols[symbols != ""]).size:
            self.symbols[name] = str(written[0])
        if symbol := self.symbols.get(name):
            # A bare 12 among dollars is 12 dollars, but among percentages it may be 0.12 or 12.
            bare = (symbols == "") & ((values == 0) | (symbol != "%"))
            refuse(
                (symbols != symbol) & ~bare & ~column.missing,
                f"is not in {symbol!r}, as other values are. Use one unit for the column.",
            )
            self._origin.note("read 1% as 0.01" if symbol == "%" else f"dropped {symbol!r}", name)
        return values

    def _assume(self, name: str, example: str) -> str | None:
        """The mark for a column whose every value reads both ways, if the file suggests one."""
        separator = self._origin.separator
        if len(self._proven) == 1:
            (mark,) = self._proven
        elif separator == "," or (separator not in (";", None) and "." in example):
            mark = "."
        else:
            return None
        self._marks[name] = mark
        if mark not in example or (not self._proven and separator != ","):
            role = "a decimal mark" if mark in example else "a thousands separator"
            self._origin.note(f"read {show(example)} as having {role}; if not, use --decimal", name)
        return mark
