"""A model's columns in SQL: numbers as doubles and levels as categories, or NULL if refused."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _core

DIALECTS = ("duckdb", "sqlite", "postgresql")
UNSEEN = -1  # as the core counts; what is lower is refused
MISSING_WORDS = ["", "?", "NA", "N/A", "#N/A", "NaN", "null", "<NA>"]


def _checked(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}. Remove it, and refit.")
    return text


def identifier(name: str) -> str:
    return '"' + _checked(name).replace('"', '""') + '"'


def literal(value: Any) -> str:
    """A double has an exponent, without which DuckDB would take it for a decimal."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        text = np.format_float_scientific(value, trim="0")
        return f"({text})" if value < 0 else text
    return "'" + _checked(str(value)).replace("'", "''") + "'"


def case(branches: Iterable[tuple[str, str]], otherwise: str = "NULL", of: str = "") -> str:
    whens = " ".join(f"WHEN {test} THEN {value}" for test, value in branches)
    return f"CASE {of}{' ' * bool(of)}{whens} ELSE {otherwise} END" if whens else otherwise


def number(source: str, dialect: str, flags: bool) -> tuple[str, str]:
    """Its value, which is NULL if it is missing; and whether it can be used at all."""
    value = f"CAST({source} AS DOUBLE PRECISION)"
    if dialect == "sqlite":  # which casts a word to 0
        value = f"CAST(NULLIF({source}, '') AS REAL)"
        return value, f"COALESCE({source} = {value} AND ABS({value}) < 1e300, TRUE)"
    if dialect == "postgresql" and flags:  # which casts no Boolean to a double
        text, pairs = f"CAST({source} AS TEXT)", [("'true'", "1"), ("'false'", "0")]
        value = case(pairs, f"CAST({text} AS DOUBLE PRECISION)", text)
    value = f"NULLIF({value}, CAST('NaN' AS DOUBLE PRECISION))"
    return value, f"COALESCE(ABS({value}) < 1e300, TRUE)"


def category(source: str, model: _core.Model, column: int, levels: list[str]) -> str:
    """The core says what each spelling is. A database can match it exactly, or in lower case."""

    def found(texts: list[str]) -> list[str]:
        return [str(k) if k >= UNSEEN else "NULL" for k in model.categories(column, texts)]

    cased = [form for text in levels if not text.isascii() for form in (text.upper(), text.title())]
    as_numbers = [text + ".0" for text in levels if text.isdecimal()] + ["0", "1", "true", "false"]
    keys = [text.strip(" ").lower() for text in (*levels, *MISSING_WORDS, *as_numbers)]
    # SQLite changes the case of ASCII letters only.
    keys = list(dict.fromkeys(keys + [text.strip(" ").encode().lower().decode() for text in cased]))
    longest = 1 + max(map(len, levels + keys))
    absent, other = found([" " * longest, "\1" * longest])
    folded = dict(zip(keys, found([" " * longest + key for key in keys]), strict=True))
    text = f"CAST({source} AS TEXT)"
    loose = case(
        ((literal(key), k) for key, k in folded.items() if k != other),
        other,
        f"LOWER(TRIM({text}))",
    )
    exact = case(zip(map(literal, levels), found(levels), strict=True), loose, text)
    return case([(f"{source} IS NULL", absent)], exact)
