"""Convex functions of a model that lie below a row's log-wealth, ln(1 + a(y + offset)).

y is the row's weighted loss, from 0 to `top`. The log-wealth is concave in y, so it is no convex
function of the model, and its own minimum could not be proved.
"""

from collections.abc import Callable

import numpy as np

from .._base.arrays import Floats
from ..bounds import envelope_knot
from ..bounds._bisect import bisect

# From each row's y to its term, and that term's derivative in y.
Minorant = Callable[[Floats], tuple[Floats, Floats]]


def chord(bet: float, offset: Floats, top: Floats) -> Minorant:
    """Linear in y, and so convex for any convex loss."""
    start = 1 + bet * offset
    slope = np.log1p(bet * top / start) / np.where(top > 0, top, 1)
    return lambda y: (np.log(start) + slope * y, slope)


def _envelope(
    bet: float,
    offset: Floats,
    weight: Floats,
    at_knot: Floats,
    margin: Callable[[Floats], Floats],
    steepness: Callable[[Floats], Floats],
) -> Minorant:
    """The term itself up to the loss `at_knot`, and beyond it the tangent in the margin.

    `margin` is what the loss is a rising function of, and `steepness` that function's derivative.
    """

    def minorant(y: Floats) -> tuple[Floats, Floats]:
        inside, outside = np.minimum(y / weight, at_knot), np.maximum(y / weight, at_knot)
        wealth = 1 + bet * (weight * inside + offset)
        pull = bet / wealth * steepness(at_knot)
        tangent = weight * pull * (margin(outside) - margin(at_knot))
        return np.log(wealth) + tangent, pull / steepness(outside)

    return minorant


def _logistic(bet: float, offset: Floats, top: Floats, weight: Floats) -> Minorant:
    def probability(loss: Floats) -> Floats:
        return -np.expm1(-loss)

    def logit(loss: Floats) -> Floats:
        return np.asarray(loss + np.log(probability(loss)))

    weight = np.where(weight > 0, weight, 1)  # y is 0 on the other rows, and no knot is below that
    reach = logit(np.maximum(top / weight, 1))
    knot = envelope_knot(bet, reach, weight=weight, offset=offset)
    return _envelope(bet, offset, weight, np.logaddexp(0, knot), logit, probability)


def _squared(bet: float, offset: Floats, top: Floats, weight: Floats) -> Minorant:
    weight = np.where(weight > 0, weight, 1)
    # The term is ln(1 + u²) and a constant, for a scaled residual u. It is convex up to u = 1.
    scale = bet * weight / (1 + bet * offset)
    end = np.sqrt(np.maximum(scale * top / weight, 1))

    def stays_below(u: Floats) -> np.typing.NDArray[np.bool_]:
        return np.asarray(np.log1p(u * u) + 2 * u / (1 + u * u) * (end - u) <= np.log1p(end * end))

    knot = bisect(stays_below, np.zeros_like(end), np.ones_like(end))[0]
    return _envelope(bet, offset, weight, knot**2 / scale, np.sqrt, lambda loss: 2 * np.sqrt(loss))


# Tighter than the chord, where y is a multiple of one of these losses.
ENVELOPES = {"log_loss": _logistic, "squared_error": _squared}
