"""Fits a problem, and holds all that the result says against numpy."""

import time
import warnings
from dataclasses import replace

import numpy as np

import dualfit as dl

from . import learnt
from .planted import l2_of, predictions
from .problems import draw

ROUNDING = 1e-9  # of a measure's scale
CLEARLY = 0.02  # of the objective's


def examine(seed, most_rows=50_000, dirty=False, curves=False):
    """What became of this seed's problem, as plain values."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        problem = learnt.draw(seed, most_rows) if curves else draw(seed, most_rows, dirty)
        start = time.process_time()
        fitted = problem.fit()
        seconds = time.process_time() - start
        warned = any(w.category is dl.UnmetConstraintsWarning for w in caught)
        return {"seed": seed, "seconds": seconds, **judge(problem, fitted, fitted.result_, warned)}


def judge(problem, fitted, result, warned):
    table, output = problem.table, predictions(fitted, problem.table)
    finite = bool(np.isfinite(output.scores).all() and np.isfinite(result.objective))
    of_function = [*learnt.broken_shapes(problem, fitted)]
    if problem.most_columns:
        of_function += learnt.false_columns(problem, fitted, result.values[-1])
    if count := len(problem.shapes) + bool(problem.most_columns):
        assert result.met[-count:].all(), "a limit on the function is reported as unmet"
        lines = ("names", "values", "slacks", "met", "multipliers")
        result = replace(result, **{name: getattr(result, name)[:-count] for name in lines})
    check = Recheck(problem, fitted, result, output)
    lies = [
        *of_function,
        *check.predictions(),
        *check.lines(),
        *check.status(warned),
        *check.objective(),
    ]
    behind = result.objective - check.planted_objective
    return {
        "problem": str(problem),
        "convex": problem.convex,
        "dirty": table.source == "dirty",
        "possible": problem.possible,
        "status": result.status,
        "reason": result.stop_reason,
        "lies": lies + list(check.conflict()),
        "broken": None if finite else "not finite",
        "binding": bool(np.any(np.abs(result.multipliers) > 0)),
        "constant": _constant(table, output),
        "behind": bool(behind > CLEARLY * max(problem.objective.unit, abs(result.objective))),
    }


def _constant(table, output):
    """Whether 99% of the decisions agree, or a regressor's predictions hardly vary."""
    rows = table.weights > 0
    if table.classes:
        return bool(np.bincount(output.decisions[rows]).max() >= 0.99 * rows.sum())
    return bool(output.scores[rows].std() < 1e-3 * table.spread)


class Recheck:
    """Each method yields the claims that it finds false."""

    def __init__(self, problem, fitted, result, output):
        self.problem, self.fitted, self.result, self.output = problem, fitted, result, output
        self.table, self.met = problem.table, result.status in ("optimal", "feasible")
        values = [limit.values(self.table, output) for limit in problem.limits]
        self.values = np.concatenate(values)
        self.owners = [c for c, own in zip(problem.limits, values, strict=True) for _ in own]
        self.limits = np.array([limit.limit for limit in self.owners])
        self.signs = np.array([-1 if limit.relation == ">=" else 1 for limit in self.owners])
        planted = problem.planted
        self.planted_penalty = planted.penalty * (l2_of(fitted) / planted.l2 if planted.l2 else 1)
        self.planted_objective = self._loss(planted.output) + self.planted_penalty
        # A prediction far from zero is itself rounded.
        far = 0 if self.table.classes else np.abs(output.scores).max() / self.table.spread
        self.rounding = ROUNDING + 1e-15 * far

    def _loss(self, output):
        return self.problem.objective.value(output, self.table.weights > 0)

    def _excess(self, output):
        values = np.concatenate([c.values(self.table, output) for c in self.problem.limits])
        return self.signs * (values - self.limits)

    def predictions(self):
        if not self.table.classes:
            return
        p = self.fitted.predict_proba(self.table.X())
        if not np.allclose(p, self.output.p, rtol=0, atol=1e-12):
            yield "predict_proba is not the softmax of decision_function and the offsets"
        cut = self.fitted.threshold_
        odds = p[:, 1] - cut if self.table.classes == 2 else np.diff(np.sort(p / cut))[:, -1]
        chosen = p[:, 1] > cut if self.table.classes == 2 else (p / cut).argmax(1)
        if ((chosen != self.output.decisions) & (np.abs(odds) > 1e-8)).any():
            yield "predict does not cut predict_proba at threshold_"
        scores = self.fitted.decision_function(self.table.X())
        if (self.output.decisions != (scores > 0 if scores.ndim == 1 else scores.argmax(1))).any():
            yield "predict is not what decision_function chooses"

    def lines(self):
        result = self.result
        if len(self.values) != len(result.values):
            yield f"{len(result.values)} lines, not {len(self.values)}"
            return
        for i, (owner, value) in enumerate(zip(self.owners, self.values, strict=True)):
            name, rate, unit = result.names[i], owner.twin.kind == "rate", owner.twin.unit
            noise = self.rounding * max(unit, abs(value))
            if not np.isclose(result.values[i], value, rtol=0, atol=noise, equal_nan=True):
                yield f"{name} is {value}, not {result.values[i]}"
            slack = self.signs[i] * (owner.limit - value)
            slack = -abs(slack) if owner.relation == "==" else slack
            if not np.isclose(result.slacks[i], slack, rtol=0, atol=noise, equal_nan=True):
                yield f"{name} has a slack of {slack}, not {result.slacks[i]}"
            tolerance = 0 if rate else 1e-6 * (abs(owner.limit) or unit)
            room = slack + tolerance
            if result.met[i] != (room >= 0) and not abs(room) <= noise:
                yield f"{name} has a slack of {slack}, but met is {result.met[i]}"
            if self.met and owner.relation != "==" and not result.multipliers[i] >= 0:
                yield f"{name} has the multiplier {result.multipliers[i]}"
            nearest = value if self.met else result.nearest_limits[i]
            if self.signs[i] * (value - nearest) > tolerance + noise:
                yield f"{name} is {value}, past its nearest limit of {nearest}"

    def status(self, warned):
        status = self.result.status
        if self.met != self.result.met.all() or self.met == warned:
            yield f"{status}, with met {self.result.met} and warned {warned}"
        if self.met and not self.problem.possible:
            yield f"{status}, but no model can meet the limits"
        if status == "infeasible" and self.problem.possible:
            yield "infeasible, but the planted model meets the limits"
        if status in ("optimal", "infeasible") and not self.problem.convex:
            yield f"{status}, but the problem is not convex"

    def objective(self):
        result, model = self.result, self.fitted.model
        noise = self.rounding * max(self.problem.objective.unit, abs(result.objective))
        penalty = result.objective - self._loss(self.output)
        if isinstance(model, dl.Linear):
            # A wild column keeps its deviation if the first cells read do not give it away.
            factors = self.fitted._trained.model.contents()["encoding"]["factor"]
            deviations, scales = self.table.deviations(), self.table.scales()
            if self.problem.most_columns:
                kept = self.table.features_of(self.fitted.columns_used_)
                deviations, scales = deviations[kept], scales[kept]
            scales = np.where(np.isclose(factors * deviations, 1), deviations, scales)
            expected = model.l2 / 2 * np.sum((self.fitted.coef_ * scales) ** 2)
            if not abs(penalty - expected) <= noise + 1e-6 * expected:
                yield f"the objective is off by {penalty - expected}"
        elif not penalty >= -noise:
            yield f"the objective is {-penalty} below the loss"
        bound, tol = result.dual_bound, 1e-9 * max(1, abs(result.objective))
        if result.status == "optimal" and not (
            bound is not None and result.objective - bound <= tol
        ):
            yield f"optimal at {result.objective}, with the bound {bound}"
        if self.met and bound is not None and bound > result.objective:
            yield f"the objective is {result.objective}, below the bound {bound}"
        if bound is None or not self.problem.possible:
            return
        # Models between the fitted and the planted one are of the class too, and near the optimum.
        planted = self.problem.planted
        for share in (1,) if self.problem.log_link else (1, 0.1, 1e-2, 1e-3, 1e-4):
            between = self.output.towards(planted.output, share)
            reached = self._loss(between) + penalty + share * (self.planted_penalty - penalty)
            equal = any(owner.relation == "==" for owner in self.owners)
            feasible = share == 1 or (not equal and (self._excess(between) <= 0).all())
            if feasible and reached < bound - noise:
                yield f"a model that meets the limits reaches {reached}, below the bound {bound}"

    def conflict(self):
        result = self.result
        if result.status != "infeasible":
            return
        for output in (self.output, self.problem.planted.output):
            weighted = result.conflict_weights @ self._excess(output)
            if not 0 < result.least_violation <= weighted + 1e-9:
                yield f"a model's violation is {weighted}, not {result.least_violation} or more"
