"""Classical inequalities for the mean of n i.i.d. bounded values."""

import math

import numpy as np

from . import _checks as check
from ._bisect import bisect
from ._checks import Floats


def hoeffding_width(n: float, *, delta: float = 0.05, loss_range: float = 1.0) -> float:
    """One-sided width ``B sqrt(ln(1/δ) / 2n)``, for values in a range of length B."""
    scale = check.positive("loss_range", loss_range)
    return scale * math.sqrt(check.log_inverse("delta", delta) / (2 * check.count("n", n)))


def hoeffding_tail(n: float, deviation: float, *, loss_range: float = 1.0) -> float:
    """``P(|mean − E| > t) ≤ 2 exp(−2n t² / B²)``, for one function fixed beforehand.

    The result is not capped at 1.
    """
    t = check.number("deviation", deviation, 0) / check.positive("loss_range", loss_range)
    return 2 * math.exp(-2 * check.count("n", n) * t * t)


def bernstein_width(
    n: float, variance: float, *, delta: float = 0.05, loss_range: float = 1.0
) -> float:
    """One-sided empirical Bernstein width ``sqrt(2V ln(2/δ) / n) + 7B ln(2/δ) / 3(n − 1)``.

    V is the unbiased sample variance of n ≥ 2 values in a range of length B (Maurer and Pontil).
    """
    n = check.count("n", n, 2)
    level = math.log(2) + check.log_inverse("delta", delta)
    spread = math.sqrt(2 * check.number("variance", variance, 0) * level / n)
    return spread + 7 * check.positive("loss_range", loss_range) * level / (3 * (n - 1))


def bernoulli_kl(a: float | Floats, b: float | Floats) -> Floats:
    """``kl(a‖b) = a ln(a/b) + (1 − a) ln((1 − a)/(1 − b))``, accurate when a is close to b."""

    def term(p: float | Floats, q: float | Floats, difference: float | Floats) -> Floats:
        with np.errstate(all="ignore"):
            relative = np.divide(difference, q)
            log_ratio = np.where(abs(relative) < 0.5, np.log1p(relative), np.log(p) - np.log(q))
            return np.where(np.equal(p, 0), 0.0, p * log_ratio)

    return term(a, b, a - b) + term(1 - a, 1 - b, b - a)


def _invert_kl(mean: float, n: float, delta: float, towards: float) -> float:
    mean = check.number("mean", mean, 0, 1)
    budget = check.log_inverse("delta", delta) / check.count("n", n)
    return float(bisect(lambda u: bernoulli_kl(mean, u) <= budget, mean, towards)[1])


def kl_upper(mean: float, n: float, *, delta: float = 0.05) -> float:
    """Chernoff's upper bound: the largest U with ``n kl(mean‖U) ≤ ln(1/δ)``.

    `mean` is the sample mean of n values in [0, 1]. It is never wider than Hoeffding's bound.
    """
    return _invert_kl(mean, n, delta, 1.0)


def kl_lower(mean: float, n: float, *, delta: float = 0.05) -> float:
    """Chernoff's lower bound: the least L with ``n kl(mean‖L) ≤ ln(1/δ)``; values in [0, 1]."""
    return _invert_kl(mean, n, delta, 0.0)
