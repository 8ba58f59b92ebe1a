"""The duality theorem's terms, from the model's capacity."""

import math

import numpy as np

from .. import _core, bounds
from .._models.capacity import Capacity
from .figures import Figure, UnavailableError, unavailable
from .study import Study

_UNIT_SLOPE = {"log_loss", "hinge", "absolute_error", "pinball", "mean_prediction"}


def _capacity(study: Study) -> Capacity:
    if (capacity := study.trained.capacity(study.held.training_rows)) is None:
        raise UnavailableError(
            "The labels chose this model's curves, so counting cannot bound its class. It can for "
            "a linear model, and with inputs='standard'."
        )
    return capacity


def _range(study: Study, loss: _core.Loss, assumed: float) -> float:
    probability = loss.name == "mean_prediction" and study.trained.classes is not None
    return 1.0 if loss.rate or probability or loss.bounded else assumed


def _two_sided(study: Study, loss: _core.Loss) -> bool:
    """Whether it can rise on both sides of a score, where the others are monotone."""
    regression = study.trained.classes is None
    return (loss.grows and regression) or loss.name == "counterfactual_flip_rate"


def _deviation(study: Study, risk: _core.Risk, rows: int, assumed: float) -> float:
    losses = [study.losses[index] for index, _ in risk.losses]
    if math.isinf(risk.gain):
        raise UnavailableError(f"{risk.name} is no linear combination of means.")
    for loss in losses:
        if not (loss.rate or loss.grows or loss.name == "mean_prediction"):
            raise UnavailableError(f"No counting bound is known for {loss.name}.")
    share = study.delta / max(study.held.means, len(study.result.names) + 1)
    width = _capacity(study).deviation(rows, share, any(_two_sided(study, loss) for loss in losses))
    return risk.gain * width * max((_range(study, loss, assumed) for loss in losses), default=0)


def _lipschitz(study: Study, risks: list[_core.Risk], assumed: float) -> float:
    def of(loss: _core.Loss) -> float:
        if not loss.convex:
            raise UnavailableError(f"It needs convex losses, which {loss.name} is not.")
        slopes = {"squared_error": 2 * math.sqrt(assumed), "huber": loss.parameter}
        if loss.name not in slopes.keys() | _UNIT_SLOPE:
            raise UnavailableError(f"No Lipschitz constant is known for {loss.name}.")
        return slopes.get(loss.name, 1.0)

    return max(risk.gain * of(study.losses[i]) for risk in risks for i, _ in risk.losses)


def _parameterization(
    study: Study, lines: list[_core.Risk], norm: float, epsilon: float | None, assumed: float
) -> Figure:
    if epsilon is None:
        return unavailable("Pass epsilon, which no data can estimate. It counts as 0 below.")
    try:
        slope = _lipschitz(study, [study.objective, *lines], assumed)
    except UnavailableError as error:
        return unavailable(f"{error} It counts as 0 below.")
    return Figure(
        (1 + norm) * slope * epsilon,
        "conditional",
        f"(1 + Λ) L ε, with Λ = {norm:.4g} and L = {slope:.4g}. It assumes that the models come "
        f"within {epsilon:g} of every function of a convex class, and that one meets every limit "
        "with L ε to spare.",
    )


def theorem(study: Study, epsilon: float | None, assumed: float) -> dict[str, Figure]:
    result, rows = study.result, study.held.training_rows
    if not result.met.all():
        raise UnavailableError("The limits are not met, so there are no multipliers.")
    if study.held.outputs > 1:
        raise UnavailableError("The counting bounds are for models with one output.")
    study.require_whole_objective()
    lines = [study.line(place) for place in range(len(result.names))]
    norm = float(np.abs(result.multipliers).sum())
    own = _deviation(study, study.objective, rows, assumed)
    others = [_deviation(study, x, n, assumed) for x, n in zip(lines, result.rows, strict=True)]
    empirical = own + (norm * max(others) if norm else 0)
    span = sum(abs(w) * _range(study, study.losses[i], assumed) for i, w in study.objective.losses)
    capacity = _capacity(study)

    parameterization = _parameterization(study, lines, norm, epsilon, assumed)
    extra = parameterization.value or 0.0

    def figure(value: float, status: str, text: str) -> Figure:
        if value < span:
            return Figure(value, status, text)
        return Figure(value, "vacuous", f"It passes the objective's range, {span:.4g}. {text}")

    used = {index for risk in (study.objective, *lines) for index, _ in risk.losses}
    unbounded = any(math.isnan(_range(study, study.losses[i], math.nan)) for i in used)
    assumptions = [
        "the training rows are independent and unweighted",
        *([f"no loss of any model spans more than {assumed:.4g}"] if unbounded else []),
        *([capacity.assumes] if capacity.assumes else []),
    ]
    published = bounds.published_deviation(
        rows, capacity.dimension, delta=study.delta, loss_range=span
    )
    target = "this class of models" if parameterization.value is None else "the convex class"
    return {
        "parameterization_term": parameterization,
        "empirical_term": figure(
            empirical,
            "conditional",
            f"ζ₀ + Λ max ζ, from a pseudo-dimension of at most {capacity.dimension:.4g} and "
            f"{rows:,} training rows. It assumes that {'; '.join(assumptions)}.",
        ),
        "corrected_bound": figure(
            extra + empirical,
            "conditional",
            "The two terms together bound the distance from the empirical dual optimum to the "
            f"population's, over {target}. This also assumes that the population's multipliers "
            f"sum to no more than Λ = {norm:.4g}, as those of training do.",
        ),
        "published_bound": figure(
            extra + published,
            "diagnostic",
            "Theorem 1 of Chamon et al. (2020). It leaves out the constraints' sampling error, "
            "so it guarantees nothing.",
        ),
    }
