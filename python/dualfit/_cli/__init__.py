"""The command line. A command's module is imported only when it runs, so that help is quick."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from .console import BAD_INPUT, Console
from .parser import parse

# As a shell reports an end by SIGINT and by SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit status."""
    try:
        with _unwinding_on_sigterm():
            status = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Or Python would fail again, aloud, when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """So that a cancelled job, too, removes the file that it was writing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _run(argv: Sequence[str]) -> int:
    console = Console(json="--json" in argv)
    try:
        options = parse(argv)
        with console.noting_warnings():
            status: int = import_module(f".{options.command}", __name__).run(options, console)
    except BrokenPipeError:
        raise
    except OSError as error:
        console.refuse(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except (ValueError, TypeError) as error:
        console.refuse(str(error))
    except MemoryError:
        console.refuse("out of memory. Use fewer rows or columns, or a smaller model.")
    else:
        console.finish()
        return status
    return BAD_INPUT
