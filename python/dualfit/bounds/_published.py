"""Diagnostics: formulas as printed by Chamon, Paternain, Calvo-Fullana and Ribeiro (2020).

They are for comparison with the paper. None of them is a guarantee.
"""

import math

from . import _checks as check


def _bracket(n: float, dimension: float, delta: float) -> float:
    capacity = check.number("dimension", dimension, 0) * math.log(2 * check.count("n", n))
    return 1 + math.log(4) + check.log_inverse("delta", delta) + capacity


def published_deviation(
    n: float, dimension: float, *, delta: float = 0.05, loss_range: float = 1.0
) -> float:
    """Diagnostic only: the paper's ``V_N = 2B sqrt((1 + ln(4/δ) + d ln 2N) / N)`` (appendix C).

    It does not bound the error of the dual value, as claimed. Use `uniform_deviation`.
    """
    scale = 2 * check.positive("loss_range", loss_range)
    return scale * math.sqrt(_bracket(n, dimension, delta) / n)


def published_deviation_eq6(
    n: float, dimension: float, *, delta: float = 0.05, loss_range: float = 1.0
) -> float:
    """Diagnostic only: V_N as misprinted in equation 6, ``2B (1 + ln(4/δ) + d ln 2N) / √N``."""
    scale = 2 * check.positive("loss_range", loss_range)
    return scale * _bracket(n, dimension, delta) / math.sqrt(n)


def published_duality_gap(
    n: float,
    dimension: float,
    multiplier_norm: float,
    *,
    epsilon: float = 0.0,
    lipschitz: float = 1.0,
    delta: float = 0.05,
    loss_range: float = 1.0,
) -> float:
    """Diagnostic only: the paper's Theorem 1, ``(1 + ‖λ‖₁) Lε + V_N``.

    It is false as stated, because the multipliers also magnify the constraints' sampling error.
    Use `duality_gap_bound`.
    """
    norm = check.number("multiplier_norm", multiplier_norm, 0)
    approximation = check.number("lipschitz", lipschitz, 0) * check.number("epsilon", epsilon, 0)
    deviation = published_deviation(n, dimension, delta=delta, loss_range=loss_range)
    return (1 + norm) * approximation + deviation
