"""Read Parquet files in blocks, with the types that they declare."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..columns import arrow_kind
from .shared import Block, Format, Origin, show
from .stored import Spans

_BLOCK_CELLS = 256_000
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def _partitions(path: str, root: str | None) -> dict[str, str]:
    """The columns whose values are in the names of folders, such as region=north."""
    if root is None:
        return {}
    parts = [part.partition("=") for part in os.path.relpath(path, root).split(os.sep)[:-1]]
    found = {unquote(name): unquote(value) for name, equals, value in parts if equals}
    return {name: "" if value == _NULL_PARTITION else value for name, value in found.items()}


def _declared(field: Any, pandas: dict[str, Any]) -> str:
    if field.name in pandas["index_columns"] or _INDEX.fullmatch(field.name):
        return "index"
    if pa.types.is_temporal(field.type):
        return "dates"
    return "category" if field.name in pandas["categorical"] else arrow_kind(field.type)


def _cells(array: Any) -> Any:
    """Numbers as they are, and all else as text."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if arrow_kind(array.type) == "number" and not pa.types.is_boolean(array.type):
        return array
    try:
        return Spans.of(array.cast(pa.string()).fill_null(""))
    except pa.ArrowException:  # lists, structures and raw bytes
        return ["" if value is None else repr(value) for value in array.to_pylist()]


def _common_type(types: Collection[Any]) -> Any:
    """That which holds the values of all these, or None."""
    if not all(map(pa.types.is_dictionary, types)):
        types = [t.value_type if pa.types.is_dictionary(t) else t for t in types]
    kinds = {arrow_kind(each) for each in types if not pa.types.is_integer(each)}
    if len(types) > 1 and (kinds == {"text"} or all(map(pa.types.is_temporal, types))):
        return pa.large_string() if kinds == {"text"} else pa.timestamp("us")
    try:
        schemas = [pa.schema([("", each)]) for each in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _common_schema(parts: Sequence[str], schemas: Sequence[Any]) -> tuple[Any, dict[str, str]]:
    """Every column that any part has; and for those whose types clash, how they do."""
    common, clashes = schemas[0], dict[str, str]()
    if all(schema.equals(common) for schema in schemas):
        return common, clashes
    types: dict[str, dict[str, Any]] = {}
    for part, schema in zip(parts, schemas, strict=True):
        for field in schema:
            if field.name in common.names or not _INDEX.fullmatch(field.name):
                types.setdefault(field.name, {})[part] = field.type
    for name, by_part in types.items():
        if len(held := {kind: part for part, kind in by_part.items()}) > 1:
            # A writer guesses the type of a column that has no values.
            held = {kind: part for part, kind in by_part.items() if _has_values(part, name)}
        if (found := _common_type([*held] or [pa.null()])) is None:
            clashes[name] = " and ".join(f"{kind} in {part}" for kind, part in held.items())
            found = next(iter(held))
        if name not in common.names:
            common = common.append(pa.field(name, found))
        else:
            common = common.set(common.names.index(name), pa.field(name, found))
    return common, clashes


def _has_values(part: str, name: str) -> bool:
    with pq.ParquetFile(part) as file:
        return any(batch[0].null_count < len(batch) for batch in file.iter_batches(columns=[name]))


class Parquet:
    """One table, from the paths of its parts."""

    def __init__(self, parts: Sequence[str], form: Format, origin: Origin) -> None:
        self._parts, self._form, self._origin = parts, form, origin
        with self._reading():
            schemas = [pq.read_schema(part) for part in parts]
            schema, self._clashes = _common_schema(parts, schemas)
        pandas: dict[str, Any] = {
            "index_columns": [],
            "columns": [],
            **(schema.pandas_metadata or {}),
        }
        categorical = [c for c in pandas["columns"] if c.get("pandas_type") == "categorical"]
        pandas["categorical"] = {column.get("field_name") for column in categorical}
        more = [name for name in _partitions(parts[0], form.root) if name not in schema.names]
        self.names: list[str] = schema.names + more
        kinds = [_declared(field, pandas) for field in schema] + ["category"] * len(more)
        self.declared = dict(enumerate(kinds))
        self._schema = schema
        origin.check_width(len(self.names))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            reason = " ".join(str(error).split())
            raise self._origin.error(
                f"is not a readable Parquet file ({reason}). Export it again."
            ) from None

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        names, done = [self.names[position] for position in positions], 0
        own = [name for name in dict.fromkeys(names) if name in self._schema.names]
        for name in self._clashes.keys() & own:
            raise self._origin.error(
                f"is {self._clashes[name]}. Export it with one type.", column=name
            )
        size = max(200, _BLOCK_CELLS // len(names))
        for part in self._parts:
            constant = _partitions(part, self._form.root)
            # Buffered and with no read-ahead, or a whole row group would be held in memory.
            with (
                self._reading(),
                pq.ParquetFile(part, buffer_size=1 << 16, pre_buffer=False) as file,
            ):
                if absent := sorted({*names} - {*file.schema_arrow.names, *constant}):
                    raise self._origin.error(
                        f"{part} lacks the column {show(absent[0])} of the other files."
                    )
                for batch in file.iter_batches(size, columns=own, use_threads=False):
                    lines = np.arange(done + 1, (done := done + len(batch)) + 1)
                    if self._form.skip:
                        kept = ~np.isin(lines, list(self._form.skip))
                        batch, lines = batch.filter(kept), lines[kept]
                    cells = {name: self._cells_of(batch, name) for name in own}
                    yield Block(
                        [cells[n] if n in cells else [constant[n]] * len(lines) for n in names],
                        lines,
                    )

    def _cells_of(self, batch: Any, name: str) -> Any:
        """With the type that all the parts share. Of columns with one name, it is the first."""
        array = batch.column(batch.schema.names.index(name))
        kind = self._schema.field(self._schema.names.index(name)).type
        if array.null_count == len(array):
            return _cells(pa.nulls(len(array), kind))
        return _cells(array if pa.types.is_temporal(kind) else array.cast(kind))
