"""Problems solved by hand, with their multipliers."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import logit
from scipy.stats import norm

import dualfit as dl
from support.generated import by_group, numbers, people

SOLVERS = [
    pytest.param(dl.Linear(0), dl.Exact(), 1e-6, id="exact"),
    pytest.param(dl.Linear(0), dl.Stochastic(), 0.05, id="stochastic"),
    pytest.param(dl.MLP((8,), "tanh", 0), "auto", 0.05, id="network"),
]
# The model sees one constant column, so it predicts one number.
BLANK = np.zeros((2000, 1))
GROUP = np.arange(2000) % 2


@pytest.mark.parametrize(("model", "solver", "tolerance"), SOLVERS)
@pytest.mark.parametrize(
    ("constraint", "prediction", "multiplier"),
    [
        # min (p² + (p - 2)²) / 2 with (p - 2)² <= 1/4: 2p - 2 + 2λ(p - 2) = 0 at p = 3/2.
        (dl.squared_error(where={"sensitive_feature_0": 1}) <= 0.25, 1.5, 1),
        (dl.mean_prediction() >= 1.5, 1.5, 1),
        (dl.mean_prediction() <= 0.25, 0.25, 1.5),
        # Raising this limit costs 2p - 2.
        (dl.mean_prediction() == 1.5, 1.5, -1),
        (dl.mean_prediction() == 0.5, 0.5, 1),
    ],
    ids=str,
)
def test_one_number(constraint, prediction, multiplier, model, solver, tolerance):
    fitted = dl.ConstrainedRegressor(model, None, constraint, solver=solver, random_state=0)
    fitted.fit(BLANK, 2.0 * GROUP, sensitive_features=GROUP)
    assert fitted.predict(BLANK[:1])[0] == pytest.approx(prediction, abs=tolerance / 5)
    assert fitted.result_.multipliers[0] == pytest.approx(multiplier, rel=tolerance)


@pytest.mark.parametrize(("model", "solver", "tolerance"), SOLVERS)
def test_one_probability(model, solver, tolerance):
    """With a base rate r and -log p <= c: r - p + λ(1 - p) = 0 at p = exp(-c)."""
    y, p = np.arange(2000) % 4 == 0, 0.6
    limit = dl.log_loss(label=True) <= -np.log(p)
    fitted = dl.ConstrainedClassifier(model, None, limit, solver=solver, random_state=0)
    assert fitted.fit(BLANK, y).predict_proba(BLANK[:1])[0, 1] == pytest.approx(p, tolerance / 5)
    assert fitted.result_.multipliers[0] == pytest.approx((p - 0.25) / (1 - p), rel=tolerance)


@pytest.mark.parametrize("solver", [dl.Exact(), dl.Stochastic(epochs=100, repair=False)], ids=str)
@pytest.mark.filterwarnings("ignore::dualfit.UnmetConstraintsWarning")
def test_the_last_iterate_converges_where_descent_ascent_circles(solver):
    """Minimise x subject to x >= 1."""
    x = dl.mean_prediction()
    fitted = dl.ConstrainedRegressor(None, x, x >= 1, solver=solver, random_state=0)
    history = fitted.fit(BLANK, 8.0 * GROUP).result_.history
    assert fitted.predict(BLANK[:1])[0] == pytest.approx(1, abs=0.01)
    assert history["values"][-1, 0] == pytest.approx(1, abs=0.01)
    assert history["multipliers"][-1, 0] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    "constraint",
    [
        dl.mean_prediction(where={6: 1}) == dl.mean_prediction(where={6: 0}),
        dl.gap(dl.mean_prediction(), 6) <= 0,
        dl.deviation(dl.mean_prediction(), 6) <= 0,
    ],
    ids=str,
)
def test_least_squares_with_equal_group_means(constraint):
    frame, y = people(classes=0)
    X = np.column_stack([numbers(frame), np.ones(len(y))])
    X[:, 3] = 0  # one level of job goes, for a unique answer
    apart = X[X[:, 6] == 1].mean(axis=0) - X[X[:, 6] == 0].mean(axis=0)
    kkt = np.block([[2 * X.T @ X / len(y), apart[:, None]], [apart, 0]])
    *weights, multiplier = np.linalg.lstsq(kkt, np.append(2 * X.T @ y / len(y), 0))[0]

    fitted = dl.ConstrainedRegressor(dl.Linear(0), None, constraint).fit(X[:, :-1], y)
    assert fitted.result_.status == "optimal"
    np.testing.assert_allclose(fitted.predict(X[:, :-1]), X @ weights, atol=1e-6)
    assert np.ptp(by_group(fitted.predict(X[:, :-1]), X[:, 6])) < 1e-6
    if constraint.relation == "==":
        assert fitted.result_.multipliers[0] == pytest.approx(multiplier, rel=1e-6)


def precision_at(t):
    return norm.sf(t - 1) / (norm.sf(t - 1) + norm.sf(t + 1))


@pytest.mark.parametrize(
    ("objective", "constraint", "threshold"),
    [
        (None, dl.recall() >= 0.95, 1 - norm.ppf(0.95)),
        (None, dl.false_negative_rate() <= 0.05, 1 - norm.ppf(0.95)),
        (None, dl.false_positive_rate() <= 0.05, norm.ppf(0.95) - 1),
        (None, dl.precision() >= 0.95, brentq(lambda t: precision_at(t) - 0.95, 0, 3)),
        (-dl.recall(), dl.false_positive_rate() <= 0.3, norm.ppf(0.7) - 1),
        (-dl.recall(), dl.precision() >= 0.7, brentq(lambda t: precision_at(t) - 0.7, -3, 3)),
        (3 * dl.false_negative_rate() + dl.false_positive_rate(), None, logit(0.25) / 2),
    ],
    ids=str,
)
def test_two_gaussians_give_the_analytic_boundary(objective, constraint, threshold):
    """The classes are N(±u, I), so every best rule is a threshold on u·x."""
    rng = np.random.default_rng(0)
    u, y = np.array([0.6, 0.8]), np.arange(40_000) % 2
    X = rng.normal(size=(len(y), 2)) + np.outer(2 * y - 1, u)
    fitted = dl.ConstrainedClassifier(None, objective, constraint).fit(X, y)
    length = np.linalg.norm(fitted.coef_)
    np.testing.assert_allclose(fitted.coef_[0] / length, u, atol=0.03)
    assert -fitted.intercept_[0] / length == pytest.approx(threshold, abs=0.04)
    assert np.all(fitted.result_.slacks < 1e-3)
