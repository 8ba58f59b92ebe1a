"""Ranges of unbounded losses, derived from a model's weights."""

from numpy.typing import ArrayLike

from dualfit import _core

from . import _checks as check


def logistic_range(max_score: float) -> float:
    """``ln(1 + e^S)``: the largest log-loss, in nats, of a score that never exceeds S in size."""
    return _core.logistic_range(check.number("max_score", max_score))


def kl_range(shift: float) -> float:
    """``min(Δ²/8, Δ)``: the largest KL divergence between predictions whose logits are within Δ."""
    return _core.kl_range(check.number("shift", shift))


def logit_shift_bound(output_weights: ArrayLike, changes: ArrayLike, activation: str) -> float:
    """The most that the logit of a one-hidden-layer network can move, on any input.

    When its pre-activation changes by d, a unit with output weight a adds between 0 and e = ``a d``
    ("relu"), ``a tanh(d/4)`` ("sigmoid") or ``2a tanh(d/2)`` ("tanh"). The bound is the larger of
    ``Σ e₊`` and ``Σ e₋``.
    """
    return _core.logit_shift_bound(
        check.array("output_weights", output_weights, 1).tolist(),
        check.array("changes", changes, 1).tolist(),
        str(activation),
    )
