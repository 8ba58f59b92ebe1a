"""Seeded random convex problems, each stated twice: for dualfit and for CVXPY."""

import warnings
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import dualfit as dl

GROUPS = 3


def features(rng):
    rows = int(rng.integers(30, 300))
    columns = rows + int(rng.integers(1, 20)) if rows < 60 else int(rng.integers(2, 25))
    X = rng.standard_normal((rows, columns)) + rng.standard_normal((rows, 1))
    if rng.random() < 0.4:
        X[:, -1] = 2 * X[:, 0] - X[:, columns // 2 - 1]
    if rng.random() < 0.5:
        X = (X + rng.standard_normal(columns)) * 10 ** rng.uniform(-4, 5, columns)
    return X


def regression_losses(rng, y, scores):
    error, delta, q = scores - y, 10 ** rng.uniform(-1, 0.5), rng.uniform(0.1, 0.9)
    return [
        (dl.squared_error, cp.square(error)),
        (dl.absolute_error, cp.abs(error)),
        (lambda **rows: dl.huber(delta, **rows), cp.huber(error, delta) / 2),
        (lambda **rows: dl.pinball(q, **rows), cp.maximum(-q * error, (1 - q) * error)),
    ]


def class_losses(y, scores):
    if scores.ndim == 2:
        truth = cp.sum(cp.multiply(np.eye(scores.shape[1])[y], scores), axis=1)
        return [(dl.log_loss, cp.log_sum_exp(scores, axis=1) - truth)]
    margin = cp.multiply(2 * y - 1, scores)
    return [(dl.log_loss, cp.logistic(-margin)), (dl.hinge, cp.pos(1 - margin))]


def mean(values, rows):
    return cp.sum(values[np.flatnonzero(rows)]) / rows.sum()


def draw_measure(rng, losses, scores, name, rows, groups, regression):
    """A measure, its CVXPY twin, and whether it is affine."""
    where, kind = {name: 1}, rng.random()
    measure, values = losses[rng.integers(len(losses))]
    if regression and kind < 0.3:
        means = cp.hstack([mean(scores, groups == g) for g in range(GROUPS)])
        if kind < 0.08:
            return dl.gap(dl.mean_prediction(), "group"), cp.max(means) - cp.min(means), False
        if kind < 0.15:
            distance = cp.max(cp.abs(means - cp.mean(scores)))
            return dl.deviation(dl.mean_prediction(), "group"), distance, False
        return dl.mean_prediction(where=where), mean(scores, rows), True
    if kind > 0.88:
        worst = int(rng.integers(1, rows.sum()))
        tail = cp.sum_largest(values[np.flatnonzero(rows)], worst) / worst
        return dl.cvar(measure(where=where), worst / rows.sum()), tail, False
    return measure(where=where), mean(values, rows), False


@dataclass
class Twin:
    estimator: object
    X: np.ndarray
    y: np.ndarray
    sensitive: dict
    reference: cp.Problem

    def fit(self):
        with warnings.catch_warnings(action="ignore", category=dl.UnmetConstraintsWarning):
            return self.estimator.fit(self.X, self.y, sensitive_features=self.sensitive).result_

    def solve_reference(self):
        """The optimum, or infinity. An interior-point method can stall, so steps are shortened."""
        for tol, step in [(1e-10, 0.99), (1e-10, 0.8), (1e-9, 0.6), (1e-8, 0.9), (1e-8, 0.5)]:
            try:
                with warnings.catch_warnings(action="ignore"):
                    self.reference.solve(
                        cp.CLARABEL,
                        canon_backend=cp.SCIPY_CANON_BACKEND,
                        tol_gap_abs=tol,
                        tol_gap_rel=tol,
                        tol_feas=tol,
                        max_step_fraction=step,
                        max_iter=400,
                    )
            except cp.SolverError:
                continue
            if self.reference.status in (cp.OPTIMAL, cp.INFEASIBLE):
                return self.reference.value
        if self.reference.status == cp.INFEASIBLE_INACCURATE:  # its best word at any setting
            return np.inf
        raise AssertionError(f"CVXPY could not solve its twin: {self.reference.status}")


def draw(seed):
    rng = np.random.default_rng(seed)
    X = features(rng)
    Z = (X - X.mean(0)) / X.std(0)
    count, width = X.shape
    classes = [0, 0, 0, 2, 2, 3][rng.integers(6)]
    shape = (classes,) if classes > 2 else ()
    w, b = cp.Variable((width, *shape)), cp.Variable(shape)
    scores = Z @ w + (np.ones((count, 1)) @ b[None, :] if shape else b)
    truth = rng.standard_normal(w.shape) / np.sqrt(width)
    noisy = Z @ truth + rng.standard_t(4, (count, *shape))
    y = noisy if not classes else noisy.argmax(1) if shape else (noisy > 0).astype(int)
    y[:classes] = np.arange(classes)
    losses = class_losses(y, scores) if classes else regression_losses(rng, y, scores)

    # Limits come from a planted model, with a little room. Tightening them may leave no model.
    w.value = truth + 0.7 * rng.standard_normal(w.shape) / np.sqrt(width)
    b.value = 0.3 * rng.standard_normal(shape)
    sensitive = {"group": rng.permutation(count) % GROUPS}
    tightened, constraints, twins = rng.random() < 0.3, [], []
    for i in range(int(np.exp(rng.uniform(0, np.log(51))))):
        rows = np.argsort(
            np.argsort(noisy.reshape(count, -1)[:, 0] * rng.normal() + rng.normal(size=count))
        )
        rows = rows < rng.integers(5, count)
        sensitive[f"set{i}"] = rows.astype(int)
        measure, twin, affine = draw_measure(
            rng, losses, scores, f"set{i}", rows, sensitive["group"], not classes
        )
        planted = float(twin.value)
        if affine and rng.random() < 0.4:
            constraints.append(measure == planted), twins.append(twin == planted)
        elif affine:
            constraints.append(measure >= planted - 0.01), twins.append(twin >= planted - 0.01)
        else:
            limit = (planted + 0.001) * (rng.uniform(0.3, 1) if tightened else rng.uniform(1, 1.05))
            constraints.append(measure <= limit), twins.append(twin <= limit)

    l2 = 0.0 if not classes and width < count and rng.random() < 0.25 else 10 ** rng.uniform(-4, -1)
    objective, values = losses[rng.integers(len(losses))]
    kind = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    goal = cp.Minimize(cp.mean(values) + l2 / 2 * cp.sum_squares(w))
    return Twin(
        kind(dl.Linear(l2), objective(), constraints), X, y, sensitive, cp.Problem(goal, twins)
    )
