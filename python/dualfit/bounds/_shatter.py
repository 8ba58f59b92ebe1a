"""Exact shatter coefficients of a small set of points."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from . import _checks as check
from ._checks import Floats
from ._counting import vc_dimension

_FAMILIES = ("half_lines", "intervals", "rectangles", "half_spaces")
# Each cap is a few seconds of work.
_MAX_INTERSECTIONS = 10_000_000
_MAX_REGIONS = 300_000
_TOO_MANY = "points are too many to count exactly; pass fewer, or bound the count with log_sauer"


def shatter_coefficient(points: ArrayLike, family: str) -> int:
    """The exact number of subsets, the empty one included, that a family cuts from `points`.

    `points` has a row for each point, or is a vector of points on the line. `family` is
    "half_lines" (−∞, t], "intervals", "rectangles" (parallel to the axes) or "half_spaces".
    Repeated and collinear points are handled exactly, each coordinate being read as the decimal
    that it prints as. The work grows with the answer, and large cases are refused.
    """
    if family not in _FAMILIES:
        raise ValueError(f"family must be one of {list(_FAMILIES)}, got {family!r}")
    x = check.array("points", points)
    if x.ndim not in (1, 2) or x.size == 0:
        raise ValueError(f"points must be a non-empty vector or matrix, got shape {x.shape}")
    x = np.unique(x.reshape(len(x), -1), axis=0)
    n, dimension = len(x), vc_dimension(family, x.shape[1])
    if family == "half_lines":
        return n + 1
    if family == "half_spaces":
        return _half_spaces(x, dimension)
    return n * (n + 1) // 2 + 1 if x.shape[1] == 1 else _rectangles(x)


def _rectangles(points: Floats) -> int:
    """A rectangle is one slab for each axis, so intersect the slabs' subsets as bit masks."""
    subsets = {(1 << len(points)) - 1}
    for column in points.T:
        levels = np.unique(column)
        if max(len(subsets), len(points)) * len(levels) ** 2 / 2 > _MAX_INTERSECTIONS:
            raise ValueError(_TOO_MANY)
        below = [0] + [sum(1 << int(i) for i in np.flatnonzero(column <= t)) for t in levels]
        slabs = {upper & ~lower for i, upper in enumerate(below) for lower in below[: i + 1]}
        subsets = {subset & slab for subset in subsets for slab in slabs}
    return len(subsets)


def _half_spaces(points: Floats, dimension: int) -> int:
    """Each subset is one region that the planes ``w·x + b = 0`` leave in the space of (w, b)."""
    n = len(points)
    if 2 * sum(math.comb(n - 1, k) for k in range(min(dimension, n))) > _MAX_REGIONS:
        raise ValueError(_TOO_MANY)
    normals = []
    for point in points.tolist():
        exact = [Fraction(repr(value)) for value in [*point, 1]]
        scale = math.lcm(*(value.denominator for value in exact))
        normals.append([int(value * scale) for value in exact])
    return _regions(normals)


def _regions(normals: list[list[int]]) -> int:
    """Regions of planes through the origin: each plane adds as many as earlier ones cut it into."""
    planes = list({_primitive(normal) for normal in normals})
    if len(planes) <= 2 or len(planes[0]) == 2:
        return max(1, 2 * len(planes))
    total = 1
    for i, plane in enumerate(planes):
        pivot = next(j for j, value in enumerate(plane) if value)
        free = [j for j in range(len(plane)) if j != pivot]
        total += _regions(
            [[old[j] * plane[pivot] - plane[j] * old[pivot] for j in free] for old in planes[:i]]
        )
    return total


def _primitive(normal: list[int]) -> tuple[int, ...]:
    """The same tuple for all multiples of a non-zero vector."""
    divisor = math.gcd(*normal) * (1 if next(filter(None, normal)) > 0 else -1)
    return tuple(value // divisor for value in normal)
