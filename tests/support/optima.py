"""Convex problems on a finite population, whose best feasible risk SciPy finds."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

import dualfit as dl

FEATURES = 4

LOSSES = {
    "log_loss": lambda s, y: np.logaddexp(0, (1 - 2 * y) * s),
    "squared_error": lambda s, y: (s - y) ** 2,
    "huber": lambda s, y: np.where(abs(s - y) < 1, (s - y) ** 2 / 2, abs(s - y) - 0.5),
}


class Population(NamedTuple):
    """The loss is minimised overall, and limited in group 1, whose rule is another."""

    loss: str
    X: np.ndarray
    y: np.ndarray
    group: np.ndarray

    @classmethod
    def make(cls, loss, size=20_000):
        rng = np.random.default_rng(0)
        X, group = rng.uniform(-1, 1, (size, FEATURES)), (rng.random(size) < 0.3).astype(int)
        score = np.where(group, X @ [0.5, 2, -1, 0], X @ [2, -0.5, -1, 0.5])
        if loss == "log_loss":
            return cls(loss, X, (rng.logistic(size=size) < score).astype(int), group)
        return cls(loss, X, score / 2 + rng.uniform(-1, 1, size), group)

    def draw(self, rows, rng):
        """The arguments of fit."""
        chosen = rng.integers(len(self.y), size=rows)
        return self.X[chosen], self.y[chosen], None, self.group[chosen]

    def losses(self, theta):
        return LOSSES[self.loss](self.X @ theta[:-1] + theta[-1], self.y)

    def risk(self, theta, group=None):
        return self.losses(theta)[slice(None) if group is None else self.group == group].mean()

    def _minimum(self, function, *held):
        limits = [{"type": "ineq", "fun": room} for room in held]
        found = minimize(
            function, np.zeros(FEATURES + 1), method="SLSQP", constraints=limits, tol=1e-11
        )
        assert found.success
        return found

    def binding_limit(self):
        """Halfway from the group's least loss to its loss under the best model overall."""
        least = self._minimum(lambda theta: self.risk(theta, 1)).fun
        return (least + self.risk(self._minimum(self.risk).x, 1)) / 2

    def optimum(self, limit):
        return self._minimum(self.risk, lambda theta: limit - self.risk(theta, 1))

    def least_other(self, limit):
        """The least loss of group 0 that the limit on group 1 allows."""
        return self._minimum(lambda t: self.risk(t, 0), lambda t: limit - self.risk(t, 1)).fun

    def estimator(self, limits):
        """`limits` are by group. The features stay as they are, and so does the class."""
        measure = getattr(dl, self.loss)
        kind = dl.ConstrainedClassifier if self.loss == "log_loss" else dl.ConstrainedRegressor
        held = [measure(where={"sensitive_feature_0": g}) <= c for g, c in limits.items()]
        return kind(dl.Linear(l2=0), measure(), held, standardize=False)


def theta_of(model):
    return np.append(model.coef_, model.intercept_)


def dual_convergence(sizes, runs):
    """For each size and run: |empirical dual - true optimum|, and the corrected bound on it."""
    population, rng = Population.make("log_loss"), np.random.default_rng(1)
    limit = population.binding_limit()
    best, estimator = population.optimum(limit).fun, population.estimator({1: limit})

    def run(rows):
        # A small sample can make the limit impossible, and then its dual is infinite.
        with warnings.catch_warnings(action="ignore"):
            while estimator.fit(*population.draw(rows, rng)).result_.status != "optimal":
                pass
        # No model of norm at most 3 loses more than 7 on a row of this population.
        gap = estimator.duality_gap(*population.draw(40, rng), loss_range=7)
        return abs(gap.dual_value - best), gap.corrected_bound

    return np.moveaxis([[run(rows) for _ in range(runs)] for rows in sizes], 2, 0)


def slope(sizes, values):
    return np.polyfit(np.log(sizes), np.log(values), 1)[0]
