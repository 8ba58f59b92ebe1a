"""Lower bounds on the best risk P that any feasible model of a class can have.

The best feasible model is unknown but not random, so no capacity term arises. The class and the
limits must be fixed independently of the rows, and every minimum passed in must be a proved lower
bound on the global one.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from . import _checks as check
from ._bisect import bisect
from ._checks import Floats
from ._concentration import bernoulli_kl, hoeffding_width, kl_lower


def optimum_lower_hoeffding(
    dual_value: float, n: float, *, loss_range: float, delta: float = 0.05
) -> float:
    """``P ≥ d − W sqrt(ln(1/δ) / 2n)``, with probability 1 − δ.

    d is a proved lower bound on the Lagrangian's minimum over n held-out rows, for multipliers λ
    fixed beforehand. With loss i in [0, B_i], `loss_range` is ``W = B₀ + Σ λ_i B_i``.
    """
    width = hoeffding_width(n, delta=delta, loss_range=loss_range)
    return check.number("dual_value", dual_value) - width


def optimum_lower_kl(
    dual_value: float,
    n: float,
    *,
    loss_range: float,
    weighted_limits: float = 0.0,
    delta: float = 0.05,
) -> float:
    """``P ≥ W kl_lower((d + λ·c) / W) − λ·c``, where `weighted_limits` is λ·c.

    The setting is that of `optimum_lower_hoeffding`, which this improves on. For a dual value at
    limits widened by `relaxed_limit`, on any rows, take W = B₀ and leave `weighted_limits` at 0.
    """
    scale = check.positive("loss_range", loss_range)
    offset = check.number("weighted_limits", weighted_limits)
    mean = (check.number("dual_value", dual_value) + offset) / scale
    return scale * kl_lower(min(max(mean, 0.0), 1.0), n, delta=delta) - offset


def optimum_lower_betting(
    log_wealth: float, n: float, *, bet: float, weighted_limits: float = 0.0, delta: float = 0.05
) -> float:
    """``P − E V ≥ expm1((M − ln(1/δ)) / n) / a − λ·c``, with probability 1 − δ.

    M = `log_wealth` is a proved lower bound on ``min Σ ln(1 + a (Y_j − V_j))`` over the class, on n
    held-out rows, where ``Y = ℓ₀ + Σ λ_i ℓ_i ≥ 0``. The `bet` a, the multipliers and the baseline V
    are fixed beforehand, with aV < 1 on every possible row. `weighted_limits` is λ·c.
    """
    surplus = check.number("log_wealth", log_wealth) - check.log_inverse("delta", delta)
    growth = math.expm1(surplus / check.count("n", n))
    return growth / check.positive("bet", bet) - check.number("weighted_limits", weighted_limits)


def relaxed_limit(limit: float, n: float, *, delta: float = 0.05, loss_range: float = 1.0) -> float:
    """A limit c⁺ that a fixed model with true mean ≤ c meets on n rows, with probability 1 − δ.

    It is the largest value in [c, B] with ``n kl(c⁺/B ‖ c/B) ≤ ln(1/δ)``, for a loss in [0, B].
    """
    scale = check.positive("loss_range", loss_range)
    share = check.number("limit", limit, 0, scale) / scale
    budget = check.log_inverse("delta", delta) / check.count("n", n)
    return scale * float(bisect(lambda u: bernoulli_kl(u, share) <= budget, share, 1.0)[1])


def minimum_lower_strongly_convex(value: float, gradient_norm: float, *, modulus: float) -> float:
    """``min F ≥ F(θ) − ‖g‖² / 2μ``, from the value and a full-sample subgradient at any θ.

    F must be μ-strongly convex in every direction, which an unpenalised intercept breaks.
    """
    norm = check.number("gradient_norm", gradient_norm, 0)
    return check.number("value", value) - norm * norm / (2 * check.positive("modulus", modulus))


def minimum_lower_on_ball(
    value: float, gradient: ArrayLike, point: ArrayLike, *, radius: float
) -> float:
    """``min F ≥ F(θ) − g·θ − r‖g‖`` over ‖θ‖₂ ≤ r, for convex F with subgradient g at `point`."""
    g, theta = check.array("gradient", gradient, 1), check.array("point", point, 1)
    check.same_length("point", theta, "gradient", g)
    descent = g @ theta + check.number("radius", radius, 0) * np.linalg.norm(g)
    return check.number("value", value) - float(descent)


def envelope_knot(
    bet: float, max_score: ArrayLike, *, weight: ArrayLike = 1.0, offset: ArrayLike = 0.0
) -> float | Floats:
    """Where ``h(u) = ln(1 + a (w ln(1 + e^u) + k))`` leaves its convex envelope on u ≤ S.

    h is convex, then concave. Following h up to the knot and its tangent beyond gives a smooth
    convex minorant, whose minimum can be proved for `optimum_lower_betting`. The knot is S if h is
    convex up to there. S, w and k may be arrays, with an entry for each row.
    """
    a = check.positive("bet", bet)
    s, w, k = np.broadcast_arrays(
        check.array("max_score", max_score),
        check.array("weight", weight),
        check.array("offset", offset),
    )
    if np.any(s < 0):
        raise ValueError(f"max_score must be at least 0, got {s.min()}")
    if np.any(w <= 0):
        raise ValueError(f"weight must be positive, got {w.min()}")
    if np.any(a * k <= -1):
        raise ValueError(f"bet × offset must be above -1, got {a * k.min()}; lower the bet")

    def gain(u: Floats) -> Floats:
        return np.asarray(a * (w * np.logaddexp(0, u) + k))

    def tangent_at_end(u: Floats) -> Floats:
        g = gain(u)
        return np.asarray(np.log1p(g) + a * w * expit(u) / (1 + g) * (s - u))

    end = np.log1p(gain(s))
    convex = (1 + gain(s)) * np.exp(-s) >= a * w  # h″(S) ≥ 0
    knot = bisect(lambda u: tangent_at_end(u) <= end, np.where(convex, s, -s - 40), s)[0]
    return knot if knot.ndim else float(knot)
