"""Write a file completely or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block ends without an exception."""
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe must be written to, never replaced; a directory fails here.
        with open(path, "wb") as stream:
            yield stream
        return

    target = Path(os.path.realpath(path))  # a symbolic link keeps pointing at the result
    draft = target.with_name(f".dualfit-{os.urandom(8).hex()}.tmp")
    try:
        try:
            draft.touch(exist_ok=False)
        except OSError as error:  # the user knows the target's name, not the draft's
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        with open(draft, "wb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except BaseException:
        if draft.exists():
            draft.unlink()
        raise
