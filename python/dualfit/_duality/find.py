"""Finds each figure, or the reason why there is none."""

import math
from collections.abc import Callable
from functools import partial

from .._base.arguments import as_number, optional
from .._fitting import Rows, Trained
from .figures import DualityGap, Figure, UnavailableError
from .population import ball_of, best_risk, least_violation
from .study import Study
from .theorem import theorem

_DEVIANCES = ("poisson", "gamma", "tweedie")


def duality_gap(
    trained: Trained,
    rows: Rows,
    confidence: float,
    epsilon: float | None = None,
    radius: float | None = None,
    loss_range: float | None = None,
) -> DualityGap:
    confidence, epsilon = (
        as_number(confidence, "confidence"),
        optional(as_number, epsilon, "epsilon"),
    )
    radius = optional(as_number, radius, "radius")
    loss_range = optional(as_number, loss_range, "loss_range")
    if not 0.5 <= confidence < 1:
        raise ValueError(f"confidence must be at least 0.5 and below 1, got {confidence}.")
    if epsilon is not None and not 0 <= epsilon < math.inf:
        raise ValueError(f"epsilon must be finite and not negative, got {epsilon}.")
    for name, value in (("radius", radius), ("loss_range", loss_range)):
        if value is not None and not 0 < value < 1e100:
            raise ValueError(f"{name} must be positive and finite, got {value}.")
    study = Study(trained, rows, 1 - confidence)
    figures = {"dual_value": study.dual_value()}
    ball = partial(ball_of, study, radius)
    terms = ["parameterization_term", "empirical_term", "corrected_bound", "published_bound"]
    parts: list[tuple[list[str], Callable[[], dict[str, Figure]]]] = [
        (terms, lambda: theorem(study, epsilon, loss_range or study.typical_range())),
        (["best_risk", "suboptimality"], lambda: best_risk(study, ball())),
        (["least_violation"], lambda: {"least_violation": least_violation(study, ball())}),
    ]
    for own, find in parts:
        try:
            if study.dependent:
                raise UnavailableError("It needs independent rows, and these come in units.")
            if trained.log_link or any(loss.name in _DEVIANCES for loss in study.losses):
                raise UnavailableError("Its theory does not cover the log link or a deviance.")
            figures |= find()
        except UnavailableError as error:
            figures |= dict.fromkeys(own, error.figure())
    return DualityGap(
        confidence=confidence,
        names=study.result.names,
        multipliers=study.result.multipliers,
        infeasible=figures["least_violation"].status == "proved",
        radius=study.radius,
        clip=study.clip,
        statuses={name: figure.status for name, figure in figures.items()},
        explanations={name: figure.explanation for name, figure in figures.items()},
        **{name: figure.value for name, figure in figures.items()},
    )
