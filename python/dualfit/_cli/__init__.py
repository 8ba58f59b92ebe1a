"""The command line. Modules load only once they are needed, and once Ctrl-C is being caught."""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

_SIGNALLED = 128  # a shell adds this to the number of the signal that ended a process
_SIGPIPE = 13


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit status."""
    received: list[int] = []
    try:
        with _unwinding_on_signals(received):
            from .dispatch import dispatch

            return dispatch(sys.argv[1:] if argv is None else argv)
    except BrokenPipeError:
        return _SIGNALLED + _SIGPIPE
    except BaseException:  # an interrupted import can come out as any error
        if not received:
            raise
        return _SIGNALLED + received[0]
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # or Python would fail again, aloud, as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _unwinding_on_signals(received: list[int]) -> Iterator[None]:
    """So that a cancelled job, too, removes the file that it was writing."""

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    earlier = {}
    with suppress(ValueError):  # only the main thread takes signals
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                earlier[number] = signal.signal(number, unwind)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
