"""Convex problems, on one core."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression

import dualfit as dl
import peers
import workloads
from support import datasets
from timing import race
from workloads import L2

pytestmark = pytest.mark.usefixtures("one_core")

# How near its own optimum a peer must come. Ours is proved to be within 1e-9.
QUALITY = 1e-8


def unconstrained_fits(problem, matrices, solvers):
    """Each solver on each form of the data, at its loosest adequate tolerance."""
    free = dl.ConstrainedClassifier(dl.Linear(L2), standardize=False).fit(problem.X, problem.y)
    fits = {}
    for form, X in matrices.items():
        for solver in solvers:
            for tol in (1e-3, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 1e-7, 1e-8):
                # liblinear penalises the intercept unless that is scaled up.
                peer = LogisticRegression(
                    C=1 / (L2 * len(problem.y)),
                    solver=solver,
                    tol=tol,
                    max_iter=1000,
                    intercept_scaling=100,
                )
                with warnings.catch_warnings(action="ignore"):
                    peer.fit(X, problem.y)
                found = peers.logistic_objective(
                    X, problem.y, peer.coef_[0], peer.intercept_[0], L2
                )
                if found <= free.result_.objective + QUALITY:
                    fits[f"{solver}{form}"] = partial(peer.fit, X, problem.y)
                    break
    return fits


def beside_fastest(card, work, ours, theirs, at_least):
    name = min(theirs, key=theirs.get)
    card.faster(work, ours, f"scikit-learn, unconstrained ({name})", theirs[name], at_least)


def test_problem_b(benchmark, card, adult):
    dense = workloads.problem_b(adult)
    problem = dense._replace(X=scipy.sparse.csr_array(dense.X))
    optimum = problem.fit().result_.objective
    assert optimum == pytest.approx(0.344684482111, abs=QUALITY)

    def checked(peer):
        def solve():
            found = peer(problem.X, problem.y, problem.sets(), problem.limits, L2)
            assert found == pytest.approx(optimum, abs=100 * QUALITY)

        return solve

    free = unconstrained_fits(
        problem, {", CSR": problem.X}, ["newton-cholesky", "newton-cg", "liblinear", "lbfgs"]
    )
    free |= unconstrained_fits(problem, {", dense": dense.X}, ["newton-cholesky"])
    others = {"SLSQP": checked(peers.slsqp), "CVXPY": checked(peers.cvxpy)}
    ours, theirs = race(benchmark, problem.fit, free | others, rounds=9, patience=2)
    beside_fastest(card, "Problem B", ours, {name: theirs[name] for name in free}, 2)
    card.faster("Problem B", ours, "SLSQP on CSR", theirs["SLSQP"], at_least=20)
    card.faster("Problem B", ours, "CVXPY with Clarabel", theirs["CVXPY"], at_least=100)
    card.check()


@pytest.mark.parametrize(
    ("rows", "columns", "correlation", "target"),
    [
        (1_000_000, 100, 0, 2.5),
        (20_000, 30, 0.7, 1.5),
        (100_000, 200, 0.3, None),
        (1_000, 20, 0, 0.5),
    ],
)
def test_dense_rows(benchmark, card, rows, columns, correlation, target):
    problem = workloads.dense(rows, columns, correlation)
    large = rows * columns > 1e7
    free = unconstrained_fits(
        problem, {"": problem.X}, ["lbfgs", "newton-cg"] + ["newton-cholesky"] * (not large)
    )
    ours, theirs = race(benchmark, problem.fit, free, rounds=3 if large else 30)
    work = f"Problem B's form on {rows:,} × {columns}" + (", correlated" if correlation else "")
    beside_fastest(card, work, ours, theirs, target)
    card.check()


@pytest.mark.parametrize(
    "name", [name for name in datasets.ACCURACY_TABLES if name not in datasets.REGRESSION_TABLES]
)
def test_real_tables(benchmark, card, name):
    """As a standardised matrix. The positives' loss must fall by a fifth."""
    split = datasets.accuracy_table(name)
    X = pd.get_dummies(split.X, dtype=float).astype(float)
    X = X.fillna(X.mean()).loc[:, X.std() > 0]
    X, y = np.ascontiguousarray((X - X.mean()) / X.std()), pd.factorize(split.y, sort=True)[0]
    model = dl.ConstrainedClassifier(dl.Linear(L2), standardize=False, n_jobs=1)
    limit = -0.8 * np.log(model.fit(X, y).predict_proba(X)[y == 1, 1]).mean()
    model.set_params(constraints=[dl.log_loss(label=1) <= limit])
    problem = workloads.Logistic(X, y, None, None)
    free = unconstrained_fits(problem, {"": X}, ["lbfgs", "newton-cg", "newton-cholesky"])
    ours, theirs = race(benchmark, partial(model.fit, X, y), free, rounds=15, patience=1)
    assert model.result_.status == "optimal"
    beside_fastest(card, f"A binding limit on {name}, {len(X):,} × {X.shape[1]}", ours, theirs, 2)
    card.check()


def test_kernel(benchmark, card, adult):
    problem = workloads.problem_b(adult)
    model = dl.Kernel(gamma=0.02, rank=1000, l2=L2, landmarks="rows")
    optimum = problem.fit(model).result_.objective

    def peer():
        features = Nystroem(gamma=0.02, n_components=1000, random_state=0).fit_transform(problem.X)
        found = peers.slsqp(features, problem.y, problem.sets(), problem.limits, L2)
        assert found == pytest.approx(optimum, abs=1e-3)  # its landmarks are other rows

    ours, theirs = race(benchmark, partial(problem.fit, model), {"peer": peer}, rounds=3)
    card.faster("Problem B, kernel of rank 1,000", ours, "Nystroem with SLSQP", theirs["peer"], 6)
    card.check()
