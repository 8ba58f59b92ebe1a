"""Open a path or standard input as bytes, whatever its name says that it holds."""

import gzip
import io
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from typing import IO, Any, cast

from .shared import PathLike

HEAD_BYTES = 4096


class _Replay(io.RawIOBase):
    """A pipe, with the bytes that were already taken from it put back in front."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def open_bytes(path: PathLike, stack: ExitStack) -> tuple[IO[bytes], bytes]:
    """Return the decompressed stream at its start, and its first bytes."""
    stream: IO[bytes]
    if os.fspath(path) == "-":
        stream, rewind = sys.stdin.buffer, False  # not ours to close, so always wrapped
    else:
        stream = stack.enter_context(open(path, "rb"))  # noqa: SIM115
        rewind = stream.seekable()
    head = stream.read(HEAD_BYTES)
    if rewind:
        stream.seek(0)
    else:
        stream = io.BufferedReader(_Replay(head, stream))
    if head.startswith(b"\x1f\x8b"):
        unzipped = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream)))
        head = unzipped.read(HEAD_BYTES)
        stream = io.BufferedReader(_Replay(head, unzipped))
    return stream, head


def seekable(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    """Parquet and xlsx keep their index at the end, so a pipe is first copied to disk."""
    if stream.seekable():
        return stream
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy
