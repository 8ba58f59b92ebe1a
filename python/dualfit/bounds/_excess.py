"""The excess risk ``R(ĥ) − inf R`` of a rule ĥ that minimises training risk on n i.i.d. rows.

Losses lie in [0, 1]. Shatter coefficients and VC dimensions are for binary rules under 0/1 loss.
"""

import math

from . import _checks as check
from ._counting import uniform_deviation


def _per_row(n: float, log_size: float, level: float) -> float:
    return (check.number("log_size", log_size, 0) + level) / check.count("n", n)


def finite_class_excess(n: float, log_size: float, *, delta: float = 0.05) -> float:
    """``excess ≤ sqrt(2 ln(#H/δ) / n)`` with probability 1 − δ, for ERM over a fixed list H.

    `log_size` is ln #H, and the loss lies in [0, 1].
    """
    return math.sqrt(2 * _per_row(n, log_size, check.log_inverse("delta", delta)))


def finite_class_expected_excess(n: float, log_size: float) -> float:
    """``E excess ≤ sqrt(2 (ln #H + 1) / n)``, in the setting of `finite_class_excess`."""
    return math.sqrt(2 * _per_row(n, log_size, 1))


def realizable_risk(n: float, log_size: float, *, delta: float = 0.05) -> float:
    """``R ≤ ln(#H/δ) / n`` with probability 1 − δ, for every rule of H with no training loss.

    `log_size` is ln #H, and the loss lies in [0, 1].
    """
    return _per_row(n, log_size, check.log_inverse("delta", delta))


def realizable_expected_risk(n: float, log_size: float) -> float:
    """``E R(ĥ) ≤ (ln #H + 1) / n``, for ERM over a fixed list that holds a rule of risk 0."""
    return _per_row(n, log_size, 1)


def vc_tail(n: float, log_shatter: float, deviation: float) -> float:
    """The VC inequality ``P(sup |R̂ − R| ≥ t) ≤ 2S exp(−n t²/2)``, for binary rules, 0/1 loss.

    `log_shatter` is ln S(n). The result is not capped at 1, and is infinite if it overflows.
    """
    t = check.number("deviation", deviation, 0)
    exponent = check.number("log_shatter", log_shatter, 0) - check.count("n", n) * t * t / 2
    try:
        return 2 * math.exp(exponent)
    except OverflowError:
        return math.inf


def vc_excess(n: float, log_shatter: float, *, delta: float = 0.05) -> float:
    """``excess ≤ sqrt(8 ln(2S/δ) / n)`` with probability 1 − δ, for 0/1 ERM over binary rules.

    `log_shatter` is ln S(n). A result of 1 or more is vacuous.
    """
    return 2 * uniform_deviation(n, log_shatter, delta=delta)


def coin_bias_lower(n: float, bias: float) -> float:
    """Any guess at which way a coin leans errs with chance ``≥ ½ exp(−2ε(√n + nε) / (1 − ε))``.

    The coin is flipped n times, and lands heads with probability (1 ± ε)/2, the sign being fair.
    """
    n, bias = check.count("n", n), check.probability("bias", bias)
    return math.exp(-2 * bias * (math.sqrt(n) + n * bias) / (1 - bias)) / 2


def minimax_lower(n: float, dimension: int) -> float:
    """For any learner, some distribution has ``E excess ≥ ½ e⁻⁸ sqrt(d/n)``; needs n ≥ 4d.

    d is the VC dimension. This is a worst case, and says nothing about a given data set.
    """
    d = check.count("dimension", dimension)
    return math.exp(-8) / 2 * math.sqrt(d / check.count("n", n, 4 * d))


def minimax_lower_realizable(n: float, dimension: int) -> float:
    """For any learner, some distribution with a perfect rule has ``E R ≥ (d − 1) / 2e(n + 1)``.

    d is the VC dimension, and n must be at least d − 1.
    """
    d = check.count("dimension", dimension)
    return (d - 1) / (2 * math.e * (check.count("n", n, max(1, d - 1)) + 1))
