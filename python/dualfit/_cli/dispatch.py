"""Runs the command that was asked for, and turns bad input into one message."""

from collections.abc import Sequence
from importlib import import_module

from .console import BAD_INPUT, Console
from .parser import parse


def dispatch(argv: Sequence[str]) -> int:
    console = Console(json="--json" in argv)
    try:
        options = parse(argv)
        with console.noting_warnings():
            status: int = import_module(f".{options.command}", __package__).run(options, console)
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
