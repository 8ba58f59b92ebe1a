"""Kernel models against scikit-learn's kernels."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import make_circles
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge

import dualfit as dl
from support.generated import counterfactual_kl, flip_rate, numbers, people

KERNELS = ["rbf", "laplacian", "polynomial"]


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("kernel", KERNELS)
def test_kernel_ridge(kernel, form):
    frame, y = people(250, classes=0)
    X = numbers(frame.assign(age=frame.age / 30))
    (X, new), y = np.split(X, [150]), y[:150]
    shape = {"kernel": kernel, "gamma": 0.3, "degree": 3, "coef0": 0.5}
    theirs = KernelRidge(alpha=150 * 0.01 / 2, **shape).fit(X, y)
    model = dl.Kernel(**shape, l2=0.01, fit_intercept=False, landmarks="rows")
    ours = dl.ConstrainedRegressor(model, standardize=False).fit(form(X), y)
    assert ours.result_.status == "optimal"
    np.testing.assert_allclose(ours.predict(form(new)), theirs.predict(new), atol=1e-6)
    squared_norm = theirs.dual_coef_ @ theirs.predict(X)
    penalty = ours.result_.objective - ours.evaluate(X, y).objective
    assert penalty == pytest.approx(0.01 / 2 * squared_norm, rel=1e-6)


def test_a_constrained_kernel_is_a_linear_model_on_its_feature_map():
    frame, y = people(200)
    X, limit = numbers(frame.assign(age=frame.age / 30)), dl.log_loss(label=1) <= 0.3
    features = Nystroem(gamma=0.2, n_components=200, random_state=0).fit_transform(X)
    kernel, linear = (
        dl.ConstrainedClassifier(model, None, limit, standardize=False).fit(rows, y).result_
        for model, rows in [
            (dl.Kernel(gamma=0.2, l2=0.01, landmarks="rows"), X),
            (dl.Linear(0.01), features),
        ]
    )
    assert kernel.status == "optimal"
    assert kernel.objective == pytest.approx(linear.objective, abs=1e-7)
    assert kernel.multipliers[0] == pytest.approx(linear.multipliers[0], abs=1e-5)
    assert kernel.multipliers[0] > 0.01


def test_rank_sets_the_span():
    X, y = people(300, classes=0)

    def objective(rank, seed):
        model = dl.Kernel(gamma=0.3, rank=rank, l2=1e-3, landmarks="rows")
        return dl.ConstrainedRegressor(model, random_state=seed).fit(X, y).result_.objective

    assert objective(5, 0) > objective(50, 0) > objective(300, 0) == objective(10**6, 1)


def test_a_status_refers_to_the_span():
    X, y = people(100, classes=0)
    limit = dl.squared_error() <= 0.5
    with pytest.warns(dl.UnmetConstraintsWarning):
        narrow = dl.ConstrainedRegressor(dl.Kernel(rank=5), None, limit).fit(X, y)
    wide = dl.ConstrainedRegressor(dl.Kernel("laplacian"), None, limit).fit(X, y)
    assert (narrow.result_.status, wide.result_.status) == ("infeasible", "optimal")


@pytest.mark.parametrize("scale", [1e-3, 1e3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_default_width_suits_any_scale(kernel, scale):
    X, y = make_circles(600, noise=0.08, factor=0.5, random_state=0)
    fitted = dl.ConstrainedClassifier(
        dl.Kernel(kernel, rank=100), standardize=False, random_state=0
    )
    assert fitted.fit(scale * X[:300], y[:300]).score(scale * X[300:], y[300:]) > 0.97


@pytest.mark.parametrize("solver", [dl.Exact(), dl.Stochastic()], ids=str)
@pytest.mark.parametrize("views", [("sex", "M", "F"), ("job", "clerk", "smith")], ids=str)
def test_counterfactuals_in_both_solvers(views, solver):
    X, y = people()
    free = dl.ConstrainedClassifier(dl.Kernel(rank=64), solver=solver, random_state=0).fit(X, y)
    accuracy = free.score(X, y)
    assert counterfactual_kl(free, X, *views) > 0.01
    assert flip_rate(free, X, *views) > 0.04
    limits = [dl.counterfactual_kl(*views) <= 2e-3, dl.counterfactual_flip_rate(*views) <= 0.015]
    fitted = free.set_params(constraints=limits).fit(X, y)
    assert counterfactual_kl(fitted, X, *views) <= 2e-3 * (1 + 1e-6)
    assert flip_rate(fitted, X, *views) <= 0.015
    assert fitted.score(X, y) > accuracy - 0.03


def test_both_solvers_reach_the_same_optimum():
    X, y = people()
    exact, stochastic = (
        dl.ConstrainedClassifier(
            dl.Kernel(rank=64), None, dl.log_loss(label=1) <= 0.3, solver=solver, random_state=0
        ).fit(X, y)
        for solver in (dl.Exact(), dl.Stochastic())
    )
    assert -1e-6 < stochastic.result_.objective - exact.result_.objective < 5e-3


def test_a_rank_that_cannot_fit_is_refused_with_its_size():
    X = np.random.default_rng(0).normal(size=(1_000_000, 1))
    with pytest.raises(ValueError, match=r"rank=1000000 would need about [\d.,]+ [GT]i?B"):
        dl.ConstrainedRegressor(dl.Kernel(rank=1_000_000)).fit(X, X[:, 0])
