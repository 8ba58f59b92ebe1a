"""How far a fitted model is from the best one that meets its limits."""

import html
import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import _core, bounds
from ._best_risk import FEWEST_ROWS, Ball, RowLagrangian, usable
from ._capacity import capacity_of
from ._layout import html_table, text_table
from ._result import Floats, Result

# Losses are clipped at this many times the training objective, or more if the first rows ask it.
_CLIP = 20
_MONOTONE = {"log_loss", "hinge", "brier", "mean_prediction"}
_TWO_SIDED = {"squared_error", "absolute_error", "huber", "pinball", "counterfactual_flip_rate"}
_LABELS = {
    "dual_value": "empirical dual value",
    "parameterization_term": "parameterization term",
    "empirical_term": "empirical term",
    "corrected_bound": "duality gap, corrected",
    "published_bound": "duality gap, as published",
    "best_risk": "best feasible risk, at least",
    "suboptimality": "this model's excess, at most",
    "least_violation": "population infeasibility",
}


@dataclass(frozen=True, eq=False, repr=False)
class DualityGap:
    """What is known of the distance between a fitted model and the best feasible one.

    Each figure is None where it is unavailable, and has an entry in `statuses` and `explanations`.
    Each holds at `confidence` on its own.

    Attributes
    ----------
    dual_value : no feasible model of the class has a lower training objective, l2 included.
    names, multipliers : the objective's gain for each unit by which a limit is relaxed.
    parameterization_term, empirical_term : the two parts of `corrected_bound`.
    corrected_bound : on the distance from the empirical dual optimum to the population's.
    published_bound : the same as Chamon et al. (2020) state it. It is no guarantee.
    best_risk : no model of norm at most `radius` that meets the limits in the population has a
        lower objective there, l2 aside.
    suboptimality : none of them beats this model by more, its own loss being clipped at `clip`.
    least_violation, infeasible : for limits that conflict on the training rows, a lower bound on a
        weighted sum of how far any such model is past them, and whether that is positive.
    statuses : "proved", "conditional", "diagnostic", "vacuous", "not shown" or "unavailable".
    explanations : what each figure says and assumes, or why there is none.
    """

    confidence: float
    names: list[str]
    multipliers: Floats
    dual_value: float | None
    parameterization_term: float | None
    empirical_term: float | None
    corrected_bound: float | None
    published_bound: float | None
    best_risk: float | None
    suboptimality: float | None
    least_violation: float | None
    infeasible: bool
    radius: float | None
    clip: float | None
    statuses: dict[str, str]
    explanations: dict[str, str]

    def _tables(self) -> list[dict[str, list[str]]]:
        values = [getattr(self, name) for name in _LABELS]
        figures = {
            f"at {100 * self.confidence:.10g}% confidence": list(_LABELS.values()),
            "value": ["-" if value is None else f"{value:.4g}" for value in values],
            "status": [self.statuses[name] for name in _LABELS],
        }
        prices = {
            "constraint": self.names,
            "gain for each unit relaxed": [f"{price:.4g}" for price in self.multipliers],
        }
        return [figures, prices] if self.names else [figures]

    def _remarks(self) -> list[str]:
        return [f"{label}: {self.explanations[name]}" for name, label in _LABELS.items()]

    def __repr__(self) -> str:
        remarks = (textwrap.fill(text, 100, subsequent_indent="  ") for text in self._remarks())
        return "\n\n".join([*map(text_table, self._tables()), "\n".join(remarks)])

    def _repr_html_(self) -> str:
        remarks = "".join(f"<p>{html.escape(text)}</p>" for text in self._remarks())
        return f"<div>{''.join(map(html_table, self._tables()))}{remarks}</div>"


class _Figure(NamedTuple):
    value: float | None
    status: str
    explanation: str


class _UnavailableError(Exception):
    def figure(self) -> _Figure:
        return _Figure(None, "unavailable", str(self))


def _none(reason: str) -> _Figure:
    return _UnavailableError(reason).figure()


class _Study:
    def __init__(
        self, model: _core.Model, result: Result, held: _core.HeldOutRisk, delta: float
    ) -> None:
        self.model, self.result, self.held, self.delta = model, result, held, delta
        self.losses = held.losses
        self.objective, *lines = held.risks()
        self._lines = {line.name: line for line in lines}
        self.radius: float | None = None
        self.clip: float | None = None

    def line(self, place: int) -> _core.Risk:
        name = self.result.names[place]
        if name not in self._lines:
            raise _UnavailableError(f"None of these rows counts for {name}.")
        return self._lines[name]

    def require_whole_objective(self) -> None:
        if not (self.objective.plain and self.held.members(self.objective).all()):
            raise _UnavailableError("The objective is no plain mean over all the rows.")

    def dual_value(self) -> _Figure:
        if self.result.dual_bound is not None:
            text = "No model of this class that meets the limits on the training rows does better"
            return _Figure(self.result.dual_bound, "proved", f"{text} on them, l2 included.")
        if self.result.status == "infeasible":
            return _none("It is infinite, since the limits conflict on the training rows.")
        return _none(
            "No global minimum of the Lagrangian is proved, which takes a convex problem and the "
            f"Exact solver. The training objective is {self.result.objective:.6g}."
        )

    def _range(self, loss: _core.Loss, assumed: float) -> float:
        probability = loss.name == "mean_prediction" and self.model.specification.task.classes
        return 1.0 if loss.rate or probability or loss.name == "brier" else assumed

    def _deviation(self, risk: _core.Risk, rows: int, assumed: float) -> float:
        losses = [self.losses[index] for index, _ in risk.losses]
        if math.isinf(risk.gain):
            raise _UnavailableError(f"{risk.name} is no linear combination of means.")
        for loss in losses:
            if not (loss.rate or loss.name in _MONOTONE | _TWO_SIDED):
                raise _UnavailableError(f"No counting bound is known for {loss.name}.")
        share = self.delta / max(self.held.means, len(self.result.names) + 1)
        width = capacity_of(self.model, self.held.training_rows).deviation(
            rows, share, any(loss.name in _TWO_SIDED for loss in losses)
        )
        return risk.gain * width * max((self._range(loss, assumed) for loss in losses), default=0)

    def _lipschitz(self, risks: list[_core.Risk], assumed: float) -> float:
        def of(loss: _core.Loss) -> float:
            if not loss.convex:
                raise _UnavailableError(f"It needs convex losses, which {loss.name} is not.")
            return {"squared_error": 2 * math.sqrt(assumed), "huber": loss.parameter}.get(
                loss.name, 1.0
            )

        return max(risk.gain * of(self.losses[i]) for risk in risks for i, _ in risk.losses)

    def theorem(self, epsilon: float | None, assumed: float) -> dict[str, _Figure]:
        result, rows = self.result, self.held.training_rows
        if not result.met.all():
            raise _UnavailableError("The limits are not met, so there are no multipliers.")
        if self.held.outputs > 1:
            raise _UnavailableError("The counting bounds are for models with one output.")
        self.require_whole_objective()
        lines = [self.line(place) for place in range(len(result.names))]
        norm = float(np.abs(result.multipliers).sum())
        own = self._deviation(self.objective, rows, assumed)
        others = [self._deviation(x, n, assumed) for x, n in zip(lines, result.rows, strict=True)]
        empirical = own + (norm * max(others) if norm else 0)
        span = sum(abs(w) * self._range(self.losses[i], assumed) for i, w in self.objective.losses)
        capacity = capacity_of(self.model, rows)

        parameterization = _none("Pass epsilon, which no data can estimate. It counts as 0 below.")
        try:
            if epsilon is not None:
                slope = self._lipschitz([self.objective, *lines], assumed)
                parameterization = _Figure(
                    (1 + norm) * slope * epsilon,
                    "conditional",
                    f"(1 + Λ) L ε, with Λ = {norm:.4g} and L = {slope:.4g}. It assumes that the "
                    f"models come within {epsilon:g} of every function of a convex class, and that "
                    "one meets every limit with L ε to spare.",
                )
        except _UnavailableError as error:
            parameterization = _none(f"{error} It counts as 0 below.")
        extra = parameterization.value or 0.0

        def figure(value: float, status: str, text: str) -> _Figure:
            if value < span:
                return _Figure(value, status, text)
            return _Figure(value, "vacuous", f"It passes the objective's range, {span:.4g}. {text}")

        used = {index for risk in (self.objective, *lines) for index, _ in risk.losses}
        unbounded = any(math.isnan(self._range(self.losses[i], math.nan)) for i in used)
        assumptions = [
            "the training rows are independent and unweighted",
            *([f"no loss of any model spans more than {assumed:.4g}"] if unbounded else []),
            *([capacity.assumes] if capacity.assumes else []),
        ]
        published = bounds.published_deviation(
            rows, capacity.dimension, delta=self.delta, loss_range=span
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

    def _price(self, lagrangian: RowLagrangian, multipliers: Floats) -> list[str]:
        """Adds the lines that the bound can take, and names the others that have a price."""
        result, ignored = self.result, []
        for place in map(int, np.flatnonzero(np.nan_to_num(multipliers))):
            line, sign = self.line(place), -1.0 if result.relations[place] == ">=" else 1.0
            limit = result.limits[place] - line.constant
            if multipliers[place] > 0 and usable(line, self.losses, sign) and sign * limit >= 0:
                share = result.rows[place] / self.held.training_rows
                lagrangian.add(line, sign * multipliers[place] / share, limit)
            else:
                ignored.append(line.name)
        return ignored

    def ball(self, radius: float | None, weighted: bool) -> Ball:
        if isinstance(self.model.architecture, _core.MLP):
            raise _UnavailableError("It needs a global minimum, which a network does not give.")
        if weighted:
            raise _UnavailableError("It needs unweighted rows.")
        if self.held.rows < FEWEST_ROWS:
            raise _UnavailableError(f"It needs at least {FEWEST_ROWS} rows.")
        self.radius = radius or 2 * float(np.linalg.norm(self.held.theta())) or 1.0
        return Ball(self.held, self.radius, self.delta)

    def best_risk(self, ball: Ball) -> dict[str, _Figure]:
        if self.result.status == "infeasible":
            raise _UnavailableError("The limits conflict on the training rows.")
        self.require_whole_objective()
        if not usable(self.objective, self.losses, 1):
            raise _UnavailableError("The objective must be a convex loss that is never negative.")
        lagrangian = RowLagrangian(self.held)
        lagrangian.add(self.objective, 1)
        own = lagrangian.at(ball.scores)[0]
        self.clip = clip = max(self.typical_range(), float(own[ball.pilot].max()))
        ignored = self._price(lagrangian, self.result.multipliers)
        floor = ball.lower_bound(lagrangian, np.zeros_like(own), 0)
        excess = -ball.lower_bound(lagrangian, own.clip(0, clip), clip)

        rivals = f"No model of this class, of norm at most {ball.radius:.4g}, that meets the limits"
        unused = (
            f" It makes no use of {'; '.join(ignored)}, and so is looser by their price: only "
            "means of convex losses count."
        ) * bool(ignored)
        best = floor + self.objective.constant
        return {
            "best_risk": _Figure(
                best,
                "proved" if floor > 0 else "vacuous",
                f"{rivals} in the population has an objective (without l2) below {best:.4g}. This "
                f"assumes only that the {self.held.rows:,} rows are independent and new.{unused}",
            ),
            "suboptimality": _Figure(
                excess,
                "proved" if excess < own.clip(0, clip).mean() else "vacuous",
                f"{rivals} beats this one by more than {excess:.4g}, with this one's loss clipped "
                f"at {clip:.3g}, which affects {int((own > clip).sum()):,} of these rows. Whether "
                "this one meets the limits is for certify to say.",
            ),
        }

    def least_violation(self, ball: Ball) -> _Figure:
        weights = self.result.conflict_weights
        if weights is None:
            text = "It is tested only for limits that are proved to conflict on the training rows."
            return _Figure(None, "not shown", text)
        lagrangian = RowLagrangian(self.held)
        if ignored := self._price(lagrangian, weights / np.abs(weights).sum()):
            raise _UnavailableError(f"{ignored[0]} is no mean of a convex, non-negative loss.")
        least = ball.lower_bound(lagrangian, np.zeros(self.held.rows), 0)
        claim = f"no model of this class, of norm at most {ball.radius:.4g}, meets the limits"
        if least > 0:
            return _Figure(least, "proved", f"In the population too, {claim}.")
        return _Figure(least, "not shown", f"These rows do not show that {claim}. More might.")

    def typical_range(self) -> float:
        return _CLIP * abs(self.result.objective - self.objective.constant) or 1.0


def duality_gap(
    model: _core.Model,
    result: Result,
    held: _core.HeldOutRisk,
    *,
    weighted: bool,
    confidence: float,
    epsilon: float | None,
    radius: float | None,
    loss_range: float | None,
) -> DualityGap:
    if not 0.5 <= confidence < 1:
        raise ValueError(f"confidence must be at least 0.5 and below 1, got {confidence}.")
    if epsilon is not None and not 0 <= epsilon < math.inf:
        raise ValueError(f"epsilon must be finite and not negative, got {epsilon}.")
    for name, value in (("radius", radius), ("loss_range", loss_range)):
        if value is not None and not 0 < value < 1e100:
            raise ValueError(f"{name} must be positive and finite, got {value}.")
    study = _Study(model, result, held, 1 - confidence)
    figures = {"dual_value": study.dual_value()}
    names = list(_LABELS)
    parts: list[tuple[list[str], Callable[[], dict[str, _Figure]]]] = [
        (names[1:5], lambda: study.theorem(epsilon, loss_range or study.typical_range())),
        (names[5:7], lambda: study.best_risk(study.ball(radius, weighted))),
        (names[7:], lambda: {names[7]: study.least_violation(study.ball(radius, weighted))}),
    ]
    for own, find in parts:
        try:
            figures |= find()
        except _UnavailableError as error:
            figures |= dict.fromkeys(own, error.figure())
    return DualityGap(
        confidence=confidence,
        names=result.names,
        multipliers=result.multipliers,
        infeasible=figures["least_violation"].status == "proved",
        radius=study.radius,
        clip=study.clip,
        statuses={name: figure.status for name, figure in figures.items()},
        explanations={name: figure.explanation for name, figure in figures.items()},
        **{name: figure.value for name, figure in figures.items()},
    )
