"""Random measures, each stated twice: for dualfit, and in numpy on a model's predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import logsumexp

import dualfit as dl

from .tables import log_uniform


class Output:
    """A model's predictions. `views` are those with the flag at 0 and at 1, and `stepped` those
    after the table's step."""

    def __init__(self, scores, classes, decisions=None, views=(), stepped=None):
        self.scores, self.views, self.stepped, self.classes = scores, views, stepped, classes
        if classes:
            logits = scores if classes > 2 else np.column_stack([0 * scores, scores])
            behind = logits - logits.max(1, keepdims=True)
            # Unlike log_softmax, this keeps the digits of a probability next to 1.
            self.logits, self.log_p = logits, behind - logsumexp(behind, 1, keepdims=True)
            self.p = np.exp(self.log_p)
            self.decisions = logits.argmax(1) if decisions is None else decisions

    def towards(self, other, share):
        stepped = self.stepped and self.stepped.towards(other.stepped, share)
        scores = self.scores + share * (other.scores - self.scores)
        return Output(scores, self.classes, stepped=stepped)


@dataclass
class Twin:
    make: Callable  # dualfit's measure, given where=, label= or by=
    value: Callable  # of an Output on a mask of rows; None if none of them counts
    kind: str  # "affine", "convex", "smooth" (and not convex) or "rate"
    unit: float = 1.0
    sense: str = "<="  # the side on which it is usually limited
    each: Callable = None  # of a plain mean: every row's loss
    constant: Callable = None  # of an Output: whether it compares just one group, so never moves


def mean(table, make, each, kind, unit=1.0, sense="<=", among=True):
    def value(output, rows):
        rows = rows & among
        return np.average(each(output)[rows], weights=table.weights[rows]) if rows.any() else None

    return Twin(make, value, kind, unit, sense, each)


def losses(rng, table):
    """The convex losses of this task, the default first, and the smooth others."""
    y, spread, twin = table.y, table.spread, partial(mean, table)
    if table.classes:
        return _class_losses(rng, table, twin)
    delta, q = spread * log_uniform(rng, 0.02, 3), rng.uniform(0.05, 0.95)

    def huber(o):
        size = np.abs(o.scores - y)
        return np.where(size <= delta, size**2 / 2, delta * (size - delta / 2))

    def pinball(o):
        return np.maximum(q * (y - o.scores), (q - 1) * (y - o.scores))

    def lopsided(scores, y):
        return np.where(scores < y, 3, 1) * (scores - y) ** 2

    def slope(scores, y):
        return np.where(scores < y, 6, 2) * (scores - y)

    custom = partial(dl.custom_loss, lopsided, slope, convex=True)
    return {
        "squared_error": twin(dl.squared_error, lambda o: (o.scores - y) ** 2, "convex", spread**2),
        "absolute_error": twin(dl.absolute_error, lambda o: abs(o.scores - y), "convex", spread),
        "huber": twin(partial(dl.huber, delta), huber, "convex", spread * min(spread, delta)),
        "pinball": twin(partial(dl.pinball, q), pinball, "convex", spread),
        "custom_loss": twin(custom, lambda o: lopsided(o.scores, y), "convex", spread**2),
        "mean_prediction": twin(dl.mean_prediction, lambda o: o.scores, "affine", spread),
    }


def _class_losses(rng, table, twin):
    y, binary, of = table.y, table.classes == 2, int(rng.integers(table.classes))
    truth = np.eye(table.classes)[y]

    def brier(o):
        wrong = o.p * (1 - truth)  # their sum keeps the digits that 1 - p would lose
        return ((wrong**2).sum(1) + wrong.sum(1) ** 2) / (1 + binary)

    def kl(o):
        p, change = o.views[0].p, o.views[1].logits - o.views[0].logits
        change -= np.sum(p * change, axis=1, keepdims=True)
        near = np.clip(change, -1, 1)
        # Unlike the plain formula, this keeps the digits of a tiny divergence.
        series = near**2 / 2 * (1 + near / 3 * (1 + near / 4))
        excess = np.where(np.abs(near) < 1e-4, series, np.expm1(near) - near)
        small = np.log1p(np.sum(p * excess, axis=1))
        plain = np.sum(p * (o.views[0].log_p - o.views[1].log_p), axis=1)
        return np.where((near == change).all(1), small, plain)

    found = {
        "log_loss": twin(dl.log_loss, lambda o: -o.log_p[np.arange(len(y)), y], "convex"),
        "brier": twin(dl.brier, brier, "smooth"),
        "mean_prediction": twin(partial(dl.mean_prediction, of=of), lambda o: o.p[:, of], "smooth"),
        "counterfactual_kl": twin(partial(dl.counterfactual_kl, table.flag, 0, 1), kl, "smooth"),
    }
    if binary:
        found["hinge"] = twin(
            dl.hinge, lambda o: np.maximum(1 - (2 * y - 1) * o.scores, 0), "convex"
        )
    return found


def rates(table, of):
    y, twin = table.y, partial(mean, table, kind="rate")

    def chosen(o):
        return o.decisions == of

    return {
        "accuracy": twin(dl.accuracy, lambda o: o.decisions == y, sense=">="),
        "error_rate": twin(dl.error_rate, lambda o: o.decisions != y),
        "positive_rate": twin(partial(dl.positive_rate, of=of), chosen),
        "recall": twin(partial(dl.recall, of=of), chosen, sense=">=", among=y == of),
        "false_positive_rate": twin(partial(dl.false_positive_rate, of=of), chosen, among=y != of),
        "false_negative_rate": twin(
            partial(dl.false_negative_rate, of=of), lambda o: ~chosen(o), among=y == of
        ),
        "churn": twin(
            partial(dl.churn, "earlier"), lambda o: o.decisions != table.groups["earlier"]
        ),
        "counterfactual_flip_rate": twin(
            partial(dl.counterfactual_flip_rate, table.flag, 0, 1),
            lambda o: o.views[0].decisions != o.views[1].decisions,
        ),
    }


def precision(table, of):
    def value(output, rows):
        chosen = table.weights * rows * (output.decisions == of)
        if not rows.any():
            return None
        return chosen[table.y == of].sum() / chosen.sum() if chosen.any() else np.nan

    return Twin(partial(dl.precision, of=of), value, "rate", sense=">=")


def by_group(table, twin, by, output, rows):
    values = (twin.value(output, rows & group) for group in table.masks(by))
    return np.array([value for value in values if value is not None])


def compared(table, how, twin, by):
    """The gap, ratio or deviation of a mean."""

    def value(output, rows):
        values = by_group(table, twin, by, output, rows)
        if not len(values):
            return None
        if how == "ratio":
            return values.min() / values.max() if values.max() > 0 else np.nan
        return np.ptp(values) if how == "gap" else abs(values - twin.value(output, rows)).max()

    convex = twin.kind == "affine" and how != "ratio"
    return Twin(
        partial(getattr(dl, how), twin.make(), by),
        value,
        "convex" if convex else "rate" if twin.kind == "rate" else "smooth",
        1.0 if how == "ratio" else twin.unit,
        ">=" if how == "ratio" else "<=",
        constant=lambda output: len(by_group(table, twin, by, output, table.weights > 0)) < 2,
    )


def shorthand(table, name, of, by):
    parts = {
        "demographic_parity": ["positive_rate"],
        "equal_opportunity": ["recall"],
        "equalized_odds": ["recall", "false_positive_rate"],
    }[name]
    gaps = [compared(table, "gap", rates(table, of)[part], by) for part in parts]

    def value(output, rows):
        return max({gap.value(output, rows) for gap in gaps} - {None}, default=None)

    def constant(output):
        return all(gap.constant(output) for gap in gaps)

    return Twin(partial(getattr(dl, name), by, of=of), value, "rate", constant=constant)


def cvar(table, twin, alpha):
    def value(output, rows):
        if not rows.any():
            return None
        each, weights = twin.each(output)[rows], table.weights[rows]
        order = np.argsort(-each)
        reached = np.minimum(np.cumsum(weights[order]) / (alpha * weights.sum()), 1)
        return np.diff(reached, prepend=0) @ each[order]

    return Twin(partial(dl.cvar, twin.make(), alpha), value, twin.kind, twin.unit)


def narrowed(table, twin, column, level):
    """On the rows where `column` is `level`. The column None is the label."""
    rows = (table.y if column is None else table.groups[column]) == level
    choice = {"label": level} if column is None else {"where": {column: level}}
    return replace(
        twin,
        make=partial(twin.make, **choice),
        value=lambda output, given: twin.value(output, given & rows),
        each=None,
    )


def added(first, second, factor):
    """first + factor * second, for a positive factor and two measures that are held down."""

    def value(output, rows):
        a, b = first.value(output, rows), second.value(output, rows)
        return None if a is None or b is None else a + factor * b

    kind = max(first.kind, second.kind, key=["affine", "convex", "smooth", "rate"].index)
    unit = max(first.unit, factor * second.unit)
    return Twin(lambda: first.make() + factor * second.make(), value, kind, unit)


def negated(twin):
    def value(output, rows):
        return None if (found := twin.value(output, rows)) is None else -found

    return Twin(lambda: -twin.make(), value, twin.kind, twin.unit)
