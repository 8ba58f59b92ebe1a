"""Checks of plain arguments' types. The core checks their ranges, so both languages agree."""

import inspect
import numbers
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def as_number(value: object, argument: str) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{argument} must be a number, got {value!r}.")
    return float(value)


def as_count(value: object, argument: str) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{argument} must be a whole number, got {value!r}.")
    return max(min(int(value), 2**31 - 1), -(2**31))


def as_flag(value: object, argument: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{argument} must be True or False, got {value!r}.")
    return bool(value)


def optional(check: Callable[[object, str], T], value: object, argument: str) -> T | None:
    return None if value is None else check(value, argument)


def defaults(kind: type) -> dict[str, Any]:
    """Of its constructor's parameters."""
    parameters = inspect.signature(kind).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def as_threads(n_jobs: object) -> int:
    """As joblib counts, but None is every usable core. The core takes 0 for that."""
    count = optional(as_count, n_jobs, "n_jobs")
    if count == 0:
        raise ValueError("n_jobs must not be 0. Use None for every core, or 1 for one.")
    if count is None or count == -1:
        return 0
    if count > 0:
        return count
    from joblib import cpu_count

    return max(int(cpu_count()) + 1 + count, 1)


def as_seed(random_state: object) -> int:
    """A whole number is the core's own seed, so that C++ gives the same bits for it."""
    if isinstance(random_state, numbers.Integral):
        if not 0 <= int(random_state) < 2**64:
            raise ValueError(f"random_state must be from 0 to 2**64 - 1, got {random_state}.")
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is not None and not isinstance(random_state, np.random.RandomState):
        raise TypeError(
            f"random_state must be a whole number, a numpy generator or None, got {random_state!r}."
        )
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31 - 1))
