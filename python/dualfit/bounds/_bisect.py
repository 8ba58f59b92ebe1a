"""Bisection that keeps both ends, so that the caller can return the safe one."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import Floats


def bisect(
    holds: Callable[[Floats], NDArray[np.bool_]], inside: ArrayLike, outside: ArrayLike
) -> tuple[Floats, Floats]:
    """Neighbouring floats at which `holds` turns from true to false, element by element."""
    true_end = np.asarray(inside, dtype=np.float64)
    false_end = np.asarray(outside, dtype=np.float64)
    while True:
        middle = (true_end + false_end) / 2
        if np.all((middle == true_end) | (middle == false_end)):
            return true_end, false_end
        verdict = holds(middle)
        true_end = np.where(verdict, middle, true_end)
        false_end = np.where(verdict, false_end, middle)
