"""Open a path or standard input as a table, whatever its name says that it holds."""

import codecs
import glob
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import IO, Any, cast

import numpy as np

from .delimited import Delimited
from .shared import Block, Format, NoRowsError, Origin, PathLike, Source
from .stored import Stored

_HEAD = 64
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP = (b"{", b"[{", b"[\n", b"<?xml", b"<!", b"<html")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it starts with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


class _Replay(io.RawIOBase):
    """A stream, with the bytes that were already taken from it put back in front."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # One read at a time, or a signal that came between two would wait for more input.
        return self._head.readinto(buffer) or cast(io.BufferedIOBase, self._rest).readinto1(buffer)


def _peek(stream: IO[bytes]) -> tuple[IO[bytes], bytes]:
    head = stream.read(_HEAD)
    return io.BufferedReader(_Replay(head, stream)), head


def _is_parquet(head: bytes) -> bool:
    return head.startswith(b"PAR1\x15")  # the fifth byte tells it from a column named PAR1


def in_order(paths: Iterable[str]) -> list[str]:
    """By name, with numbers by their value: writers put part.10 after part.9."""

    def key(path: str) -> list[Any]:
        pieces = re.split(r"([0-9]+)", path)
        return [(int(piece), piece) if i % 2 else piece for i, piece in enumerate(pieces)]

    return sorted(paths, key=key)


def parts_of(folder: str) -> list[str]:
    """The files at any depth, but for those that writers hide with a leading . or _"""
    found = in_order(glob.glob(os.path.join("**", "*"), root_dir=folder, recursive=True))
    shown = [
        path
        for path in found
        if not any(p.startswith("_") and "=" not in p for p in path.split(os.sep))
    ]
    return list(filter(os.path.isfile, (os.path.join(folder, path) for path in shown)))


def _open(
    path: str, wanted: Sequence[str], form: Format, origin: Origin, stack: ExitStack
) -> Source:
    if os.path.isdir(path):
        from .parquet import Parquet

        origin.unit = "row"
        if not (parts := parts_of(path)):
            raise origin.error("has no files. Check the name.")
        return Parquet(parts, replace(form, root=path), origin)
    stream, head = _peek(sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb")))  # noqa: SIM115
    if zipped := head.startswith(b"\x1f\x8b"):
        stream, head = _peek(cast(IO[bytes], gzip.GzipFile(fileobj=stream)))
    if head.lstrip().startswith(_MARKUP):
        raise origin.error("holds JSON or markup. Save it as CSV, TSV, xlsx or Parquet.")
    if not _is_parquet(head) and not head.startswith(_WORKBOOKS):
        encoding = next(
            (name for mark, name in _MARKS.items() if head.startswith(mark)), form.encoding
        )
        if encoding not in (None, "utf-8"):
            stream = cast(IO[bytes], codecs.EncodedFile(cast(Any, stream), "utf-8", encoding))
        return Delimited(stream, wanted, form, origin)

    origin.unit = "row"
    if zipped or path == "-" or not os.path.isfile(path):  # these formats have their index last
        path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "copy")
        form = replace(form, root=None)
        with open(path, "wb") as copy:
            shutil.copyfileobj(stream, copy)
    if _is_parquet(head):
        from .parquet import Parquet

        return Parquet([path], form, origin)
    from .workbook import Workbook

    return Workbook(stack.enter_context(open(path, "rb")), wanted, form, origin)


@contextmanager
def open_table(
    path: PathLike, wanted: Sequence[str], form: Format
) -> Iterator[tuple[Source, Origin]]:
    """The names in `wanted` help to find the sheet, the separator and the header."""
    origin = Origin("standard input" if os.fspath(path) == "-" else os.fspath(path))
    try:
        with ExitStack() as stack:
            yield _open(os.fspath(path), wanted, form, origin, stack), origin
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or f"{error}. Copy or export it again"
        raise origin.error(f"cannot be read: {reason}.") from None
    except UnicodeError as error:
        raise origin.error(f"cannot be decoded ({error}). Check --encoding.") from None


def gather(
    source: Source, origin: Origin, positions: Mapping[str, int], blocks: list[Block] | None = None
) -> dict[str, Stored]:
    """These columns of the given blocks, or else of the whole file."""
    columns = {name: Stored(name, source.declared.get(p), origin) for name, p in positions.items()}
    parts = []
    for block in source.blocks(list(positions.values())) if blocks is None else blocks:
        parts.append(block.lines)
        for column, piece in zip(columns.values(), block.columns, strict=True):
            column.add(piece)
    if not any(map(len, parts)):
        raise NoRowsError(origin.name)
    lines = np.concatenate(parts)
    for column in columns.values():
        column.lines = lines
    return columns
