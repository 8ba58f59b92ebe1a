"""Bounds on the mean and the tail mean of a bounded loss, from i.i.d. held-out rows."""

import numpy as np
from numpy.typing import ArrayLike

from dualfit import _core

from . import _checks as check
from ._checks import Floats


def _sample(
    values: ArrayLike,
    low: float,
    high: float,
    weights: ArrayLike | None,
    max_weight: float | None,
    shuffle: bool,
    random_state: int,
) -> tuple[Floats, float, float, Floats | None, float]:
    """The leading arguments of the core's bounds."""
    x = check.array("values", values, 1)
    low, high = check.number("low", low), check.number("high", high)
    seed = check.count("random_state", random_state, 0)
    order = np.random.default_rng(seed).permutation(len(x)) if shuffle else slice(None)
    if weights is None:
        return x[order], low, high, None, 1.0
    if max_weight is None:
        raise ValueError("weights need max_weight: the largest weight that any row could have")
    w = check.array("weights", weights, 1)
    check.same_length("weights", w, "values", x)
    return x[order], low, high, w[order], check.number("max_weight", max_weight)


def betting_upper(
    values: ArrayLike,
    *,
    delta: float = 0.05,
    low: float = 0.0,
    high: float = 1.0,
    weights: ArrayLike | None = None,
    max_weight: float | None = None,
    shuffle: bool = True,
    random_state: int = 0,
) -> float:
    """Upper bound on a mean, which adapts to the variance (Waudby-Smith and Ramdas).

    It is the least u, from the sample mean upwards, at which the wealth ``Π (1 + b_j (u − x_j))``
    ever reaches 1/δ. Each bet b_j depends on earlier rows only.

    Parameters
    ----------
    values
        One loss for each row.
    delta
        The probability that the bound is wrong.
    low, high
        A range known beforehand. The extremes of the sample are not one.
    weights, max_weight
        Importance weights (never counts), and a cap on them known beforehand. The bound is then on
        ``E[w x] / E[w]``.
    shuffle, random_state
        An order that depends on the values voids the bound, so rows are shuffled first. Trying
        several seeds voids it too.
    """
    sample = _sample(values, low, high, weights, max_weight, shuffle, random_state)
    return _core.betting_upper(*sample, check.number("delta", delta))


def betting_lower(
    values: ArrayLike,
    *,
    delta: float = 0.05,
    low: float = 0.0,
    high: float = 1.0,
    weights: ArrayLike | None = None,
    max_weight: float | None = None,
    shuffle: bool = True,
    random_state: int = 0,
) -> float:
    """Lower bound on a mean: the mirror image of `betting_upper`, with the same arguments."""
    sample = _sample(values, low, high, weights, max_weight, shuffle, random_state)
    return _core.betting_lower(*sample, check.number("delta", delta))


def cvar_upper(
    values: ArrayLike,
    alpha: float,
    *,
    threshold: float,
    delta: float = 0.05,
    low: float = 0.0,
    high: float = 1.0,
    weights: ArrayLike | None = None,
    max_weight: float | None = None,
    shuffle: bool = True,
    random_state: int = 0,
) -> float:
    """Upper bound ``min(high, t + U/α)`` on the mean over the worst share `alpha` of rows.

    U is `betting_upper` of ``(x − t)₊``, whose other arguments apply. The `threshold` t must not
    depend on these rows; the (1 − α)-quantile of the training losses is a good choice.
    """
    return _core.cvar_upper(
        *_sample(values, low, high, weights, max_weight, shuffle, random_state),
        check.number("alpha", alpha),
        check.number("threshold", threshold),
        check.number("delta", delta),
    )


def cvar_lower(
    values: ArrayLike,
    alpha: float,
    *,
    cells: int = 100,
    delta: float = 0.05,
    low: float = 0.0,
    high: float = 1.0,
    weights: ArrayLike | None = None,
    max_weight: float | None = None,
    shuffle: bool = True,
    random_state: int = 0,
) -> float:
    """Lower bound ``min over i of t_i + L_(i+1)/α`` on the mean over the worst share `alpha`.

    The t_i cut [low, high] into `cells` equal cells, and L_i is `betting_lower` of ``(x − t_i)₊``,
    whose other arguments apply. δ is not split among the cells, so more of them cost only time.
    """
    return _core.cvar_lower(
        *_sample(values, low, high, weights, max_weight, shuffle, random_state),
        check.number("alpha", alpha),
        check.count("cells", cells),
        check.number("delta", delta),
    )
