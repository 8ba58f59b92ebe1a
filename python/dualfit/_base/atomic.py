"""Write a file completely or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from .. import _core


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block ends without an exception."""
    draft = _core.Replacement(os.fspath(path))
    try:
        with open(draft.descriptor, "wb", closefd=False) as stream:
            yield stream
        draft.commit(os.fspath(path))
    finally:
        draft.discard()
