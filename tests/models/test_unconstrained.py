"""With no constraints, the exact solver gives scikit-learn's models."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor, Ridge
from sklearn.svm import SVC

import dualfit as dl
from support.generated import numbers, people

ROWS, L2 = 400, 0.01


def data(classes):
    frame, y = people(ROWS, classes=classes)
    return numbers(frame), y


def assert_same_model(ours, theirs, tolerance=1e-6):
    assert ours.result_.status == "optimal"
    assert np.shape(ours.coef_) == np.shape(theirs.coef_)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=tolerance)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_regression(classes, intercept, form):
    X, y = data(classes)
    weights = np.random.default_rng(0).uniform(0.1, 3, ROWS)
    ours = dl.ConstrainedClassifier(dl.Linear(L2, fit_intercept=intercept), standardize=False)
    theirs = LogisticRegression(
        C=1 / (L2 * weights.sum()), fit_intercept=intercept, solver="newton-cholesky", tol=1e-12
    )
    assert_same_model(ours.fit(form(X), y, weights), theirs.fit(X, y, weights))
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-6)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
def test_ridge(intercept):
    X, y = data(0)
    ours = dl.ConstrainedRegressor(dl.Linear(L2, fit_intercept=intercept), standardize=False)
    theirs = Ridge(ROWS * L2 / 2, fit_intercept=intercept)
    assert_same_model(ours.fit(X, y), theirs.fit(X, y), 1e-9)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-9)
    penalty = L2 / 2 * theirs.coef_ @ theirs.coef_
    error = np.mean((theirs.predict(X) - y) ** 2)
    assert ours.result_.objective == pytest.approx(error + penalty, rel=1e-12)
    assert ours.evaluate(X, y).objective == pytest.approx(error, rel=1e-10)


def test_ordinary_least_squares():
    X, y = data(0)  # the levels of job sum to 1, so the columns are dependent
    ours = dl.ConstrainedRegressor(dl.Linear(0)).fit(X, y)
    assert ours.result_.status == "optimal"
    np.testing.assert_allclose(ours.predict(X), LinearRegression().fit(X, y).predict(X), atol=1e-8)
    X = np.delete(X, 3, axis=1)
    assert_same_model(ours.fit(X, y), LinearRegression().fit(X, y), 1e-8)


@pytest.mark.parametrize(
    ("objective", "quantile"), [(dl.absolute_error(), 0.5), (dl.pinball(0.9), 0.9)], ids=str
)
def test_quantile_regression(objective, quantile):
    X, y = data(0)
    X = X[:, :3]  # with indicators, the best model is not unique
    ours = dl.ConstrainedRegressor(dl.Linear(0), objective).fit(X, y)
    assert_same_model(ours, QuantileRegressor(quantile=quantile, alpha=0).fit(X, y), 1e-4)


def test_support_vector_machine():
    X, y = data(2)
    X = X / X.std(axis=0)
    ours = dl.ConstrainedClassifier(dl.Linear(L2), dl.hinge(), standardize=False).fit(X, y)
    assert_same_model(ours, SVC(C=1 / (L2 * ROWS), kernel="linear", tol=1e-9).fit(X, y), 1e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_separable_classes_without_l2_end_with_a_message(classes):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X[:, :classes].argmax(axis=1)
    with pytest.warns(UserWarning, match="separable.*set l2 above 0"):
        fitted = dl.ConstrainedClassifier(dl.Linear(0)).fit(X, y)
    assert fitted.result_.status == "feasible"
    assert np.isfinite(fitted.coef_).all()
    assert fitted.score(X, y) == 1
