"""A model of the class that is to be fitted, unlike the best one, from which limits are taken."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

import dualfit as dl

from .measures import Output
from .tables import log_uniform


@dataclass
class Witness:
    output: Output
    penalty: float  # its l2 term
    l2: float | None = None  # that this is for, where the objective sets the default


def predictions(fitted, table):
    """All that the recheck knows of a fitted model."""
    offsets = fitted._trained.model.contents()["offsets"]
    offsets = offsets if len(offsets) else 0

    def of(X, **more):
        if not table.classes:
            return Output(fitted.predict(X), 0, **more)
        scores = fitted.decision_function(X) + offsets
        return Output(scores, table.classes, fitted.predict(X), **more)

    views = [of(table.X(flag)) for flag in (0, 1) if table.classes]
    return of(table.X(), views=views, stepped=table.step and of(table.stepped()))


def l2_of(fitted):
    return fitted._trained.family.l2


def plant(rng, table, estimator):
    """A linear model is made in numpy. Any other is fitted to targets that lean towards it."""
    linear = _linear(rng, table, estimator.model)
    if isinstance(estimator.model, dl.Linear):
        return linear
    targets = linear.output.decisions if table.classes else linear.output.scores
    true = rng.random(len(table.y)) < rng.uniform(0, 0.6)
    for label in range(table.classes):
        true[np.argmax((table.y == label) & (table.weights > 0))] = True
    targets = np.where(true, table.y, targets)
    teacher = clone(estimator)
    if isinstance(estimator.model, dl.MLP):
        teacher.set_params(solver=dl.Stochastic(int(np.clip(30_000 / len(targets), 2, 100))))
    teacher.fit(table.X(), targets, table.weights)
    loss = teacher.evaluate(table.X(), targets, sample_weight=table.weights).objective
    return Witness(predictions(teacher, table), teacher.result_.objective - loss, l2_of(teacher))


def _linear(rng, table, model):
    """Least squares, disturbed. Half are then made even-handed, which makes gaps tight."""
    weights, scales = table.weights / table.weights.sum(), table.deviations()
    center = weights @ table.numbers() * model.fit_intercept
    Z, *views = ((table.numbers(flag) - center) / scales for flag in (None, 0, 1))
    Y = np.eye(table.classes)[table.y] if table.classes else table.y[:, None]
    middle = weights @ Y
    gram = Z.T @ (weights[:, None] * Z)
    ridge = log_uniform(rng, 1e-3, 1) * np.diag(np.maximum(gram.diagonal(), 1))
    w = np.linalg.solve(gram + ridge, Z.T @ (weights[:, None] * (Y - middle)))
    noise = rng.standard_normal(w.shape) * (np.ptp(Z[weights > 0], axis=0) > 0)[:, None]
    w += noise * log_uniform(rng, 0.02, 1) * (Z @ w).std() / (Z @ noise).std()
    if rng.random() < 0.5:
        w[0] *= rng.choice([0, 0.1])
        groups = table.masks(("side", "group") if Z.shape[1] > 20 else ("side",))
        means = np.array([weights[g] @ Z[g] / weights[g].sum() for g in groups if weights[g].any()])
        apart = (means - means[0])[:, 1:]
        w[1:] -= rng.choice([0.8, 1]) * np.linalg.pinv(apart, 1e-8) @ (means - means[0]) @ w

    if table.classes:
        w *= log_uniform(rng, 0.5, 3) / max((Z @ w).std(), 1e-3)
        b = np.log(middle) * rng.uniform(0.3, 1) + 0.4 * rng.standard_normal(table.classes)
    else:
        b = middle + 0.2 * table.spread * rng.standard_normal()
    if table.classes <= 2:
        w, b = (w[:, 1] - w[:, 0], b[1] - b[0]) if table.classes else (w[:, 0], b[0])
    b *= model.fit_intercept
    others = [Output(view @ w + b, table.classes) for view in views]
    penalty = (model.l2 or 0) / 2 * np.sum((w.T * table.scales() / scales) ** 2)
    return Witness(Output(Z @ w + b, table.classes, None, others), penalty)
