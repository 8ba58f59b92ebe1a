"""Convex functions of a model that lie below a row's log-wealth, ln(1 + a(y + offset)).

y is the row's weighted loss, from 0 to `top`. The log-wealth is concave in y, so it is no convex
function of the model, and its own minimum could not be proved.
"""

import numpy as np

from .. import _core
from .._base.arrays import Floats
from ..bounds import envelope_knot
from ..bounds._bisect import bisect


def minorant(
    loss: str | None, bet: float, offset: Floats, top: Floats, weight: Floats
) -> _core.LogWealth:
    """The chord, which suits any convex loss; or a tighter one, if y is a multiple of `loss`."""
    if loss not in _KNOTS:
        return _core.LogWealth("", bet, offset, weight, top)
    weight = np.where(weight > 0, weight, 1)  # y is 0 on the other rows, and no knot is below that
    return _core.LogWealth(loss, bet, offset, weight, _KNOTS[loss](bet, offset, top, weight))


def _logistic_knot(bet: float, offset: Floats, top: Floats, weight: Floats) -> Floats:
    most = np.maximum(top / weight, 1)
    logit = most + np.log(-np.expm1(-most))
    return np.asarray(np.logaddexp(0, envelope_knot(bet, logit, weight=weight, offset=offset)))


def _squared_knot(bet: float, offset: Floats, top: Floats, weight: Floats) -> Floats:
    # The term is ln(1 + u²) and a constant, for a scaled residual u. It is convex up to u = 1.
    scale = bet * weight / (1 + bet * offset)
    end = np.sqrt(np.maximum(scale * top / weight, 1))

    def stays_below(u: Floats) -> np.typing.NDArray[np.bool_]:
        return np.asarray(np.log1p(u * u) + 2 * u / (1 + u * u) * (end - u) <= np.log1p(end * end))

    knot = bisect(stays_below, np.zeros_like(end), np.ones_like(end))[0]
    return np.asarray(knot**2 / scale)


# The loss up to which the log-wealth itself serves.
_KNOTS = {"log_loss": _logistic_knot, "squared_error": _squared_knot}
