"""Problems on learnt curves, with limits on the function or on every row, and with counts.

Their class of models depends on the targets, so the planted model is fitted to the same targets,
with the same shapes and as few columns, for an objective that leans to some of the rows.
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
    additive = [dl.Additive(), dl.Additive(), dl.Additive(pairs=0)]
    model = pick(rng, [*additive, dl.Linear(), dl.Kernel(rank=40), dl.MLP((16,))])
    explicit = isinstance(model, dl.Additive | dl.Linear)
    amounts = not classes and rng.random() < 0.4
    if amounts:
        table.y = (
            rng.poisson(np.exp(np.clip((table.y - table.y.mean()) / table.y.std(), -2, 2))) + 0.0
        )
        table.y[:2], table.weights[:2] = (1, 3), table.weights.max()
    menu = (AmountMenu if amounts else RowMenu)(rng, table, convex)
    if spreads := _spreads(table):
        column = pick(rng, spreads)
        table.step = column, pick(rng, [1, -1]) * log_uniform(rng, 0.01, 2) * spreads[column]
    shapes = _shapes(rng, table, model, 1 if amounts else table.spread)
    most_columns = int(log_uniform(rng, 1, 7)) if explicit and rng.random() < 0.25 else 0
    kind = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    public = [
        dl.slope(column) <= limit if name == "slope" else getattr(dl, name)(column)
        for name, column, limit in shapes
    ] + ([dl.columns_used() <= most_columns] if most_columns else [])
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
    return Problem(
        table, estimator, menu.default, limits, witness, True, shapes, amounts, most_columns
    )


def _spreads(table):
    """Of the columns that can have a curve."""
    rows = table.frame[table.weights > 0]
    return {c: float(rows[c].std()) for c in rows.select_dtypes("float") if rows[c].nunique() > 5}


def _shapes(rng, table, model, score_spread):
    spreads = _spreads(table)
    if isinstance(model, dl.Kernel) or table.classes > 2 or not spreads:
        return []
    names = ["increasing", "decreasing"] if isinstance(model, dl.MLP) else [*SHAPES, "slope"]
    columns = rng.choice(list(spreads), min(rng.integers(3), len(spreads)), replace=False)
    return [
        (pick(rng, names), str(column), log_uniform(rng, 0.01, 1) * score_spread / spreads[column])
        for column in columns
    ]


def false_columns(problem, fitted, reported):
    """Reverses the order of the columns that the model is said not to read."""
    frame, used = problem.table.frame, fitted.columns_used_
    if not len(used) == reported <= problem.most_columns:
        yield f"it reads {used}, and reports {reported} columns"
    mixed = frame.assign(**{c: frame[c].to_numpy()[::-1] for c in frame if c not in used})
    score = fitted.decision_function if problem.table.classes else fitted.predict
    if not np.array_equal(score(mixed), score(frame)):
        yield f"it reads more columns than {used}"


def broken_shapes(problem, fitted):
    """Probes each shape along its column, from a few of the rows."""
    table = problem.table
    for name, column, limit in problem.shapes:
        ends = table.frame[column].agg(["min", "max"]).to_numpy()
        if name in BENDS and isinstance(fitted.model, dl.Additive) and column in fitted.effects_:
            ends = fitted.effects_[column].knots[[0, -1]]  # they hold between the outer knots
        rows = table.frame.iloc[np.repeat(np.arange(5), 41)]
        rows = rows.assign(**{column: np.tile(np.linspace(*ends, 41), 5)})
        scores = fitted.decision_function(rows) if table.classes else fitted.predict(rows)
        scores = (np.log(scores) if problem.log_link else scores).reshape(5, 41)
        rounding = 1e-5 if isinstance(fitted.model, dl.MLP) else 1e-7
        noise = rounding * max(np.ptp(scores), table.spread) + 1e-14 * np.abs(scores).max()
        if name == "slope":
            worst = limit * np.ptp(ends) / 40 - np.abs(np.diff(scores)).max()
        else:
            order, sign = SHAPES[name]
            worst = (sign * np.diff(scores, order)).min()
        if worst < -noise:
            yield f"{name}({column}) is broken by {worst}"


class RowMenu(Menu):
    def measure(self):
        table, kind = self.table, self.rng.random()
        if kind < 0.15:
            return _every(self.default), ()
        if kind < 0.25 and self.rates:
            return _f_score(table, self.of), ()
        if 0.25 <= kind < 0.35 and self.rates:
            return _calibration(table, self.of), pick(self.rng, [(), self._grouping()])
        if 0.35 <= kind < 0.55 and table.step and not (table.classes and self.convex):
            twin = _sensitivity(table)
            return pick(self.rng, [(twin, ()), (twin, self._grouping()), (_every(twin), ())])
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


def _sensitivity(table):
    def each(output):
        if table.classes:
            return np.abs(output.stepped.p - output.p).sum(1) / 2
        return np.abs(output.stepped.scores - output.scores)

    kind = "smooth" if table.classes else "convex"
    return measures.mean(table, partial(dl.sensitivity, *table.step), each, kind, table.spread)


def _calibration(table, of):
    miss = measures.mean(table, None, lambda o: o.p[:, of] - (table.y == of), "smooth")

    def value(output, rows):
        return None if (found := miss.value(output, rows)) is None else abs(found)

    return Twin(partial(dl.calibration, of=of), value, "smooth")


def _f_score(table, of):
    def value(output, rows):
        weights, chosen, true = table.weights * rows, output.decisions == of, table.y == of
        return 2 * weights[chosen & true].sum() / (weights[chosen].sum() + weights[true].sum())

    return Twin(partial(dl.f_score, of=of), value, "rate", sense=">=")
