"""How many rows and how much margin a certificate needs.

A size counts the rows that the measure averages over: for a group, divide it by the group's share.
"""

import math
from bisect import bisect_left

from dualfit import _core

from . import _checks as check
from ._counting import log_growth
from ._excess import vc_excess


def _rows(size: float, culprit: str) -> int:
    if not size < 2**62:
        raise ValueError(f"{culprit} is too small: it would take more than 2**62 rows")
    return math.ceil(size)


def sample_size_zero_events(limit: float, *, delta: float = 0.05) -> int:
    """``⌈ln δ / ln(1 − c)⌉``: the fewest rows that certify a rate ≤ c, if they hold no event."""
    size = _core.sample_size_zero_events(check.number("limit", limit), check.number("delta", delta))
    return _rows(size, "limit")


def sample_size_rate(rate: float, limit: float, *, delta: float = 0.05, beta: float = 0.1) -> int:
    """About how many rows tell a true rate p from a limit c, with probability 1 − β.

    It is ``[(z_δ sqrt(c(1 − c)) + z_β sqrt(p(1 − p))) / (c − p)]²``, or what a perfect sample needs
    if that is more. This is a normal approximation; `clopper_pearson_power` checks it exactly.
    """
    size = _core.sample_size_rate(
        check.number("rate", rate),
        check.number("limit", limit),
        check.number("delta", delta),
        check.number("beta", beta),
    )
    return _rows(size, "the distance from rate to limit")


def sample_size_normal(
    slack: float, sigma: float, *, delta: float = 0.05, beta: float = 0.1
) -> int:
    """``⌈((z_δ + z_β) σ / Δ)²⌉``: about how many rows tell a mean from a limit Δ away.

    σ is the standard deviation of one row. This is a normal approximation, for power 1 − β.
    """
    size = _core.sample_size_normal(
        check.number("sigma", sigma),
        check.number("slack", slack),
        check.number("delta", delta),
        check.number("beta", beta),
    )
    return _rows(size, "slack")


def sample_size_hoeffding(
    slack: float, *, delta: float = 0.05, beta: float = 0.1, loss_range: float = 1.0
) -> int:
    """``⌈B² (sqrt(ln 1/δ) + sqrt(ln 1/β))² / 2Δ²⌉`` rows suffice for any loss of range B.

    With them, Hoeffding's bound certifies a mean that is Δ inside its limit with probability 1 − β.
    """
    spread = math.sqrt(check.log_inverse("delta", delta)) + math.sqrt(
        check.log_inverse("beta", beta)
    )
    root = check.positive("loss_range", loss_range) * spread / check.positive("slack", slack)
    return _rows(root * root / 2, "slack")


def sample_size_vc(excess: float, dimension: float, *, delta: float = 0.05) -> int:
    """The fewest training rows for which `vc_excess` of `log_growth` is at most `excess`.

    It holds for every distribution, for 0/1 ERM over binary rules of VC dimension `dimension`.
    """
    excess = check.probability("excess", excess)

    def enough(n: int) -> bool:
        return vc_excess(n, log_growth(n, dimension), delta=delta) <= excess

    return _rows(bisect_left(range(2**62), True, lo=1, key=enough), "excess")


def clopper_pearson_power(n: float, rate: float, limit: float, *, delta: float = 0.05) -> float:
    """The exact probability that n rows with true rate `rate` certify a rate ≤ `limit`.

    It is ``P(Bin(n, rate) ≤ k)``, k being the most events that pass. It is not monotone in n.
    """
    return _core.clopper_pearson_power(
        check.count("n", n, 0),
        check.number("rate", rate),
        check.number("limit", limit),
        check.number("delta", delta),
    )


def neyman_pearson_rank(n: float, limit: float, *, delta: float = 0.05) -> int | None:
    """The rank of the threshold that keeps the false positive rate ≤ `limit`, with chance 1 − δ.

    Sort n held-out scores of negative rows upwards, and predict positive strictly above the k-th
    (counting from 1). k is the least with ``P(Bin(n, 1 − limit) ≥ k) ≤ δ``. There is none, and the
    result is None, when n is below `sample_size_zero_events`.
    """
    n = check.count("n", n, 0)
    above = _core.most_events_allowed(n, check.number("limit", limit), check.number("delta", delta))
    return None if above < 0 else n - above


def training_margin(
    width: float,
    sigma: float,
    *,
    n_holdout: float,
    n_train: float,
    n_active: int = 1,
    beta: float = 0.1,
) -> float:
    """How far inside its limit to train, so that certification passes with probability 1 − β.

    It is ``width + z_(β/m) σ sqrt(1/n_holdout + 1/n_train)``, for m = `n_active` binding
    constraints. `width` is the predicted width of the certificate and σ the standard deviation of
    one row; neither may come from the held-out rows. For a flexible model, add its optimism:
    validation risk minus training risk.
    """
    return _core.training_margin(
        check.number("width", width),
        check.number("sigma", sigma),
        check.number("n_holdout", n_holdout),
        check.number("n_train", n_train),
        check.count("n_active", n_active),
        check.number("beta", beta),
    )
