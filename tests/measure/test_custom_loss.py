"""A user's own loss: it equals the built-in one that it copies, and its claims are checked."""

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax

import dualfit as dl
from support.generated import MODELS, kind, people


def logistic(scores, y):
    return np.logaddexp(0, scores) - y * scores


def logistic_slope(scores, y):
    return expit(scores) - y


def entropy(scores, y):
    return logsumexp(scores, axis=1) - scores[np.arange(len(y)), y.astype(int)]


def entropy_slope(scores, y):
    return softmax(scores, axis=1) - np.eye(scores.shape[1])[y.astype(int)]


def square(scores, y):
    return (scores - y) ** 2


def square_slope(scores, y):
    return 2 * (scores - y)


@pytest.mark.parametrize("model", MODELS, ids=kind)
@pytest.mark.parametrize(
    ("classes", "functions", "built_in", "rows", "limit"),
    [
        (2, (logistic, logistic_slope), dl.log_loss, {"label": 1}, 0.25),
        (3, (entropy, entropy_slope), dl.log_loss, {"label": 1}, 0.7),
        (0, (square, square_slope), dl.squared_error, {"where": {"sex": "M"}}, 1.85),
    ],
    ids=["binary", "three classes", "regression"],
)
def test_a_copy_of_a_built_in_loss_gives_its_fit(classes, functions, built_in, rows, limit, model):
    X, y = people(500, classes=classes)
    estimator = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    own, usual = (
        estimator(model, loss(), loss(**rows) <= limit, random_state=0).fit(X, y).result_
        for loss in (lambda **r: dl.custom_loss(*functions, convex=True, **r), built_in)
    )
    assert own.status == usual.status
    if isinstance(model, dl.MLP):
        assert own.objective == pytest.approx(usual.objective, rel=0.03)
    else:
        assert own.objective == pytest.approx(usual.objective, abs=1e-8)
        assert own.multipliers[0] == pytest.approx(usual.multipliers[0], abs=1e-4)


def fit(loss):
    return dl.ConstrainedRegressor(objective=loss).fit(*people(2000, classes=0))


def test_only_a_loss_declared_convex_earns_a_proof():
    plain, convex = (fit(dl.custom_loss(square, square_slope, convex=c)) for c in (False, True))
    assert (plain.result_.status, convex.result_.status) == ("feasible", "optimal")
    assert plain.result_.dual_bound is None
    np.testing.assert_allclose(plain.coef_, convex.coef_, atol=1e-4)


def test_a_loss_with_a_kink():
    own = fit(dl.custom_loss(lambda s, y: np.abs(s - y), lambda s, y: np.sign(s - y), convex=True))
    best = fit(dl.absolute_error()).result_.objective
    assert own.result_.objective == pytest.approx(best, rel=1e-3)
    assert 0.999 * best <= own.result_.dual_bound <= best + 1e-12


def test_it_is_called_on_batches():
    sizes = []
    fit(dl.custom_loss(lambda s, y: sizes.append(len(y)) or square(s, y), square_slope))
    assert np.mean(sizes) > 50


@pytest.mark.parametrize(
    ("function", "derivative", "claims", "message"),
    [
        (square, lambda s, y: s - y, {}, "derivative of the custom loss 'square' is wrong"),
        (square, lambda s, y: -square_slope(s, y), {}, "finite differences give"),
        (square, square_slope, {"range": (0, 1)}, "outside the range"),
        (lambda s, y: np.sin(s), lambda s, y: np.cos(s), {"convex": True}, "curves downwards"),
        (lambda s, y: s * np.nan, square_slope, {"name": "odd"}, "'odd'.* not finite"),
        (lambda s, y: square(s, y).mean(), square_slope, {}, "one value a row"),
    ],
)
def test_a_false_claim_is_caught(function, derivative, claims, message):
    with pytest.raises(ValueError, match=message):
        fit(dl.custom_loss(function, derivative, **claims))


def test_its_own_error_arrives():
    calls = iter(range(12))
    with pytest.raises(StopIteration):
        fit(dl.custom_loss(lambda s, y: square(s, y) + 0 * next(calls), square_slope))
