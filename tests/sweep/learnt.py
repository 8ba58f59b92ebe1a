"""Problems on learnt curves, with shapes, limits on every row, F-scores, and counts and amounts.

Their class of models depends on the targets, so the planted model is fitted to the same targets,
with the same shapes, for an objective that leans to some of the rows.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import xlogy
from sklearn.base import clone

import dualfit as dl

from . import measures, tables
from .measures import Twin
from .planted import Witness, predictions
from .problems import Menu, Problem, binding_limit, pick
from .tables import log_uniform

BENDS = {"convex": (2, 1), "concave": (2, -1)}
SHAPES = {"increasing": (1, 1), "decreasing": (1, -1)} | BENDS  # which differences have which sign


def draw(seed, most_rows):
    rng = np.random.default_rng(seed)
    classes, convex = pick(rng, [0, 0, 2, 2, 2, 3]), rng.random() < 0.5
    table = tables.draw(rng, classes, most_rows)
    table.form = "frame"
    model = pick(
        rng, [dl.Additive(), dl.Additive(), dl.Additive(pairs=0), dl.Kernel(rank=40), dl.MLP((16,))]
    )
    amounts = not classes and rng.random() < 0.4
    if amounts:
        table.y = (
            rng.poisson(np.exp(np.clip((table.y - table.y.mean()) / table.y.std(), -2, 2))) + 0.0
        )
        table.y[:2], table.weights[:2] = (1, 3), table.weights.max()
    menu = (AmountMenu if amounts else RowMenu)(rng, table, convex)
    shapes = _shapes(rng, table, model)
    kind = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    public = [getattr(dl, name)(column) for name, column in shapes]
    estimator = kind(model, menu.default.make(), public, random_state=seed, n_jobs=1)

    def fitted(objective):
        return (
            clone(estimator)
            .set_params(objective=objective)
            .fit(table.X(), table.y, table.weights, table.groups)
        )

    some = {"label": 0} if classes else {"where": {"first": 1}}
    teacher = fitted(menu.default.make() + rng.uniform(0.2, 1) * menu.default.make(**some))
    planted = predictions(teacher, table)
    free = predictions(fitted(menu.default.make()), table)
    limits = [
        binding_limit(rng, table, menu, planted, free) for _ in range(int(log_uniform(rng, 1, 5)))
    ]
    estimator.set_params(constraints=[limit.public() for limit in limits] + public)
    own = teacher.evaluate(table.X(), table.y, table.weights, table.groups).objective
    witness = Witness(planted, teacher.result_.objective - own)
    return Problem(table, estimator, menu.default, limits, witness, True, shapes, amounts)


def _shapes(rng, table, model):
    rows = table.frame[table.weights > 0]
    numbers = [c for c in rows.select_dtypes("float") if rows[c].nunique() > 5]
    if isinstance(model, dl.Kernel) or table.classes > 2 or not numbers:
        return []
    names = [name for name in SHAPES if isinstance(model, dl.Additive) or name not in BENDS]
    columns = rng.choice(numbers, min(rng.integers(3), len(numbers)), replace=False)
    return [(pick(rng, names), str(column)) for column in columns]


def broken_shapes(problem, fitted):
    """Probes each shape along its column, from a few of the rows."""
    table = problem.table
    for name, column in problem.shapes:
        order, sign = SHAPES[name]
        ends = table.frame[column].agg(["min", "max"])
        if name in BENDS:  # they hold between the outer knots
            ends = fitted.effects_[column].knots[[0, -1]]
        rows = table.frame.iloc[np.repeat(np.arange(5), 41)]
        rows = rows.assign(**{column: np.tile(np.linspace(*ends, 41), 5)})
        scores = fitted.decision_function(rows) if table.classes else fitted.predict(rows)
        scores = (np.log(scores) if problem.log_link else scores).reshape(5, 41)
        rounding = 1e-5 if isinstance(fitted.model, dl.MLP) else 1e-7
        noise = rounding * max(np.ptp(scores), table.spread) + 1e-14 * np.abs(scores).max()
        if (worst := (sign * np.diff(scores, order)).min()) < -noise:
            yield f"{name}({column}) is broken by {worst}"


class RowMenu(Menu):
    def measure(self):
        table, kind = self.table, self.rng.random()
        if kind < 0.15:
            return _every(self.default), ()
        if kind < 0.25 and self.rates:
            return _f_score(table, self.of), ()
        return super().measure()


class AmountMenu(Menu):
    def __init__(self, rng, table, convex):
        super().__init__(rng, table, convex)
        y = table.y

        def deviance(output):
            return 2 * (xlogy(y, y / output.scores) - y + output.scores)

        self.default = measures.mean(
            table, dl.poisson, deviance, "convex", table.spread**2 / y.mean()
        )

    def measure(self):
        rng, table = self.rng, self.table
        by = self._grouping() if rng.random() < 0.7 else ()
        if rng.random() < 0.5:
            return self.default, by
        if rng.random() < 0.5:
            return replace(self.losses["mean_prediction"], kind="convex"), by

        def balance(output, rows):
            outcomes = table.weights[rows] @ table.y[rows]
            return table.weights[rows] @ output.scores[rows] / outcomes if outcomes else np.nan

        return Twin(dl.balance, balance, "convex"), ()


def _every(twin):
    def value(output, rows):
        return twin.each(output)[rows].max()

    return Twin(lambda: dl.every(twin.make()), value, twin.kind, twin.unit)


def _f_score(table, of):
    def value(output, rows):
        weights, chosen, true = table.weights * rows, output.decisions == of, table.y == of
        return 2 * weights[chosen & true].sum() / (weights[chosen].sum() + weights[true].sum())

    return Twin(partial(dl.f_score, of=of), value, "rate", sense=">=")
