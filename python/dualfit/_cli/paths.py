"""Output paths are checked before any work, so that a long fit is not lost to a typing slip."""

import glob
import os
from argparse import Namespace
from collections.abc import Mapping, Sequence
from itertools import takewhile

from .._data.files import Format, refuse_overwrite


def form_of(options: Namespace) -> Format:
    parts = options.data.split(os.sep)
    fixed = takewhile(lambda part: glob.escape(part) == part, parts)  # of a pattern
    root = None if os.path.isfile(options.data) else os.path.abspath(os.sep.join(fixed))
    empty_rows = getattr(options, "empty_rows", "skip")  # elsewhere they lack a target anyway
    return Format(
        options.decimal, options.encoding, options.sheet, frozenset(options.skip), empty_rows, root
    )


def amounts_of(options: Namespace) -> dict[str, str]:
    """The columns that are no features, by the argument of `fit` that takes each."""
    given = {"sample_weight": options.weight, "exposure": getattr(options, "exposure", None)}
    given["unit"] = options.unit
    return {argument: name for argument, name in given.items() if name is not None}


def check_outputs(outputs: Mapping[str, str | None], inputs: Sequence[str]) -> None:
    """`outputs` has the path given to each option, or None."""
    taken: dict[str, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        if path in ("", "-"):
            raise ValueError(f"{option} needs the name of a file.")
        refuse_overwrite(path, inputs)
        real = os.path.realpath(path)
        if taken.setdefault(real, option) != option:
            raise ValueError(
                f"{path}: is given to both {taken[real]} and {option}. Name two files."
            )
        if os.path.isdir(path) or path.endswith(os.sep):
            raise ValueError(f"{path}: is a folder. Give {option} the name of a file.")
        if os.path.exists(path) and not os.path.isfile(path):
            continue  # a device or a pipe
        folder = os.path.dirname(real)
        if not os.path.isdir(folder):
            raise ValueError(f"{path}: its folder does not exist. Create it, or change {option}.")
        if not os.access(folder, os.W_OK):
            raise ValueError(f"{path}: its folder cannot be written to. Change {option}.")
