"""One column of a user's table, as numbers or as coded text."""

import datetime
import itertools
import numbers
import re
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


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


def as_series(values: Any) -> Any:
    """A pandas Series as it is, any other library's as Arrow data, and all else as an array."""
    if isinstance(values, np.ndarray | list | tuple):
        return as_array(values)
    if is_from("pandas", values, "Series") or is_arrow(values):
        return values
    if is_from("pyarrow", values, "Array"):
        return sys.modules["pyarrow"].chunked_array([values])
    import narwhals

    series = narwhals.from_native(values, series_only=True, pass_through=True)
    if not isinstance(series, narwhals.Series):
        return as_array(values)
    return (
        as_array(series.to_list())
        if series.dtype == narwhals.Object
        else as_series(series.to_arrow())
    )


def is_arrow(values: object) -> bool:
    return is_from("pyarrow", values, "ChunkedArray")


def _factorize_arrow(values: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    import pyarrow as pa

    if pa.types.is_dictionary(values.type):  # each chunk has its own, which may hold nulls
        chunks = [chunk.dictionary_decode() for chunk in values.chunks]
        values = pa.chunked_array(chunks, values.type.value_type)
    if pa.types.is_nested(values.type):
        raise TypeError(f"it is of type {values.type}")
    coded = values.combine_chunks().dictionary_encode()
    return coded.indices.fill_null(-1).to_numpy(), coded.dictionary.to_numpy(zero_copy_only=False)


def factorize(values: Any) -> tuple[NDArray[np.int32], NDArray[Any]]:
    """A code for each row, -1 where it is missing, and the value of each code."""
    if is_from("pandas", values, "Series"):
        codes, uniques = values.factorize()
        return codes.astype(np.int32), np.asarray(uniques)
    if is_arrow(values):
        codes, uniques = _factorize_arrow(values)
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


def refuse_type(subject: str, kind: object) -> NoReturn:
    raise TypeError(
        f"{subject} is of type {kind}, which a model cannot use. Turn it into numbers or text, "
        "or list it in `ignore`."
    )


def as_column(values: Any, name: str, *, feature: bool = True) -> Column:
    """A series, array or list. What is no `feature` is only compared, so may be of any type."""
    if isinstance(values, TextColumn):
        return values
    if isinstance(values, Mapping | Set):
        raise TypeError(
            f"Column {name!r} is a {type(values).__name__}. Give a list or an array with a value "
            "for each row, as a frame's to_dict('list') does."
        )
    values = as_series(values)
    kind = arrow_kind(values.type) if is_arrow(values) else _kind(values.dtype)
    if kind == "number" and (feature or not holds_long_integers(values)):
        return _numbers(values)
    if kind == "other" and feature:
        refuse_type(f"Column {name!r}", values.type if is_arrow(values) else values.dtype)
    try:
        codes, uniques = factorize(values)
    except TypeError as error:
        raise TypeError(f"Column {name!r} must hold numbers or text ({error}).") from None
    if kind == "object":
        types = set(map(type, uniques))
        if all(issubclass(each, numbers.Real | Decimal | np.bool_) for each in types):
            reals = uniques.astype(float)
            whole = any(issubclass(each, numbers.Integral | Decimal) for each in types)
            if feature or not (whole and _any_long(reals)):
                return np.append(reals, np.nan)[codes]
        for each in types:
            if feature and (issubclass(each, _TIMES) or hasattr(each, "to_timestamp")):
                refuse_type(f"Column {name!r}", each.__name__)
    return TextColumn(codes, [level_text(value) for value in uniques], kind == "category")


def _kind(dtype: Any) -> str:
    if str(dtype).startswith(("category", "dictionary")):
        return "category"
    if dtype.kind in "fiub":
        return "number"
    return "object" if dtype.kind == "O" else "text" if dtype.kind in "UT" else "other"


def arrow_kind(declared: Any) -> str:
    name = str(declared).removeprefix("large_")
    if name.startswith("dictionary"):
        return "category"
    if re.match(r"u?int\d|(half)?float|double|decimal|bool|null", name):
        return "number"
    return "text" if name.startswith("string") else "other"


def holds_long_integers(values: Any) -> bool:
    """Whether a double would lose some of their digits."""
    declared = str(values.type if is_arrow(values) else values.dtype).lower()
    return ("int" in declared or "decimal" in declared) and _any_long(_numbers(values))


def _any_long(reals: NDArray[Any]) -> bool:
    return bool((np.isfinite(reals) & (np.abs(reals) >= 2**53)).any())


def _numbers(values: Any) -> NDArray[np.floating[Any]]:
    if is_arrow(values):
        if str(values.type).startswith("decimal"):  # a direct cast is not correctly rounded
            values = values.cast("string")
        values = values if values.type == "float" else values.cast("double", safe=False)
    elif not isinstance(values.dtype, np.dtype):
        single = getattr(values.dtype, "numpy_dtype", None) == np.float32
        values = values.to_numpy(dtype=np.float32 if single else float, na_value=np.nan)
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
