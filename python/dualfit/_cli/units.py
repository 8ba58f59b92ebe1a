"""--unit: the column that says who or what each row belongs to."""

import hashlib
from argparse import Namespace
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats
from .._data.columns import TextColumn
from .._data.files import Batch
from .._data.files.shared import show


def units_in(batch: Batch, name: str, known: NDArray[np.bool_]) -> Floats:
    """For each `known` row, a number that its unit has in whichever file."""
    column = batch.table[name]
    if isinstance(column, TextColumn):
        texts = (level.strip().encode("utf-8", "replace") for level in column.levels)
        digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts)
        column = np.append(np.frombuffer(digests, np.uint64) >> 11, np.nan)[column.codes]
    if (missing := known & np.isnan(column)).any():
        problem = "the unit is missing. Fill it in, or remove the row."
        raise batch.origin.error(problem, batch.lines[missing.argmax()], name)
    return np.asarray(column[known], float)


def require_unit(repeating: Sequence[str], unit: str | None, options: Namespace) -> None:
    """Before a certificate, which would count each of a customer's rows as a new customer."""
    if repeating and unit is None and not options.independent:
        raise ValueError(
            f"Several rows share a value of {show(repeating[0])}, and a certificate counts each "
            f"once. Add --unit {show(repeating[0])}, or --independent if those rows are unrelated."
        )
