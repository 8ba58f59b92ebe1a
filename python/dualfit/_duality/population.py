"""Bounds on every feasible model in the population, from held-out rows."""

import numpy as np

from .._base.arrays import Floats
from .ball import FEWEST_ROWS, Ball, RowLagrangian, usable
from .figures import Figure, UnavailableError
from .study import Study


def _price(study: Study, lagrangian: RowLagrangian, multipliers: Floats) -> list[str]:
    """Adds the lines that the bound can take, and names the others that have a price."""
    result, ignored = study.result, []
    for place in map(int, np.flatnonzero(np.nan_to_num(multipliers))):
        line, sign = study.line(place), -1.0 if result.relations[place] == ">=" else 1.0
        limit = result.limits[place] - line.constant
        if multipliers[place] > 0 and usable(line, study.losses, sign) and sign * limit >= 0:
            share = result.rows[place] / study.held.training_rows
            lagrangian.add(line, sign * multipliers[place] / share, limit)
        else:
            ignored.append(line.name)
    return ignored


def ball_of(study: Study, radius: float | None) -> Ball:
    if not study.trained.family._traits.fixed_features:
        raise UnavailableError("It needs a global minimum, which a network does not give.")
    if study.weighted:
        raise UnavailableError("It needs unweighted rows.")
    if study.held.rows < FEWEST_ROWS:
        raise UnavailableError(f"It needs at least {FEWEST_ROWS} rows.")
    study.radius = radius or 2 * float(np.linalg.norm(study.held.theta())) or 1.0
    return Ball(study.held, study.radius, study.delta)


def best_risk(study: Study, ball: Ball) -> dict[str, Figure]:
    if study.result.status == "infeasible":
        raise UnavailableError("The limits conflict on the training rows.")
    study.require_whole_objective()
    if not usable(study.objective, study.losses, 1):
        raise UnavailableError("The objective must be a convex loss that is never negative.")
    lagrangian = RowLagrangian(study.held)
    lagrangian.add(study.objective, 1)
    own = lagrangian.at(ball.scores)
    study.clip = clip = max(study.typical_range(), float(own[ball.pilot].max()))
    ignored = _price(study, lagrangian, study.result.multipliers)
    floor = ball.lower_bound(lagrangian, np.zeros_like(own), 0)
    excess = -ball.lower_bound(lagrangian, own.clip(0, clip), clip)

    rivals = f"No model of this class, of norm at most {ball.radius:.4g}, that meets the limits"
    unused = (
        f" It makes no use of {'; '.join(ignored)}, and so is looser by their price: only "
        "means of convex losses count."
    ) * bool(ignored)
    best = floor + study.objective.constant
    return {
        "best_risk": Figure(
            best,
            "proved" if floor > 0 else "vacuous",
            f"{rivals} in the population has an objective (without l2) below {best:.4g}. This "
            f"assumes only that the {study.held.rows:,} rows are independent and new.{unused}",
        ),
        "suboptimality": Figure(
            excess,
            "proved" if excess < own.clip(0, clip).mean() else "vacuous",
            f"{rivals} beats this one by more than {excess:.4g}, with this one's loss clipped "
            f"at {clip:.3g}, which affects {int((own > clip).sum()):,} of these rows. Whether "
            "this one meets the limits is for certify to say.",
        ),
    }


def least_violation(study: Study, ball: Ball) -> Figure:
    weights = study.result.conflict_weights
    if weights is None:
        text = "It is tested only for limits that are proved to conflict on the training rows."
        return Figure(None, "not shown", text)
    lagrangian = RowLagrangian(study.held)
    if ignored := _price(study, lagrangian, weights / np.abs(weights).sum()):
        raise UnavailableError(f"{ignored[0]} is no mean of a convex, non-negative loss.")
    least = ball.lower_bound(lagrangian, np.zeros(study.held.rows), 0)
    claim = f"no model of this class, of norm at most {ball.radius:.4g}, meets the limits"
    if least > 0:
        return Figure(least, "proved", f"In the population too, {claim}.")
    return Figure(least, "not shown", f"These rows do not show that {claim}. More might.")
