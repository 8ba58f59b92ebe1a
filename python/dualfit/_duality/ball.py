"""A lower bound on the risk of every feasible model in a ball, by betting on held-out rows.

At the best feasible model, which is unknown but not random, the per-row Lagrangian Y has a mean of
at most its risk plus λ·c. So the product of 1 + a(Y − V) over the rows is seldom large there, and
it is at least its minimum over the ball. That minimum is proved on a convex minorant.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .. import _core, bounds
from .._base.arrays import Floats
from .minorants import minorant

Rows = NDArray[np.intp]

FEWEST_ROWS = 50
_SHARP = 1e-12
_TOLERANCE = 2e-4  # of the minimum, as a share of the mean loss
_MOST_STAKE = 0.9  # the share of its wealth that a bet may lose on one row


def usable(risk: _core.Risk, losses: list[_core.Loss], sign: float) -> bool:
    """Whether sign × risk is one mean of a convex loss that is never negative."""

    def suits(loss: _core.Loss) -> bool:
        floored = loss.range is not None and loss.range[0] >= 0
        return loss.convex and (loss.grows or floored)

    return risk.plain and all(sign * w > 0 and suits(losses[i]) for i, w in risk.losses)


@dataclass
class RowLagrangian:
    """Y = the sum of ``weights[i]`` × loss i, plus `offset`. `limits` is λ·c."""

    held: _core.HeldOutRisk
    weights: dict[int, Floats] = field(default_factory=dict)
    offset: Floats | float = 0.0
    limits: float = 0.0

    def add(self, risk: _core.Risk, factor: float, limit: float = 0.0) -> None:
        """Rows outside the risk's group count as `limit`, so Y needs no share of the group."""
        members = self.held.members(risk)
        for index, weight in risk.losses:
            self.weights[index] = self.weights.get(index, 0.0) + factor * weight * members
        self.offset = self.offset + factor * limit * (1 - members)
        self.limits += factor * limit

    def at(self, scores: Floats) -> Floats:
        """Each row's Y less its offset."""
        parts = (w * self.held.loss(index, scores, _SHARP) for index, w in self.weights.items())
        return sum(parts, np.zeros(self.held.rows))

    def only_loss(self) -> str | None:
        """The name of the loss of one output that Y is a multiple of, if it is."""
        names = {self.held.losses[index].name for index in self.weights}
        return names.pop() if len(names) == 1 and self.held.outputs == 1 else None


class Ball:
    """The models of norm at most `radius`, and the rows to judge them on.

    A few rows choose the bet and the clip, and are left out, so that both are fixed beforehand.
    """

    def __init__(self, held: _core.HeldOutRisk, radius: float, delta: float) -> None:
        self.held, self.radius, self.delta = held, radius, delta
        self.theta = held.theta()
        self.scores = held.scores(self.theta)
        order = np.random.default_rng(0).permutation(held.rows)
        self.pilot, self.rows = map(np.sort, np.split(order, [min(held.rows // 10, 1000)]))
        self._reach = radius * held.feature_norms()

    def lower_bound(self, lagrangian: RowLagrangian, baseline: Floats, ceiling: float) -> float:
        """On the least mean of Y − λ·c − `baseline`, for a baseline from 0 to `ceiling`."""
        top, offset = self._largest(lagrangian), lagrangian.offset - baseline
        weight, fitted = np.sum([*lagrangian.weights.values()], 0), lagrangian.at(self.scores)

        def wealth(bet: float, rows: Rows) -> _core.LogWealth:
            return minorant(lagrangian.only_loss(), bet, offset[rows], top[rows], weight[rows])

        def bound(bet: float, mean_log: float) -> float:
            n = len(self.rows)
            return bounds.optimum_lower_betting(
                n * mean_log, n, bet=bet, weighted_limits=lagrangian.limits, delta=self.delta
            )

        def promise(bet: float) -> float:
            return bound(bet, float(wealth(bet, self.pilot)(fitted[self.pilot])[0].mean()))

        unit = float(fitted[self.pilot].mean()) + lagrangian.limits or 1.0
        bets = 2.0 ** np.arange(-10, 4) / unit / math.sqrt(len(self.rows) / 100)
        bet = max(np.unique(bets.clip(0, _MOST_STAKE / ceiling if ceiling else None)), key=promise)
        tangent = self.held.lowest_tangent(
            dict(lagrangian.weights.items()),
            self.rows.tolist(),
            wealth(bet, self.rows),
            self.radius,
            bet * unit,
            _TOLERANCE,
        )
        return bound(bet, bet * unit * bounds.minimum_lower_on_ball(*tangent, radius=1))

    def _largest(self, lagrangian: RowLagrangian) -> Floats:
        """A convex loss is largest at a corner of the diamond around a row's possible scores."""
        outputs = self.held.outputs
        corners = math.sqrt(outputs) * np.vstack([np.eye(outputs), -np.eye(outputs)])
        values = [lagrangian.at(np.outer(corner, self._reach).ravel()) for corner in corners]
        return np.asarray(np.max(values, axis=0))
