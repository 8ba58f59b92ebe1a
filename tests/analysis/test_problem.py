"""The Lagrangian and the dual function, and the curve along a range of limits."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.base import clone

import dualfit as dl
from support.generated import MODELS, kind, people

X, y = people(600)
LIMITS = [dl.log_loss(label=1) <= 0.35, -dl.log_loss(label=1, where={"sex": "F"}) >= -0.5]


@pytest.mark.parametrize("model", [dl.Linear(0.01), dl.Kernel(rank=20, l2=0.01)], ids=kind)
def test_the_dual_function_is_the_lagrangians_minimum(model):
    problem = dl.Problem(model, None, LIMITS, X, y, random_state=0)
    best = problem.solve().objective
    for lam in ([0, 0], [0.3, 0.1], [0, 4]):
        least = minimize(problem.lagrangian, problem.initial_theta(), (lam,), jac=True, tol=1e-9)
        assert problem.dual_function(lam) == pytest.approx(least.fun, abs=1e-8)
        assert least.fun < best


@pytest.mark.parametrize("model", MODELS[:2], ids=kind)
def test_the_solution_is_a_saddle_point(model):
    problem = dl.Problem(model, dl.log_loss(), LIMITS, X, y, random_state=0)
    result = problem.solve(dl.Exact())
    assert problem.convex
    assert result.multipliers.min() > 0
    value, gradient = problem.lagrangian(result.theta, result.multipliers)
    assert value == pytest.approx(result.objective, abs=1e-9)
    assert np.abs(gradient).max() < 1e-6
    assert problem.dual_function(result.multipliers) == pytest.approx(result.objective, abs=1e-9)


@pytest.mark.parametrize("model", MODELS, ids=kind)
@pytest.mark.parametrize("classes", [0, 2])
def test_solve_is_the_estimators_fit_and_theta_is_its_model(model, classes):
    X, y = people(600, classes=classes)
    limit = LIMITS[0] if classes else dl.mean_prediction() >= 0.5
    estimator = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    fitted = estimator(model, None, limit, random_state=0).fit(X, y)
    problem = dl.Problem(model, None, [limit], X, y, random_state=0)
    result = problem.solve()
    assert result.objective == fitted.result_.objective
    value, _ = problem.lagrangian(result.theta, [2])
    assert value == pytest.approx(result.objective - 2 * result.slacks[0], abs=1e-5)


def test_a_networks_dual_function_is_below_its_start():
    problem = dl.Problem(dl.MLP((8,)), None, LIMITS, X, y, random_state=0)
    assert not problem.convex
    assert (
        problem.dual_function([1, 1]) < problem.lagrangian(problem.initial_theta(), [1, 1])[0] - 0.3
    )


@pytest.mark.parametrize(
    ("limit", "theta", "lam", "message"),
    [
        (dl.recall() >= 0.9, np.zeros(8), [1], "plain means"),
        (dl.cvar(dl.log_loss(), 0.1) <= 1, np.zeros(8), [1], "plain means"),
        (dl.gap(dl.log_loss(), "job") <= 1, np.zeros(8), [1], "plain mean"),
        (LIMITS[0], np.zeros(7), [1], "theta must have 8 entries, got 7"),
        (LIMITS[0], np.full(8, np.nan), [1], "theta has nan"),
        (LIMITS[0], np.zeros(8), [1, 2], "multipliers are needed"),
        (LIMITS[0], np.zeros(8), [-1], "not negative"),
    ],
)
def test_refusals(limit, theta, lam, message):
    with pytest.raises(ValueError, match=message):
        dl.Problem(None, None, [limit], X, y).lagrangian(theta, lam)


def test_tradeoff_is_monotone_with_slope_minus_the_multiplier():
    estimator = dl.ConstrainedClassifier(constraints=[dl.log_loss() <= 9, LIMITS[0]])
    limits = np.linspace(0.2, 0.24, 5)
    curve = dl.tradeoff(estimator, X, y, limits, constraint=1)
    assert curve.statuses == ["optimal"] * 5
    slopes = np.diff(curve.objectives) / np.diff(limits)
    assert np.all((curve.multipliers[:-1] > -slopes) & (-slopes > curve.multipliers[1:]))
    assert curve.multipliers.min() > 0
    np.testing.assert_allclose(curve.values, limits, rtol=1e-6)
    assert not hasattr(estimator, "result_")


def test_tradeoffs_warm_fits_equal_cold_ones_in_fewer_steps():
    estimator = dl.ConstrainedClassifier(constraints=[dl.log_loss(label=1, by="sex") <= 1])
    warm = dl.tradeoff(estimator, X, y, [0.3, 0.34, 0.32, 0.36]).estimators
    cold = [clone(fitted).fit(X, y) for fitted in warm]
    for a, b, limit in zip(warm, cold, [0.3, 0.34, 0.32, 0.36], strict=True):
        assert list(a.evaluate(X, y).limits) == [limit] * 2
        np.testing.assert_allclose(a.predict_proba(X), b.predict_proba(X), atol=1e-6)
    steps = [sum(len(f.result_.history["objective"]) for f in fits) for fits in (warm, cold)]
    assert steps[0] < steps[1]


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_tradeoff_along_a_rate(model):
    estimator = dl.ConstrainedClassifier(
        model, None, ["recall() >= 0.5"], generalize=False, random_state=0
    )
    curve = dl.tradeoff(estimator, X, y, [0.88, 0.93, 0.98])
    recalls = [fitted.predict(X)[y == 1].mean() for fitted in curve.estimators]
    assert np.all(recalls >= curve.limits)
    shared = np.append(np.diff(curve.objectives) == 0, False)  # a tighter limit's model was better
    assert np.all((recalls < curve.limits + 0.02) | shared)
    assert np.all(np.diff(curve.objectives) >= 0)


def test_tradeoffs_table_and_plot_mark_what_is_not_met():
    estimator = dl.ConstrainedClassifier(constraints=[LIMITS[0], dl.log_loss(label=0) <= 0.6])
    curve = dl.tradeoff(estimator, X, y, [0.6, 0.05, 0.4])
    assert list(pd.DataFrame(curve.to_dict()).status) == ["optimal", "infeasible", "optimal"]
    assert "infeasible" in repr(curve)
    objective, multiplier = curve.plot().axes
    np.testing.assert_array_equal(objective.lines[0].get_ydata(), [np.nan, *curve.objectives[::-2]])
    assert list(multiplier.lines[1].get_xdata()) == [0.05]
