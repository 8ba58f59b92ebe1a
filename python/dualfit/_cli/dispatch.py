"""Runs the command that was asked for, and turns bad input into one message."""

from argparse import Namespace
from collections.abc import Callable, Sequence

from .console import BAD_INPUT, Console
from .parser import parse


def _command(name: str) -> Callable[[Namespace, Console], int]:
    """Each is imported only when it runs, so that none waits for another's libraries."""
    match name:
        case "fit":
            from .fit import run
        case "predict":
            from .predict import run
        case "certify":
            from .certify import run
        case "export":
            from .export import run
        case "audit":
            from .audit import run
        case "monitor":
            from .monitor import run
        case "demo":
            from .demo import run
    return run


def dispatch(argv: Sequence[str]) -> int:
    console = Console(json="--json" in argv)
    try:
        options = parse(argv)
        with console.noting_warnings():
            status = _command(options.command)(options, console)
        console.finish()
        return status
    except BrokenPipeError:
        raise
    except OSError as error:
        place = error.filename or "cannot write the output"
        console.refuse(f"{place}: {error.strerror}." if error.strerror else str(error))
    except (ValueError, TypeError) as error:
        console.refuse(str(error))
    except MemoryError:
        console.refuse("out of memory. Use fewer rows or columns, or a smaller model.")
    return BAD_INPUT
