"""One problem for each seed: a table, a model, an objective, and limits of known feasibility."""

import itertools
import operator
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

import dualfit as dl

from . import dirt, measures, tables
from .measures import Twin
from .planted import Witness, plant, predictions
from .tables import Table, log_uniform

RELATIONS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq}


@dataclass
class Limit:
    twin: Twin
    relation: str
    limit: float
    by: tuple = ()  # one copy for each of these groups

    def public(self):
        measure = self.twin.make(by=self.by) if self.by else self.twin.make()
        return RELATIONS[self.relation](measure, float(self.limit))

    def values(self, table, output):
        return measures.by_group(table, self.twin, self.by, output, table.weights > 0)

    def slacks(self, table, output):
        over = self.values(table, output) - self.limit
        return {"<=": -over, ">=": over, "==": -abs(over)}[self.relation]


@dataclass
class Problem:
    table: Table
    estimator: object
    objective: Twin
    limits: list
    planted: Witness
    possible: bool
    shapes: tuple = ()  # each a name, a column and a limit; their lines follow the limits'
    log_link: bool = False
    most_columns: int = 0  # if it is limited, in the last line

    @property
    def convex(self):
        twins = [self.objective, *(limit.twin for limit in self.limits)]
        kinds = {t.kind for t in twins if not (t.constant and t.constant(self.planted.output))}
        searched = self.most_columns or isinstance(self.estimator.model, dl.MLP)
        return kinds <= {"affine", "convex"} and not searched

    def fit(self):
        table = self.table
        weights = None if (table.weights == 1).all() else table.weights
        return self.estimator.fit(table.X(), table.y, weights, table.groups)

    def __str__(self):
        table, estimator = self.table, self.estimator
        return (
            f"{table.source} {table.frame.shape} as {table.form}, {table.classes} classes, "
            f"{table.traits}: {estimator.model}, {estimator.objective}, {estimator.constraints}"
        )


def pick(rng, choices):
    choices = list(choices)
    return choices[rng.integers(len(choices))]


def draw(seed, most_rows=50_000, dirty=False):
    rng = np.random.default_rng(seed)
    convex, possible = rng.random() < (0.7 if dirty else 0.45), rng.random() < 0.87
    classes = pick(rng, [0, 0, 0, 0, 2, 2, 2, 3, 5] if convex else [0, 2, 2, 2, 2, 2, 2, 3, 4])
    table, truth = (
        dirt.draw(rng, classes, most_rows)
        if dirty
        else (tables.draw(rng, classes, most_rows), None)
    )
    if not possible:
        _add_contradictions(rng, table)
    kind = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    if dirty and rng.random() < 0.9:  # the others saturate, and never see the dirt at its size
        model = dl.Linear(pick(rng, [1e-4, 1e-4, 0, log_uniform(rng, 1e-12, 0.1)]))
    else:
        model = _model(rng, table, convex)
    estimator = kind(model, random_state=seed, n_jobs=1)
    known = dirty and isinstance(model, dl.Linear) and model.fit_intercept
    planted = truth.witness(table, model.l2) if known else plant(rng, table, estimator)

    menu = Menu(rng, table, convex)
    objective, limits = menu.objective(), []
    if objective.value(planted.output, table.weights > 0) is None:
        objective = menu.default
    free = predictions(clone(estimator).fit(table.X(), table.y, table.weights), table)
    for _ in range(int(log_uniform(rng, 1, 9))):
        limits.append(binding_limit(rng, table, menu, planted.output, free))
    if not possible:
        limits = limits[1:] + _impossible_limits(rng, table, menu, estimator.model)
    estimator.set_params(objective=objective.make(), constraints=[c.public() for c in limits])
    return Problem(table, estimator, objective, limits, planted, possible)


def _model(rng, table, convex):
    kind, rows = rng.random(), len(table.y)
    if not convex and kind < (0.3 if table.classes else 0.7):
        hidden = pick(rng, [(64,), (64,), (16,), (32, 32)])
        return dl.MLP(hidden, pick(rng, ["relu", "relu", "tanh", "sigmoid"]))
    if kind > 0.8:
        outputs = table.classes if table.classes > 2 else 1
        most = min(1000, np.sqrt(4e8 / rows)) / outputs
        kernel = pick(rng, ["rbf", "rbf", "laplacian", "polynomial"])
        return dl.Kernel(kernel, rank=round(log_uniform(rng, 10, max(most, 11))), inputs="standard")
    if rng.random() < 0.7:
        return dl.Linear()
    free = not table.classes and rng.random() < 0.4
    return dl.Linear(0 if free else log_uniform(rng, 1e-7, 0.1), fit_intercept=rng.random() < 0.8)


class Menu:
    """Draws measures that suit a table. With `convex`, only such as keep the problem so."""

    def __init__(self, rng, table, convex):
        self.rng, self.table, self.convex = rng, table, convex
        self.losses = measures.losses(rng, table)
        self.default = next(iter(self.losses.values()))
        self.fitting = [twin for twin in self.losses.values() if twin.kind == "convex"]
        self.of = table.classes - 1 if rng.random() < 0.8 else 0
        self.rates = measures.rates(table, self.of) if table.classes and not convex else {}

    def objective(self):
        rng, kind = self.rng, self.rng.random()
        if kind < 0.55:
            return self.default
        if kind < 0.7 and self.rates:
            choices = [self.rates["error_rate"], measures.negated(self.rates["recall"])]
            return pick(rng, [*choices, self.losses["brier"]])
        if kind < 0.88:
            return pick(rng, self.fitting)
        if kind < 0.93:
            return self._tail(pick(rng, self.fitting))
        while (penalty := self._single()).sense != "<=" or penalty.kind == "affine":
            pass
        factor = log_uniform(rng, 0.1, 3) * self.default.unit / penalty.unit
        return measures.added(self.default, penalty, factor)

    def measure(self):
        """A measure to limit, and the groups that each get a copy of the limit."""
        rng, twin = self.rng, self._single()
        if twin.each and rng.random() < 0.6:
            return twin, self._grouping()
        if twin.sense == "<=" and rng.random() < 0.1 and (other := self._single()).sense == "<=":
            factor = log_uniform(rng, 0.1, 10) * twin.unit / other.unit
            return measures.added(twin, other, factor), ()
        return twin, ()

    def _single(self):
        rng, table, kind = self.rng, self.table, self.rng.random()
        if self.rates and rng.random() < 0.75:
            return self._rate()
        twin = pick(rng, self.losses.values())
        while self.convex and twin.kind == "smooth":
            twin = pick(rng, self.losses.values())
        if kind < 0.25 and not table.classes and (self.convex or rng.random() < 0.4):
            twin = self.losses["mean_prediction"]
            return measures.compared(table, pick(rng, ["gap", "deviation"]), twin, self._grouping())
        if kind < 0.3 and not self.convex:
            hows = ["gap", "deviation"] + ["ratio"] * (twin.kind != "affine")
            return measures.compared(table, pick(rng, hows), twin, self._grouping())
        if kind > 0.85 and twin.kind == "convex":
            twin = self._tail(twin)
        return self._somewhere(twin, labels=True)

    def _rate(self):
        rng, table, kind = self.rng, self.table, self.rng.random()
        if kind < 0.3:
            name = pick(rng, ["demographic_parity", "equal_opportunity", "equalized_odds"])
            return measures.shorthand(table, name, self.of, self._grouping())
        if kind < 0.4:
            return self._somewhere(measures.precision(table, self.of))
        twin = pick(rng, self.rates.values())
        if kind < 0.55:
            how = pick(rng, ["gap", "deviation", "ratio"])
            return measures.compared(table, how, twin, self._grouping())
        if twin is self.rates["positive_rate"] and rng.random() < 0.5:
            twin = replace(twin, sense=">=")
        return self._somewhere(twin)

    def _tail(self, twin):
        return measures.cvar(self.table, twin, log_uniform(self.rng, 0.01, 0.5))

    def _grouping(self):
        crossed = [("group", "side")] * (len(self.table.y) > 100)
        return pick(self.rng, [("side",), ("side",), ("group",), ("group",), *crossed])

    def _somewhere(self, twin, labels=False):
        rng, table, kind = self.rng, self.table, self.rng.random()
        if kind < 0.25 and labels and table.classes:
            return measures.narrowed(table, twin, None, int(rng.integers(table.classes)))
        if kind < 0.5:
            return measures.narrowed(table, twin, pick(rng, ["first", "second", "third"]), 1)
        return twin


def binding_limit(rng, table, menu, planted, free):
    """One that the planted model meets and, if a few draws find such, the unconstrained breaks."""
    for tries in itertools.count():
        limit = _planted_limit(rng, table, *menu.measure(), planted)
        if limit and (tries >= 12 or not (limit.slacks(table, free) >= 0).all()):
            return limit


def _planted_limit(rng, table, twin, by, output):
    """A limit that the planted model just meets, or none if it has no value there."""
    values = Limit(twin, "<=", 0, by).values(table, output)
    if not len(values) or not np.isfinite(values).all():
        return None
    relation = twin.sense
    if twin.kind == "affine" and twin.each:
        relation = pick(rng, ["<=", ">="] + ["=="] * (not by))
    worst = values.min() if relation == ">=" else values.max()
    if twin.kind == "rate":
        room = log_uniform(rng, 1e-3, 0.05)
    else:
        least = 1e-13 if table.source == "dirty" else 1e-3
        size = twin.unit if twin.kind == "affine" else max(abs(worst), least * twin.unit)
        room = size * log_uniform(rng, 1e-4 if twin.kind != "smooth" else 1e-3, 0.1)
    if relation == "==" or (twin.kind in ("affine", "convex") and rng.random() < 0.1):
        rounding = twin.kind == "affine" and abs(worst) <= 1e-9 * twin.unit
        worst, room = 0.0 if rounding else worst, 0
    limit = worst - room if relation == ">=" else worst + room
    if twin.kind == "rate" and worst <= 1:
        limit = min(limit, 1)
    if relation == ">=" and twin.kind != "affine" and limit <= 0:
        return None
    return Limit(twin, relation, limit, by)


def _add_contradictions(rng, table):
    """Makes the last rows, in pairs, alike in all but their targets. No model can fit both."""
    pairs = int(log_uniform(rng, 1, len(table.y) / 5))
    rows = np.arange(len(table.y))
    first, second = rows[-2 * pairs : -pairs], rows[-pairs:]
    source = np.concatenate([rows[:-pairs], first])
    table.frame = table.frame.iloc[source].reset_index(drop=True)
    table.weights[first] = table.weights[second] = table.weights.mean()
    table.y = table.y.copy()
    if table.classes:
        table.y[first], table.y[second] = 0, 1
        table.y[: table.classes], table.weights[: table.classes] = np.arange(table.classes), 1
    else:
        table.y[second] = table.y[first] + 2 * table.y.std()
    table.groups["pair"] = np.isin(rows, first) + 2 * np.isin(rows, second)
    table.groups["paired"] = (table.groups["pair"] > 0).astype(int)


def _impossible_limits(rng, table, menu, model):
    """Limits that no model of the class meets, by a margin of 0.1% to 50%."""
    short, kind = 1 - log_uniform(rng, 1e-3, 0.5), rng.random()

    def on_pairs(twin, column="paired", level=1):
        return measures.narrowed(table, twin, column, level)

    if menu.rates and kind < 0.4:
        return [Limit(on_pairs(menu.rates["error_rate"]), "<=", 0.5 * short)]
    if menu.rates and kind < 0.8:
        share = np.average(table.y == menu.of, weights=table.weights)
        return [
            Limit(menu.rates["recall"], ">=", 0.8),
            Limit(menu.rates["positive_rate"], "<=", 0.8 * share * short),
        ]
    if table.classes:
        name = pick(rng, ["log_loss"] + ["hinge"] * (table.classes == 2))
        twin, floor = menu.losses[name], 1 if name == "hinge" else np.log(2)
    elif kind < 0.35 and isinstance(model, dl.Linear) and len(table.y) > 3 * table.frame.shape[1]:
        return [Limit(menu.default, "<=", _least_squares(table) * short)]
    else:
        half = np.mean(table.y[table.groups["pair"] == 2] - table.y[table.groups["pair"] == 1]) / 2
        twin, floor = pick(rng, [(menu.default, half**2), (menu.losses["absolute_error"], half)])
    if rng.random() < 0.2:
        twin = measures.cvar(table, twin, rng.uniform(0.1, 0.9))
    if rng.random() < 0.5:
        return [Limit(on_pairs(twin), "<=", floor * short)]
    return [Limit(on_pairs(twin, "pair", level), "<=", floor * short) for level in (1, 2)]


def _least_squares(table):
    root, numbers = np.sqrt(table.weights / table.weights.sum()), table.numbers()
    Z = np.column_stack([(numbers - numbers.mean(0)) / table.deviations(), np.ones(len(root))])
    Z, y = Z * root[:, None], (table.y - table.y.mean()) * root
    basis = np.linalg.qr(Z)[0]  # spans at least the columns, so the floor errs on the low side
    return np.sum((y - basis @ (basis.T @ y)) ** 2)
