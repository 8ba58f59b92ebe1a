"""Argument checks. Each returns its argument as a plain number or array."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    result = float(value)
    if not math.isfinite(result):
        raise ValueError(f"{name} must be finite, got {value}")
    if not low <= result <= high:
        rule = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise ValueError(f"{name} must be {rule}, got {value}")
    return result


def positive(name: str, value: object) -> float:
    result = number(name, value)
    if result <= 0:
        raise ValueError(f"{name} must be positive, got {value}")
    return result


def probability(name: str, value: object) -> float:
    result = number(name, value)
    if not 0 < result < 1:
        raise ValueError(f"{name} must be strictly between 0 and 1, got {value}")
    return result


def count(name: str, value: object, least: int = 1) -> int:
    """A whole number, which may be written as a float such as ``1e12``."""
    result = number(name, value, least)
    if not result.is_integer() or result >= 2**63:
        raise ValueError(f"{name} must be a whole number below 2**63, got {value}")
    return int(result)


def log_inverse(name: str, value: object) -> float:
    """ln(1/value), for a failure probability."""
    return -math.log(probability(name, value))


def array(name: str, value: ArrayLike, ndim: int | None = None) -> Floats:
    try:
        result = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of numbers: {error}") from None
    if ndim is not None and result.ndim != ndim:
        raise ValueError(f"{name} must be {ndim}-dimensional, got shape {result.shape}")
    if not np.isfinite(result).all():
        raise ValueError(f"{name} must be finite, got NaN or infinity")
    return result


def same_length(name: str, value: Floats, other_name: str, other: Floats) -> None:
    if len(value) != len(other):
        raise ValueError(
            f"{name} must be as long as {other_name} ({len(other)}), got length {len(value)}"
        )
