"""Capacity by counting: dimensions, and the shatter coefficient S(n) in logs."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

from scipy.special import betaln
from scipy.stats import binom

from . import _checks as check

_VC_DIMENSIONS: dict[str, Callable[[int], int]] = {
    "half_lines": lambda d: 1,
    "intervals": lambda d: 2,
    "rectangles": lambda d: 2 * d,
    "half_spaces": lambda d: d + 1,
    "balls": lambda d: d + 1,
    "centered_ellipsoids": lambda d: d * (d + 1) // 2,
    "ellipsoids": lambda d: d * (d + 3) // 2 + 1,
}


def vc_dimension(family: str, n_features: int = 1) -> int:
    """The most points in d = `n_features` dimensions from which a family cuts every subset.

    "half_lines" (−∞, t]: 1. "intervals": 2. "rectangles", parallel to the axes: 2d. "half_spaces"
    and "balls": d + 1. For "centered_ellipsoids", d(d + 1)/2, and for "ellipsoids",
    d(d + 3)/2 + 1, are upper bounds.
    """
    d = check.count("n_features", n_features)
    if family not in _VC_DIMENSIONS:
        raise ValueError(f"family must be one of {list(_VC_DIMENSIONS)}, got {family!r}")
    if family in ("half_lines", "intervals") and d != 1:
        raise ValueError(f"{family} need one feature, got {d}; use 'half_spaces' or 'rectangles'")
    return _VC_DIMENSIONS[family](d)


def log_growth(n: float, dimension: float) -> float:
    """``ln S(n) ≤ min(p ln(en/p), n ln 2)``, for a VC dimension or pseudo-dimension p ≥ 1.

    For n < p only ``n ln 2`` applies.
    """
    n, p = check.count("n", n), check.number("dimension", dimension, 1)
    everything = n * math.log(2)
    return everything if n < p else min(everything, p * (1 + math.log(n / p)))


def log_sauer(n: float, dimension: float) -> float:
    """Sauer's lemma, ``ln S(n) ≤ ln Σ_(k ≤ d) C(n, k)``, for VC dimension d."""
    n, d = check.count("n", n), check.count("dimension", dimension, 0)
    if d == 0:
        return 0.0
    if n / 2 - d < 15 * math.sqrt(n):
        # Within 30 standard deviations of the middle the binomial tail does not underflow, and the
        # series below would be slow.
        return n * math.log(2) + math.log(binom.cdf(min(d, n), n, 0.5))
    total = term = 1.0
    for k in range(d, 0, -1):
        term *= k / (n - k + 1)
        total += term
        if term < 1e-17 * total:
            break
    return _log_choose(n, d) + math.log(total)


def _log_choose(n: int, k: int) -> float:
    """ln C(n, k) for 0 < k < n/2, without subtracting two huge log-factorials."""
    if n < 1000:
        return float(-math.log(n + 1) - betaln(n - k + 1, k + 1))
    # Stirling's series for ln(n!/(n − k)!); its next term is below 1e-16.
    rest = n - k
    falling = k * (math.log(n) - 1) - (rest + 0.5) * math.log1p(-k / n)
    falling += (1 / n - 1 / rest) / 12 - (1 / n**3 - 1 / rest**3) / 360
    return falling - math.lgamma(k + 1)


def _layers(widths: Sequence[int]) -> list[tuple[int, int, int]]:
    """For each layer: its depth, its units, and the parameters up to and including it."""
    sizes = [check.count("widths", width) for width in check.array("widths", widths, 1)]
    if len(sizes) < 3 or sizes[-1] != 1:
        raise ValueError(f"widths must be [inputs, hidden..., 1], such as [10, 64, 1], got {sizes}")
    totals = accumulate((inputs + 1) * units for inputs, units in pairwise(sizes))
    return [(depth, sizes[depth], total) for depth, total in enumerate(totals, start=1)]


def relu_log_growth(n: float, widths: Sequence[int]) -> float:
    """``ln S(n) ≤ Σ_l [ln 2 + W_l ln(2e n l k_l / W_l)]`` for a dense ReLU network with biases.

    `widths` is [inputs, hidden..., 1]. Layer l has k_l units, and layers 1 to l have W_l
    parameters. The result is ``n ln 2`` if that is less, or if some ``n k_l < W_l``
    (Bartlett, Harvey, Liaw and Mehrabian).
    """
    n, layers = check.count("n", n), _layers(widths)
    everything = n * math.log(2)
    if any(n * units < total for _, units, total in layers):
        return everything
    pieces = sum(
        math.log(2) + total * math.log(2 * math.e * n * depth * units / total)
        for depth, units, total in layers
    )
    return min(everything, pieces)


def relu_pseudo_dimension(widths: Sequence[int]) -> float:
    """``Pdim ≤ M + (Σ W_l) log₂(4eR log₂(2eR))``, with ``R = Σ l k_l`` over the M layers.

    The network and the symbols are those of `relu_log_growth`.
    """
    layers = _layers(widths)
    r = sum(depth * units for depth, units, _ in layers)
    parameters = sum(total for _, _, total in layers)
    return len(layers) + parameters * math.log2(4 * math.e * r * math.log2(2 * math.e * r))


def sigmoid_pseudo_dimension(n_parameters: int, n_units: int) -> float:
    """Diagnostic only: ``Pdim ≤ u² + 11u log₂(18uk)``, ``u = (W + 2)k``, for a sigmoid network.

    It has W parameters and k units, the output included (Karpinski and Macintyre). The constants
    have not been checked against the source, so this shows an order of size and guarantees nothing.
    """
    k = check.count("n_units", n_units)
    u = (check.count("n_parameters", n_parameters) + 2) * k
    return u * u + 11 * u * math.log2(18 * u * k)


def uniform_deviation(
    n: float, log_shatter: float, *, delta: float = 0.05, loss_range: float = 1.0
) -> float:
    """``sup |R̂ − R| ≤ B sqrt(2 (ln S + ln(2/δ)) / n)``, over a whole class, with chance 1 − δ.

    The loss has a range of length B, and `log_shatter` is ln S of its level sets. For a loss that
    is monotone in the score that is the model's ln S(n); for squared or absolute error, its
    ln S(2n). A result of B or more is vacuous.
    """
    level = (
        check.number("log_shatter", log_shatter, 0)
        + math.log(2)
        + check.log_inverse("delta", delta)
    )
    return check.positive("loss_range", loss_range) * math.sqrt(2 * level / check.count("n", n))
