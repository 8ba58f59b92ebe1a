"""Problems on which a second-order solver is apt to stall, or to lose its proof."""

from decimal import Decimal
from functools import partial

import numpy as np
import pytest
from scipy.special import expit

import dualfit as dl
from support.populations import people


def regression(shift):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.standard_normal((400, 3)), rng.integers(2, size=400)])
    return X, X @ [2, 1, 0, 2] + rng.standard_normal(400) + shift


OBJECTIVES = [
    dl.squared_error(),
    dl.absolute_error(),
    dl.cvar(dl.pinball(0.2), 0.1) + dl.deviation(dl.mean_prediction(), 3),
    dl.custom_loss(lambda s, y: (s - y) ** 2, lambda s, y: 2 * (s - y), convex=True),
]


def classes(rows=3000):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.standard_normal((rows, 2)), rng.integers(2, size=rows)])
    return X, (rng.random(rows) < expit(X @ [1, 1, 1] - 1)).astype(int)


@pytest.mark.parametrize("constraint", [None, dl.gap(dl.mean_prediction(), 3) <= 0.5])
@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
@pytest.mark.parametrize("shift", [1e3, 1e6, -3e6])
def test_a_target_far_from_zero_keeps_its_proof(constraint, objective, shift):
    def fit(by):
        limits = [dl.mean_prediction() <= by + 0.5, *[constraint] * (constraint is not None)]
        seen = []
        solver = dl.Exact(callback=lambda now: seen.append(now.estimator().intercept_) or True)
        fitted = dl.ConstrainedRegressor(None, objective, limits, solver=solver)
        return fitted.fit(*regression(by)), seen[-1]

    (plain, _), (moved, last_intercept) = fit(0), fit(shift)
    result = moved.result_
    assert result.status == "optimal"
    assert result.objective == pytest.approx(plain.result_.objective, abs=1e-8)
    assert result.multipliers == pytest.approx(plain.result_.multipliers, abs=1e-4)
    assert result.history["values"][-1] == pytest.approx(result.values, abs=1e-7)
    assert last_intercept == moved.intercept_


@pytest.mark.parametrize(
    ("objective", "constraint"),
    [(dl.hinge(), dl.log_loss(label=">50K") <= 0.5), (None, dl.cvar(dl.log_loss(), 0.1) <= 1.2)],
)
def test_kinks_among_rare_levels_are_solved(adult, objective, constraint):
    result = dl.ConstrainedClassifier(None, objective, [constraint]).fit(adult.X, adult.y).result_
    assert result.status == "optimal"
    assert result.multipliers[0] > 0


def test_a_kernel_proves_a_conflict_through_its_rounding():
    limits = [dl.log_loss(label=0) <= 0.35, dl.log_loss(label=1) <= 0.35]
    estimator = dl.ConstrainedClassifier(dl.Kernel(rank=100), None, limits, random_state=0)
    with pytest.warns(dl.UnmetConstraintsWarning):
        assert estimator.fit(*people(5000, 0)).result_.status == "infeasible"


def test_a_start_from_a_share_of_the_rows_survives_sorted_rows():
    X, y = classes(40_000)
    order = np.lexsort([X[:, 0], y])
    shuffled, in_order = (
        dl.ConstrainedClassifier(constraints=[dl.log_loss(label=1) <= 0.5])
        .fit(X[rows], y[rows])
        .result_
        for rows in (slice(None), order)
    )
    assert shuffled.status == in_order.status == "optimal"
    assert in_order.objective == pytest.approx(shuffled.objective, abs=2e-9)


def test_a_limit_that_forces_a_constant_decision_costs_no_more_than_a_constant_score():
    X, y = classes(801)
    fitted = dl.ConstrainedClassifier(constraints=[dl.demographic_parity(2) <= 0]).fit(X, y)
    entropy = -(y.mean() * np.log(y.mean()) + (1 - y.mean()) * np.log(1 - y.mean()))
    assert fitted.result_.objective <= entropy + 1e-9


def test_an_objective_with_no_minimum_says_so():
    with pytest.warns(UserWarning, match="unbounded below"):
        dl.ConstrainedClassifier(dl.Linear(0), -dl.log_loss()).fit(*classes(300))


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("by", [1e-7, 1e-3, 1e-2])
def test_a_tiny_divergence_keeps_its_digits(count, by):
    X, _ = classes(30)
    limit = dl.counterfactual_kl(2, 0, by) <= 1
    fitted = dl.ConstrainedClassifier(constraints=limit).fit(X, np.arange(30) % count)

    def probabilities(value):
        scores = fitted.decision_function(np.column_stack([X[:, :2], np.full(30, value)]))
        scores = scores if count > 2 else np.column_stack([0 * scores, scores])
        odds = np.array([[Decimal(score).exp() for score in row] for row in scores])
        return (odds / odds.sum(1, keepdims=True)).ravel()

    exact = sum(p * (p / q).ln() for p, q in zip(*map(probabilities, (0, by)), strict=True)) / 30
    assert fitted.result_.values[0] == pytest.approx(float(exact), rel=1e-7, abs=0)


def test_the_tail_of_predictions_far_from_zero():
    def fit(by):
        limit = dl.cvar(dl.mean_prediction(), 0.1) <= by + 3
        return dl.ConstrainedRegressor(constraints=limit).fit(*regression(by)).result_

    plain, moved = fit(0), fit(1e3)
    assert plain.status == moved.status == "optimal"
    assert plain.multipliers[0] > 0
    assert moved.objective == pytest.approx(plain.objective, abs=1e-8)


def test_a_sampled_hessian_that_misses_extreme_rows_is_given_up():
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((25_000, 10))
    X, y = Z * np.abs(rng.standard_t(1.5, Z.shape)), Z.sum(1)
    model, solver = dl.Kernel("polynomial", rank=90), dl.Exact(max_iter=30)
    fitted = dl.ConstrainedRegressor(model, solver=solver, random_state=0).fit(X, y)
    assert fitted.result_.status == "optimal"


@pytest.mark.parametrize("loss", [dl.squared_error, partial(dl.huber, 100)])
def test_a_nearly_exact_fit_is_its_noisy_twin_in_miniature(loss):
    rng = np.random.default_rng(0)
    X, side = rng.normal(size=(120, 5)), np.arange(120) < 30
    noise = rng.normal(size=120) * (1 + side)

    def fit(y, limit):
        limits = [loss(where={"side": True}) <= limit]
        model = dl.ConstrainedRegressor(dl.Linear(l2=0), loss(), limits)
        return model.fit(X, y, sensitive_features={"side": side}).result_

    limit = 0.95 * fit(noise, 100).values[0]
    twin, tiny = fit(noise, limit), fit(X @ np.arange(5.0) + 1e-7 * noise, limit * 1e-14)
    assert twin.status == "optimal"
    assert tiny.met.all()
    assert tiny.objective == pytest.approx(twin.objective * 1e-14, rel=1e-3, abs=0)
    assert tiny.multipliers[0] == pytest.approx(twin.multipliers[0], rel=0.02)


def miniature(size, limits, objective=None):
    """The result for noise of this size on a linear truth."""
    rng = np.random.default_rng(0)
    X, side = rng.normal(size=(120, 5)), np.arange(120) < 30
    y = X @ np.arange(5.0) + size * (rng.normal(size=120) * (1 + side) - 0.1 * X[:, 0])
    model = dl.ConstrainedRegressor(dl.Linear(l2=0), objective, limits)
    return model.fit(X, y, sensitive_features={"side": side}).result_


SIDE_ERROR = dl.squared_error(where={"side": True})


def test_a_shape_has_its_price_in_miniature_too():
    limit = 0.98 * miniature(1, [SIDE_ERROR <= 100]).values[0]
    twin, tiny = (miniature(s, [limit * s * s >= SIDE_ERROR, dl.increasing(0)]) for s in (1, 1e-7))
    assert twin.multipliers[1] > 0
    np.testing.assert_allclose(tiny.multipliers, twin.multipliers * [1, 1e-7], rtol=0.02)


def test_a_ratio_is_not_met_by_inflating_tiny_errors():
    twin, tiny = (miniature(s, [dl.ratio(dl.squared_error(), "side") >= 0.6]) for s in (1, 1e-7))
    assert tiny.objective / 1e-14 == pytest.approx(twin.objective, rel=1e-3)


def test_a_search_does_not_start_from_an_objective_with_no_floor():
    limits = [SIDE_ERROR <= 6, dl.gap(dl.squared_error(), "side") <= 5]
    convex, both = (miniature(1, limits[:count], dl.mean_prediction()) for count in (1, 2))
    assert both.status == "feasible"
    assert both.objective == pytest.approx(convex.objective, rel=1e-4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(4))
def test_a_restart_that_would_overflow_is_left_out(seed):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = (X[:, 0] + rng.logistic(size=200) > 0).astype(int)
    X[y.argmax(), 0] = 99999
    loss = dl.custom_loss(
        lambda s, y: np.exp((1 - 2 * y) * s),
        lambda s, y: (1 - 2 * y) * np.exp((1 - 2 * y) * s),
        convex=True,
    )
    model = dl.ConstrainedClassifier(None, loss, [dl.accuracy() >= 0.95], random_state=seed)
    assert model.fit(X, y).result_.status == "unmet"
