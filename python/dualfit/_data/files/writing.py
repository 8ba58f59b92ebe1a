"""Write Parquet, or CSV with text that stays text in a spreadsheet, in batches."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO, Any

from ... import _core
from ..._base.atomic import atomic_write
from ..._base.printing import visible
from ..columns import TextColumn, factorize
from .shared import FileError, PathLike
from .stored import Stored

Batches = Iterable[Sequence[Any]]  # of columns: arrays, TextColumn or Stored

# A spreadsheet runs these as formulas. A signed number or a lone sign is harmless.
_FORMULA = re.compile(r"(?![-+](\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?\Z|[-+]\Z)(\s*[-=+@]|[\t\r])")
_NEEDS_CARE = re.compile(r'\0[-=+@\s]|[",\r\n]')
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def _cell(text: str) -> str:
    text = "'" + text if _FORMULA.match(text) else text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _coded(column: Any) -> tuple[Any, list[str] | None]:
    """Numbers, or codes with their text."""
    column = column.levels if isinstance(column, Stored) else column
    if isinstance(column, TextColumn):
        codes, texts = column.codes, column.levels
    elif column.dtype.kind == "f":
        return column, None
    else:
        codes, values = factorize(column)
        texts = list(map(str, values.tolist()))
    return codes, list(map(_cell, texts)) if _NEEDS_CARE.search("\0".join(["", *texts])) else texts


def _shown(text: bytes, stream: IO[bytes]) -> bytes:
    return visible(text.decode()).encode() if stream.isatty() else text


def _write_csv(stream: IO[bytes], header: Sequence[str], batches: Batches) -> None:
    # The header waits for the first batch, so that input refused at once prints nothing.
    pending = (",".join(map(_cell, header)) + "\n").encode()
    for columns in batches:
        stream.write(_shown(pending + _core.join_rows(list(map(_coded, columns))), stream))
        pending = b""
    stream.write(_shown(pending, stream))
    stream.flush()


def _as_arrow(column: Any) -> Any:
    import pyarrow as pa

    if isinstance(column, Stored) and column.typed:
        return column.array()
    column = column.levels if isinstance(column, Stored) else column
    if not isinstance(column, TextColumn):
        return column
    return pa.array(column.levels, pa.string()).take(pa.array(column.codes, mask=column.codes < 0))


def _write_parquet(stream: IO[bytes], header: Sequence[str], batches: Batches) -> None:
    import pyarrow.parquet

    tables = (pyarrow.table(list(map(_as_arrow, columns)), names=header) for columns in batches)
    with pyarrow.parquet.ParquetWriter(stream, (first := next(tables)).schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def is_parquet(path: PathLike | None) -> bool:
    return os.fspath(path or "").lower().endswith((".parquet", ".pq"))


def write_table(path: PathLike | None, header: Sequence[str], batches: Batches) -> None:
    """Write to `path`, all or nothing, or to standard output for None or "-"."""
    if path is None or os.fspath(path) == "-":
        sys.stdout.flush()
        _write_csv(sys.stdout.buffer, header, batches)
        return
    try:
        with atomic_write(path) as stream:
            (_write_parquet if is_parquet(path) else _write_csv)(stream, header, batches)
    except BrokenPipeError:
        raise  # the reader has seen enough, which is not bad input
    except OSError as error:
        raise FileError(f"{os.fspath(path)}: cannot be written: {error.strerror}.") from None


def refuse_overwrite(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse an output that is also an input, under any name or as standard input."""
    if os.fspath(output) == "-" or not os.path.isfile(output):
        return
    for path in inputs:
        try:
            status = os.fstat(sys.stdin.fileno()) if os.fspath(path) == "-" else os.stat(path)
        except OSError:
            continue  # reading it will say what is wrong
        if os.path.samestat(status, os.stat(output)):
            raise FileError(f"{os.fspath(output)}: is also an input. Choose another output path.")
