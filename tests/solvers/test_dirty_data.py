"""Wild cells, offsets and near copies: no status is false, and the problems are solved."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import dualfit as dl

C = dl.ConstrainedClassifier
pytestmark = pytest.mark.filterwarnings("error")


def clean(seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=2000)
    return x[:, None], (3 * x + rng.logistic(size=2000) > 0).astype(int)


def spoilt(value, seed=0, label=1):
    X, y = clean(seed)
    X[np.argmax(y == label)] = value
    return X, y


def timestamps(unit=1):
    X, y = clean()
    start = unit * (1.7e12 + np.random.default_rng(1).uniform(0, 3e10, 2000).round())
    return np.column_stack([start, start + (500 + 100 * X[:, 0]).round()]), y


def least_loss(X, y):
    return log_loss(y, LogisticRegression(C=np.inf, tol=1e-10).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("value", [1e5, 1e10, 1e15, 3e38])
@pytest.mark.parametrize("seed", range(3))
def test_a_wild_cell_does_not_make_a_limit_impossible(seed, value):
    fitted = C(constraints=dl.log_loss() <= 0.45).fit(*spoilt(value, seed))
    assert fitted.result_.status == "optimal"
    assert fitted.score(*clean(seed)) == pytest.approx(0.83, abs=0.02)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_free_optimum_is_found_past_a_wild_cell(standardize, form):
    X, y = spoilt(1e10)
    result = C(dl.Linear(0), standardize=standardize).fit(form(X), y).result_
    rest = X[:, 0] < 1e10
    best = least_loss(X[rest], y[rest]) * rest.mean()
    assert result.status == "optimal"
    assert result.dual_bound <= best + 1e-12
    assert result.objective == pytest.approx(best, abs=1e-8)


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_a_common_code_does_not_round_the_other_cells_away(share):
    X, y = clean()
    coded = np.arange(2000) < 2000 * share
    X[coded], y[coded] = 1e15, 1
    with warnings.catch_warnings(action="ignore"):
        result = C(constraints=dl.log_loss() <= 0.45 * (1 - share)).fit(X, y).result_
    assert result.status in ("optimal", "feasible")


def test_a_free_fit_that_meets_a_rate_is_the_answer():
    X, y = spoilt(999_999)
    free, limited = (
        C(constraints=c, standardize=False).fit(X, y) for c in ([], dl.accuracy() >= 0.75)
    )
    assert limited.result_.status == "feasible"
    assert limited.result_.objective == pytest.approx(free.result_.objective, abs=1e-7)


def test_a_cell_that_decides_the_fit_is_named_but_not_saved():
    X, y = spoilt(98765, label=0)
    with pytest.warns(UserWarning, match=f"column '?0'? has 98765 in row {y.argmin()}"):
        fitted = C().fit(X, y)
    assert fitted.result_.status == "optimal"
    assert "far from the rest" in repr(fitted.result_)
    assert b"98765" not in pickle.dumps(fitted)


def test_adam_is_not_thrown_by_a_wild_cell():
    X, y = spoilt(1e10, label=0)
    X = np.column_stack([X, clean()[0]])
    with warnings.catch_warnings(action="ignore"):
        assert C(solver=dl.Stochastic(), random_state=0).fit(X, y).result_.objective < 0.45


@pytest.mark.parametrize("unit", [1, 1000])
@pytest.mark.parametrize("limit", [dl.log_loss() <= 0.45, dl.accuracy() >= 0.8], ids=str)
def test_two_timestamps_are_told_apart(limit, unit):
    X, y = timestamps(unit)
    fitted = C(constraints=limit).fit(X, y)
    assert fitted.result_.status in ("optimal", "feasible")
    assert fitted.evaluate(X, y).met.all()


@pytest.mark.parametrize("unit", [1, 1000])
def test_no_bound_ignores_the_difference_of_two_timestamps(unit):
    X, y = timestamps(unit)
    result = C(dl.Linear(0)).fit(X, y).result_
    best = least_loss(np.column_stack([X[:, 0] / X[:, 0].std() - 200, np.diff(X) / 100]), y)
    assert result.objective == pytest.approx(best, abs=1e-4)
    assert result.dual_bound is None or result.dual_bound <= best + 1e-9
    assert result.status == "optimal" or "'0', '1' are nearly collinear" in repr(result)


@pytest.mark.parametrize("limit", [1e-4, 1e-8, 1e-12])
def test_a_tiny_limit_on_separable_classes_is_met(limit):
    X, _ = clean()
    result = C(constraints=dl.log_loss() <= limit).fit(X, X[:, 0] > 0).result_
    assert result.status in ("optimal", "feasible")
    assert result.dual_bound is None or result.dual_bound <= result.objective


@pytest.mark.parametrize("spoil", ["cell", "copy", "levels"])
def test_a_true_conflict_is_still_proved(spoil):
    X, y = spoilt(1e10) if spoil == "cell" else clean()
    if spoil == "copy":
        X = np.column_stack([X, X, 3 * X])
    if spoil == "levels":  # they add up to the intercept, and the last has rows of one class
        level = np.where((np.arange(2000) < 20) & (y == 1), 3, np.arange(2000) % 3)
        X = np.column_stack([X, np.eye(4)[level]])
    with pytest.warns(dl.UnmetConstraintsWarning):
        assert C(constraints=dl.log_loss() <= 0.3).fit(X, y).result_.status == "infeasible"


@pytest.mark.parametrize("model", [dl.Linear(), dl.Linear(0), dl.Kernel(rank=20)], ids=repr)
def test_a_column_that_varies_by_rounding_is_constant(model):
    X, y = clean()
    X = np.column_stack([X, np.where(y == 1, 0.1 + 0.2, 0.3)])
    fitted = C(model, random_state=0).fit(X, y)
    assert fitted.result_.status == "optimal"
    assert (
        fitted.score(X, y) == fitted.score(X.astype(np.float32), y) == pytest.approx(0.83, abs=0.02)
    )
