"""A worker counts rows within its shard. The user is told the row in the whole, and its file."""

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

from dask.core import get_dependencies

from .._base.errors import DataError
from .placing import Pieces, partitions, whole_rows

_FILE = re.compile(r"\.(csv|tsv|txt|parquet|parq|pq)(\.\w+)?$", re.IGNORECASE)
_DEEPEST = 8


def _paths(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield from [value] if _FILE.search(value) else []
    elif depth < _DEEPEST:
        if isinstance(value, list | tuple):
            inner = list(value)
        elif isinstance(value, Mapping):
            inner = list(value.values())
        else:
            fields = ("args", "value", "path", "fragment")
            inner = [getattr(value, name) for name in fields if hasattr(type(value), name)]
            inner += [
                found for name, found in getattr(value, "__dict__", {}).items() if name in fields
            ]
        for each in inner:
            yield from _paths(each, depth + 1)


def file_of(partition: Any) -> str | None:
    """The one file that a partition's tasks name. Persisted partitions no longer know theirs."""
    graph = dict(partition.dask)
    keys, seen, paths = [partition.key], set(), set[str]()
    while keys:
        paths.update(_paths(key := keys.pop()))
        if key in graph and key not in seen:
            seen.add(key)
            paths.update(_paths(graph[key]))
            keys += get_dependencies(graph, key)
    return paths.pop() if len(paths) == 1 else None


def describe(partition: Any, number: int) -> str:
    path = file_of(partition)
    return f"partition {number}" + (f", from {path}" if path else "")


def locate(error: BaseException, pieces: Pieces, lengths: list[int], X: Any) -> BaseException:
    if not isinstance(error, DataError) or error.row is None:
        return error
    if error.row >= sum(count for _, count in pieces):
        return error.moved(None, "an unlabeled row")
    row = int(whole_rows(pieces, error.row))
    number, end = next((i, end) for i, end in enumerate(accumulate(lengths)) if end > row)
    partition = describe(partitions(X)[number], number)
    return error.moved(row, remark=f" That is row {row - end + lengths[number]} of {partition}.")
