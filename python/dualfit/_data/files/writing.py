"""Write CSV in batches, with text that stays text in a spreadsheet."""

import csv
import io
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import IO

import numpy as np

from ..._base.atomic import atomic_write
from ..._base.printing import visible
from ..columns import TextColumn
from .shared import Cells, FileError, PathLike

# A spreadsheet runs these as formulas. A signed number or a lone sign is harmless.
_FORMULA = re.compile(r"(?![-+](\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?\Z|[-+]\Z)(\s*[-=+@]|[\t\r])")
_FORMULA_SIGN = re.compile(r"\0[-=+@\s]")


def _inert(texts: Sequence[str]) -> Sequence[str]:
    if not _FORMULA_SIGN.search("\0" + "\0".join(texts)):
        return texts
    return ["'" + text if _FORMULA.match(text) else text for text in texts]


def _texts(column: Cells | TextColumn) -> Sequence[str]:
    if isinstance(column, TextColumn):
        levels = [*_inert(column.levels), ""]  # so that code -1 is an empty cell
        return list(map(levels.__getitem__, column.codes.tolist()))
    if not isinstance(column, np.ndarray):
        return _inert(column)
    if column.dtype.kind not in "fiub":
        return _inert(list(map(str, column.tolist())))
    texts = list(map(repr, column.tolist()))
    for row in np.flatnonzero(np.isnan(column)).tolist():
        texts[row] = ""
    return texts


def _encode(columns: Sequence[Cells | TextColumn]) -> bytes:
    texts = list(map(_texts, columns))
    # Before Python 3.13, the writer may leave a carriage return unquoted.
    has_return = any("\r" in "".join(column) for column in texts)
    buffer = io.StringIO()
    csv.writer(
        buffer, lineterminator="\n", quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
    ).writerows(zip(*texts, strict=True))
    return buffer.getvalue().encode()


def _shown(text: bytes, stream: IO[bytes]) -> bytes:
    return visible(text.decode()).encode() if stream.isatty() else text


def _write(
    stream: IO[bytes], header: Sequence[str], batches: Iterable[Sequence[Cells | TextColumn]]
) -> None:
    # The header waits for the first batch, so that input refused at once prints nothing.
    pending = _encode([[name] for name in header])
    for columns in batches:
        if len(columns) != len(header):
            raise ValueError(f"a batch has {len(columns)} columns, the header {len(header)}")
        stream.write(_shown(pending + _encode(columns), stream))
        pending = b""
    stream.write(_shown(pending, stream))
    stream.flush()


def write_csv(
    path: PathLike | None, header: Sequence[str], batches: Iterable[Sequence[Cells | TextColumn]]
) -> None:
    """Write UTF-8 to `path`, all or nothing, or to standard output for None or "-"."""
    if path is None or os.fspath(path) == "-":
        sys.stdout.flush()
        _write(sys.stdout.buffer, header, batches)
        return
    try:
        with atomic_write(path) as stream:
            _write(stream, header, batches)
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
