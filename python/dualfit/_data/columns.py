"""One column of a user's table, as numbers or as coded text."""

import itertools
import numbers
import sys
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


class TextColumn(NamedTuple):
    """Row r is ``levels[codes[r]]``, and a code of -1 is missing."""

    codes: NDArray[np.int32]
    levels: list[str]
    categorical: bool = False  # meant as categories, even if the levels look like numbers


Column: TypeAlias = NDArray[np.floating[Any]] | TextColumn


def is_from(library: str, value: object, kind: str) -> bool:
    """Whether `value` is a `library.kind`, without importing the library."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, getattr(module, kind))


def is_dask(value: object) -> bool:
    return hasattr(type(value), "__dask_graph__")


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def first_seen(values: Sequence[T]) -> tuple[NDArray[np.int32], list[T]]:
    """Each value's place among the distinct ones, which keep their order."""
    seen: defaultdict[T, int] = defaultdict(itertools.count().__next__)
    return np.fromiter(map(seen.__getitem__, values), np.int32, len(values)), list(seen)


def factorize(values: Any) -> tuple[NDArray[np.int32], NDArray[Any]]:
    """A code for each row, -1 where it is missing, and the value of each code."""
    if is_from("pandas", values, "Series"):
        codes, uniques = values.factorize()
        return codes.astype(np.int32), np.asarray(uniques)
    if is_from("polars", values, "Series"):
        uniques = values.drop_nulls().unique(maintain_order=True)
        codes = values.replace_strict(uniques, np.arange(len(uniques), dtype=np.int32), default=-1)
        codes, uniques = codes.to_numpy(), uniques.to_numpy()
    elif values.dtype.kind in "iub" and len(values) and 0 <= values.min() <= values.max() < 1024:
        indices = values.astype(np.intp, copy=False)
        present = np.bincount(indices) > 0
        ranks = (np.cumsum(present) - 1).astype(np.int32)
        return ranks.take(indices), np.flatnonzero(present).astype(values.dtype)
    elif values.dtype == object:
        codes, distinct = first_seen(values.tolist())
        uniques = np.fromiter(distinct, object, len(distinct))
    else:
        uniques = np.unique(values)
        codes = np.searchsorted(uniques, values)
    known = np.array([not is_missing(value) for value in uniques], dtype=bool)
    renumbered = np.append(np.where(known, np.cumsum(known) - 1, -1), -1).astype(np.int32)
    return renumbered.take(codes), uniques[known]


def level_text(value: object) -> str:
    """Spelled as the core spells a number, so that ``where={"grade": 2}`` finds the level 2.0."""
    if (
        isinstance(value, float | np.floating)
        and float(value).is_integer()
        and abs(float(value)) < 1e16
    ):
        return str(int(value))
    return str(value)


def as_array(values: Any) -> NDArray[Any]:
    if isinstance(values, list | tuple):
        # numpy would turn a NaN among strings into the text "nan".
        array = np.asarray(values)
        return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), None, values.data)  # type: ignore[call-overload,no-any-return]
    return np.asarray(values)


def as_reals(array: NDArray[Any]) -> NDArray[np.floating[Any]]:
    """The array itself if the core can read it in place, and otherwise a copy in float64."""
    viewable = array.flags.aligned and not any(s % array.itemsize for s in array.strides)
    if viewable and array.dtype in (np.dtype(np.float32), np.dtype(np.float64)):
        return array
    return array.astype(np.float64)


def as_column(values: Any, name: str, *, feature: bool = True) -> Column:
    """A series, array or list. What is no `feature` is only compared, so may be of any type."""
    if isinstance(values, TextColumn):
        return values
    if not is_from("pandas", values, "Series") and not is_from("polars", values, "Series"):
        values = as_array(values)
    kind = _kind(values)
    if kind == "number" and (feature or not _holds_long_integers(values)):
        return _numbers(values)
    if kind == "other" and feature:
        raise TypeError(
            f"Column {name!r} is of type {values.dtype}, which a model cannot use. Turn it into "
            "numbers or text, or list it in `ignore`."
        )
    try:
        codes, uniques = factorize(values)
    except TypeError as error:
        raise TypeError(f"Column {name!r} must hold numbers or text ({error}).") from None
    if kind == "object" and all(isinstance(v, numbers.Real | Decimal | np.bool_) for v in uniques):
        return np.append(uniques.astype(float), np.nan)[codes]
    return TextColumn(codes, [level_text(value) for value in uniques], kind == "category")


def _kind(values: Any) -> str:
    dtype = values.dtype
    if str(dtype).lower().startswith(("categor", "enum", "dictionary")):
        return "category"
    if is_from("polars", values, "Series"):
        if dtype.is_numeric() or str(dtype) in ("Boolean", "Null"):
            return "number"
        return "text" if str(dtype) == "String" else "other"
    if dtype.kind in "fiub":
        return "number"
    return "object" if dtype.kind == "O" else "text" if dtype.kind in "UT" else "other"


def _holds_long_integers(values: Any) -> bool:
    whole = getattr(values.dtype, "kind", None) in ("i", "u")
    return whole and bool((np.abs(_numbers(values)) >= 2**53).any())


def _numbers(values: Any) -> NDArray[np.floating[Any]]:
    if is_from("polars", values, "Series"):
        values = (values if values.dtype.is_float() else values.cast(float)).to_numpy()
    elif not isinstance(values.dtype, np.dtype):
        values = values.to_numpy(dtype=float, na_value=np.nan)
    return as_reals(np.asarray(values))


def _text_if_blank(column: Column) -> Column:
    """A column with no values passes for numbers, though it may be a stretch of a text column."""
    blank = not isinstance(column, TextColumn) and np.isnan(column).all()
    return TextColumn(np.full(len(column), -1, np.int32), []) if blank else column


def stack(top: Column, bottom: Column, name: str) -> Column:
    if not isinstance(top, TextColumn) and not isinstance(bottom, TextColumn):
        return np.concatenate([top, bottom])
    top, bottom = _text_if_blank(top), _text_if_blank(bottom)
    if not isinstance(top, TextColumn) or not isinstance(bottom, TextColumn):
        raise ValueError(f"Column {name!r} must be of one type in X and in X_unlabeled.")
    moved = np.where(bottom.codes < 0, -1, bottom.codes + len(top.levels)).astype(np.int32)
    return TextColumn(
        np.concatenate([top.codes, moved]), top.levels + bottom.levels, top.categorical
    )


def same_values(a: Column, b: Column) -> bool:
    if not isinstance(a, TextColumn) and not isinstance(b, TextColumn):
        return np.array_equal(a, b, equal_nan=True)
    places: dict[str, int] = {}

    def shared_codes(column: Column) -> NDArray[Any]:
        codes, levels = column[:2] if isinstance(column, TextColumn) else factorize(column)
        shared = [places.setdefault(level_text(level), len(places)) for level in levels]
        return np.array([*shared, -1])[codes]

    return np.array_equal(shared_codes(a), shared_codes(b))
