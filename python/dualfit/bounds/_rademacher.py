"""Capacity by norms: the Rademacher complexity ``Rad = E sup (1/n) Σ ε_j f(x_j)`` on a sample."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _checks as check
from ._checks import Floats
from ._concentration import hoeffding_width


def rademacher_deviation(
    n: float,
    complexity: float,
    *,
    delta: float = 0.05,
    lipschitz: float = 1.0,
    loss_range: float = 1.0,
) -> float:
    """``sup (R − R̂) ≤ 2L Rad + 3B sqrt(ln(2/δ) / 2n)``, with probability 1 − δ.

    The loss has range B and is L-Lipschitz in the score, which the 0/1 loss is not. For both
    sides at once, halve δ.
    """
    width = hoeffding_width(n, delta=check.probability("delta", delta) / 2, loss_range=loss_range)
    slope = check.number("lipschitz", lipschitz, 0)
    return 2 * slope * check.number("complexity", complexity, 0) + 3 * width


def rademacher_linear(n: float, *, radius: float, input_norm: float) -> float:
    """``Rad ≤ rX / √n`` for linear scores with ‖w‖₂ ≤ r.

    X = `input_norm` is the root mean square of ‖x‖₂ over the rows, a 1 being appended to x for the
    bias. For a ball in the space of a fixed kernel K, it is ``sqrt(trace K / n)``.
    """
    scale = check.number("radius", radius, 0) * check.number("input_norm", input_norm, 0)
    return scale / math.sqrt(check.count("n", n))


def rademacher_relu(n: float, *, radius: float, input_norm: float) -> float:
    """``Rad ≤ 2rX / √n`` for one hidden ReLU layer with ``Σ |a_k| ‖w_k‖₂ ≤ r``, no output bias."""
    return 2 * rademacher_linear(n, radius=radius, input_norm=input_norm)


def rademacher_sigmoid(
    n: float, *, output_radius: float, hidden_radius: float, offset: float, input_norm: float
) -> float:
    """``Rad ≤ (r_a r_w X/4 + b) / √n`` for one hidden sigmoid layer.

    The output weights have ``‖a‖₁ ≤ r_a``, every unit has ``‖w_k‖₂ ≤ r_w``, and `offset` is a b
    with ``|bias + Σ a_k / 2| ≤ b``.
    """
    radius = check.number("output_radius", output_radius, 0) * check.number(
        "hidden_radius", hidden_radius, 0
    )
    slope = rademacher_linear(n, radius=radius / 4, input_norm=input_norm)
    return slope + check.number("offset", offset, 0) / math.sqrt(n)


def rademacher_deep_relu(n: float, *, depth: int, radius: float, input_norm: float) -> float:
    """``Rad ≤ (sqrt(2M ln 2) + 1) rX / √n`` for a ReLU network of M = `depth` weight matrices.

    r bounds the product of their Frobenius norms (Golowich, Rakhlin and Shamir).
    """
    factor = math.sqrt(2 * check.count("depth", depth) * math.log(2)) + 1
    return factor * rademacher_linear(n, radius=radius, input_norm=input_norm)


def rademacher_sets(n: float, log_shatter: float) -> float:
    """``E sup |(1/n) Σ ε_j 1[x_j ∈ A]| ≤ sqrt(2 ln(2S) / n)``, for sets that cut S subsets."""
    level = math.log(2) + check.number("log_shatter", log_shatter, 0)
    return math.sqrt(2 * level / check.count("n", n))


def radius_union(
    norm: float, *, base: float = 1.0, growth: float = 2.0, delta: float = 0.05
) -> tuple[float, float]:
    """The (radius, δ) with which a norm bound may be applied to a fitted `norm`.

    The radius is the first ``base · growth^j`` that covers the norm, and its level is
    ``δ / ((j + 1)(j + 2))``. These levels sum to δ. Fix `base` and `growth` before fitting.
    """
    norm, base = check.number("norm", norm, 0), check.positive("base", base)
    if check.number("growth", growth) <= 1:
        raise ValueError(f"growth must be above 1, got {growth}")
    j = math.floor(math.log(max(norm, base) / base, growth))
    while base * growth**j < norm:  # rounding the logarithm up would misplace exact powers
        j += 1
    return base * growth**j, check.probability("delta", delta) / ((j + 1) * (j + 2))


class _Estimate(NamedTuple):
    estimate: float
    standard_error: float


def rademacher_monte_carlo(
    functions: ArrayLike | Callable[[Floats], float],
    n: int | None = None,
    *,
    draws: int = 1000,
    random_state: int = 0,
) -> _Estimate:
    """Estimate ``E sup (1/n) Σ ε_j f(x_j)`` from random signs ε, as (estimate, standard_error).

    `functions` is a matrix with a row of values f(x_1), ..., f(x_n) for each function. For an
    infinite class, pass n and a callable that maps n signs to that supremum, the 1/n included.
    The result is an estimate, not a bound, and is too low if the supremum is only approximated.
    """
    if callable(functions):
        if n is None:
            raise ValueError("n, the number of rows, is needed when functions is a callable")
        supremum, n = functions, check.count("n", n)
    else:
        values = check.array("functions", functions, 2)
        if values.size == 0 or n not in (None, values.shape[1]):
            raise ValueError(
                f"functions must have a row for each function and n columns, got {values.shape}"
            )
        n = values.shape[1]

        def supremum(signs: Floats, /) -> float:
            return float(np.max(values @ signs)) / len(signs)

    rng = np.random.default_rng(check.count("random_state", random_state, 0))
    suprema = [
        check.number("the value returned by functions", supremum(rng.choice([-1.0, 1.0], n)))
        for _ in range(check.count("draws", draws, 2))
    ]
    return _Estimate(float(np.mean(suprema)), float(np.std(suprema, ddof=1) / math.sqrt(draws)))
