"""Tables that are hard on floating point, each made around a linear model that fits it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .measures import Output
from .planted import Witness
from .tables import Table, add_groups, add_weights, log_uniform

KINDS = ["sentinels", "offsets", "near-collinear", "tails", "separable"]


@dataclass
class Truth:
    """scores = (columns - offsets) @ mixing @ weights + intercepts, multiplied in that order."""

    offsets: np.ndarray
    mixing: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray

    def scores(self, numbers):
        return (numbers - self.offsets) @ self.mixing @ self.weights + self.intercepts

    def witness(self, table, l2):
        def output(flag, views=()):
            scores = self.scores(table.numbers(flag))
            return Output(scores if table.classes > 2 else scores[:, 0], table.classes, None, views)

        scaled = self.mixing @ self.weights * table.scales()[:, None]
        return Witness(output(None, [output(0), output(1)]), l2 / 2 * np.sum(scaled**2))


def draw(rng, classes, most_rows):
    """A table with one or two kinds of dirt, and a model near the one that made its targets."""
    rows, width = round(log_uniform(rng, 50, most_rows)), int(rng.integers(6, 14))
    outputs = classes if classes > 2 else 1
    X = rng.standard_normal((rows, width)) + rng.uniform(0, 1) * rng.standard_normal((rows, 1))
    X[:, 0] = rng.random(rows) < rng.uniform(0.2, 0.8)
    # The soiled columns come first, and matter most.
    weights = (
        rng.standard_normal((width, outputs)) * np.where(np.arange(width) < 5, 1.5, 0.3)[:, None]
    )
    truth = Truth(np.zeros(width), np.eye(width), weights, 0.5 * rng.standard_normal(outputs))
    kinds = [str(kind) for kind in rng.choice(KINDS, rng.integers(1, 3), replace=False)]
    if "tails" in kinds:
        X[:, 1] = np.exp(7 * X[:, 1] / X[:, 1].std()) * rng.choice([1, -1], rng.choice([1, rows]))
        weights[1] /= 1 if classes else np.abs(X[:, 1]).max()
    if "sentinels" in kinds:
        _add_sentinels(rng, X, weights, classes)
    if "near-collinear" in kinds:
        X[:, 4] *= log_uniform(rng, 1e4, 1e12)
        X[:, 4] += rng.choice([0, 50]) * X[:, 4].std()
        X[:, 3] += X[:, 4]
        truth.mixing[4, 3:5], weights[4] = (-1, 0), 0
    if "offsets" in kinds:
        truth.offsets[5] = log_uniform(rng, 1e4, 1e13)
        X[:, 5] += truth.offsets[5]

    y = _targets(rng, truth, X, classes, "separable" in kinds)
    frame = pd.DataFrame(X).add_prefix("x").rename(columns={"x0": "flag"}).astype({"flag": int})
    groups = {"group": rng.choice(np.array(list("ABC"), object), rows)}
    table = Table("dirty", frame, y, classes, groups, traits=kinds)
    add_groups(rng, table)
    add_weights(rng, table)
    table.form = str(rng.choice(["frame", "dense", "fortran", "csr"]))
    return table, truth


def _add_sentinels(rng, X, weights, classes):
    """They follow the sign of a column that matters, and fall anywhere in any other."""
    rows, value = len(X), np.round(log_uniform(rng, 1e3, 1e15)) * rng.choice([1, 1, -1])
    chosen = rng.choice(
        rows, round(log_uniform(rng, 1, rng.choice([5, 0.7 * rows]))), replace=False
    )
    for column in [2, -1][: rng.integers(1, 3)]:
        X[chosen, column] = value
        weights[column] *= bool(classes) and column == 2 and rng.random() < 0.75
        if rng.random() < 0.5:
            chosen = rng.choice(rows, len(chosen), replace=False)


def _targets(rng, truth, X, classes, separable):
    """It also moves `truth`: far out if the targets are separable, and otherwise a little aside."""
    scores = truth.scores(X)
    if not classes:
        noise = log_uniform(rng, 1e-6, 1e-2) if separable else 1
        y = scores[:, 0] + noise * rng.standard_normal(len(X))
        truth.intercepts += 0.3 * noise * rng.standard_normal()
        return y
    scores = scores if classes > 2 else np.column_stack([0 * scores, scores])
    y = (scores + (not separable) * rng.gumbel(size=scores.shape)).argmax(1)
    if missing := sorted(set(range(classes)) - set(y)):
        order = np.abs(scores).max(1).argsort()
        y[order[y[order] == np.bincount(y).argmax()][: len(missing)]] = missing
    elif separable:
        least_margin = np.diff(np.sort(scores)[:, -2:]).min()
        factor = rng.uniform(2, 20) / least_margin  # so that limits are as low as 1e-12
        truth.weights *= factor
        truth.intercepts *= factor
        return y
    truth.weights *= rng.uniform(0.7, 1.2)
    truth.intercepts += 0.3 * rng.standard_normal(len(truth.intercepts))
    return y
