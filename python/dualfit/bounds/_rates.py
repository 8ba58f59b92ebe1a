"""Exact bounds on rates and their comparisons, from unweighted i.i.d. held-out rows."""

from numpy.typing import ArrayLike

from dualfit import _core

from . import _checks as check


def clopper_pearson_upper(k: float, n: float, *, delta: float = 0.05) -> float:
    """Upper bound on a rate from k events in n rows: U solves ``P(Bin(n, U) ≤ k) = δ``.

    The rows must be unweighted, with values of 0 or 1. No rows gives 1.
    """
    return _core.clopper_pearson_upper(
        check.count("k", k, 0), check.count("n", n, 0), check.number("delta", delta)
    )


def clopper_pearson_lower(k: float, n: float, *, delta: float = 0.05) -> float:
    """Lower bound on a rate from k events in n rows: L solves ``P(Bin(n, L) ≥ k) = δ``.

    The rows must be unweighted, with values of 0 or 1. No rows gives 0.
    """
    return _core.clopper_pearson_lower(
        check.count("k", k, 0), check.count("n", n, 0), check.number("delta", delta)
    )


def _interval(k: float, n: float, delta: float, suffix: str = "") -> _core.Interval:
    n = check.count(f"n{suffix}", n, 0)
    k = check.count(f"k{suffix}", check.number(f"k{suffix}", k, 0, n), 0)
    side = check.probability("delta", delta) / 2
    return _core.Interval(
        _core.clopper_pearson_lower(k, n, side), _core.clopper_pearson_upper(k, n, side)
    )


def difference_upper(
    k_a: float, n_a: float, k_b: float, n_b: float, *, delta: float = 0.05
) -> float:
    """``p_a − p_b ≤ U_a(δ/2) − L_b(δ/2)``, by Clopper-Pearson. The groups may overlap."""
    return _core.difference_upper(
        _interval(k_a, n_a, delta, "_a"), _interval(k_b, n_b, delta, "_b")
    )


def ratio_lower(k_a: float, n_a: float, k_b: float, n_b: float, *, delta: float = 0.05) -> float:
    """``p_a / p_b ≥ L_a(δ/2) / U_b(δ/2)``, by Clopper-Pearson. The groups may overlap."""
    return _core.ratio_lower(_interval(k_a, n_a, delta, "_a"), _interval(k_b, n_b, delta, "_b"))


def gap_upper(k: ArrayLike, n: ArrayLike, *, delta: float = 0.05) -> float:
    """The largest rate minus the smallest is at most ``max over a ≠ b of U_a(δ/2) − L_b(δ/2)``.

    `k` and `n` hold each group's events and rows. δ is not divided by the number of groups, since
    only the truly widest pair has to be covered. List the groups beforehand, and keep empty ones.
    """
    events, rows = check.array("k", k, 1), check.array("n", n, 1)
    check.same_length("n", rows, "k", events)
    return _core.gap_upper([_interval(a, b, delta) for a, b in zip(events, rows, strict=True)])
