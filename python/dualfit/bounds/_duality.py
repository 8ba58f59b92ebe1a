"""How far the empirical dual value D̂ is from the population optimum P*."""

from . import _checks as check


def duality_gap_bound(
    multiplier_norm: float,
    *,
    objective_deviation: float,
    constraint_deviation: float,
    epsilon: float = 0.0,
    lipschitz: float = 1.0,
) -> float:
    """``|D̂ − P*| ≤ (1 + Λ) Lε + ζ₀ + Λ max ζ_i``, with probability 1 − δ.

    Λ bounds the 1-norm of both the population and the empirical multipliers. ζ₀ and max ζ_i are
    the `uniform_deviation` of the objective and the largest among the m constraints, each on its
    own rows at level δ/(m + 1). Losses are bounded, convex and L-Lipschitz in the prediction. The
    models approximate a convex class of functions to within ε, which cannot be estimated from
    data, and one of them meets every constraint with more than Lε to spare.
    """
    norm = check.number("multiplier_norm", multiplier_norm, 0)
    approximation = check.number("lipschitz", lipschitz, 0) * check.number("epsilon", epsilon, 0)
    return (
        (1 + norm) * approximation
        + check.number("objective_deviation", objective_deviation, 0)
        + norm * check.number("constraint_deviation", constraint_deviation, 0)
    )


def slater_multiplier_bound(objective: float, slack: float, *, dual_value: float = 0.0) -> float:
    """``‖λ*‖₁ ≤ (R₀ − d) / s``, from a model that meets every constraint with slack s > 0.

    R₀ is that model's objective, and d any lower bound on the dual optimum: 0 will do for a loss
    that cannot be negative.
    """
    excess = check.number("objective", objective, check.number("dual_value", dual_value))
    return (excess - dual_value) / check.positive("slack", slack)
