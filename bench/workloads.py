"""The problems that are timed."""

from typing import NamedTuple

import numpy as np

import dualfit as dl
from support import datasets

L2 = 1e-4


class Logistic(NamedTuple):
    """Logistic regression with a limit on the loss of the positives, and of those in a group."""

    X: object
    y: np.ndarray
    group: np.ndarray
    limits: tuple

    def fit(self, model=None, n_jobs=1):
        constraints = [
            dl.log_loss(label=1) <= self.limits[0],
            dl.log_loss(label=1, where={"group": 1}) <= self.limits[1],
        ]
        fitted = dl.ConstrainedClassifier(
            model or dl.Linear(L2),
            None,
            constraints,
            standardize=False,
            n_jobs=n_jobs,
            random_state=0,
        ).fit(self.X, self.y, sensitive_features={"group": self.group})
        assert fitted.result_.status == "optimal"
        return fitted

    def sets(self):
        return [self.y == 1, (self.y == 1) & (self.group == 1)]


def problem_b(adult):
    X, _ = datasets.adult_matrices(adult)
    y, women = (adult.y == ">50K").to_numpy(int), (adult.X.sex == "Female").to_numpy(int)
    return Logistic(np.ascontiguousarray(X), y, women, (0.5, 0.55))


def dense(rows, columns, correlation=0.0, dtype=np.float64):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns), dtype=np.float32).astype(dtype, copy=False)
    if correlation:
        X = np.sqrt(1 - correlation) * X + np.sqrt(correlation) * rng.standard_normal((rows, 1))
    signal = X @ rng.standard_normal(columns).astype(dtype)
    group = (rng.random(rows) < 0.3).astype(np.int8)
    y = 1.5 * signal / signal.std() - 1 - 0.5 * group + rng.logistic(size=rows) > 0
    return Logistic(X, y.astype(int), group, (0.5, 0.55))


def fit_a(adult, limit=1e-3, units=256, n_jobs=1, solver="auto"):
    """The paper's problem, from the frame with its text columns."""
    return dl.ConstrainedClassifier(
        dl.MLP((units,), "sigmoid", inputs="standard"),
        constraints=[dl.counterfactual_kl("sex", "Male", "Female") <= limit],
        solver=solver,
        n_jobs=n_jobs,
        random_state=0,
    ).fit(adult.X, adult.y)


def fit_additive(adult, n_jobs=1):
    limits = [dl.log_loss(label=">50K") <= 0.5]
    return dl.ConstrainedClassifier(dl.Additive(), None, limits, n_jobs=n_jobs).fit(
        adult.X, adult.y
    )


def epochs(count):
    """Exactly this many, at the peers' batch size."""
    return dl.Stochastic(count, 256, repair=False)


def fit_groups(problem, hidden, groups, solver, n_jobs=1, activation="relu"):
    """A network with a limit on the loss of each group. The status is not the point here."""
    constraints = [dl.log_loss(by="group") <= 0.47] if groups else None
    codes = np.arange(len(problem.y), dtype=np.float32) % max(groups, 1)
    return dl.ConstrainedClassifier(
        dl.MLP(hidden, activation, inputs="standard"),
        None,
        constraints,
        solver=solver,
        n_jobs=n_jobs,
        random_state=0,
    ).fit(problem.X, problem.y, sensitive_features={"group": codes})
