"""The search for a few columns, against planted ones and against trying every subset."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

import dualfit as dl
from support.populations import people


def correlated(rows, columns, seed, rho=0.8):
    rng = np.random.default_rng(seed)
    apart = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
    return rng, rng.normal(size=(rows, columns)) @ np.linalg.cholesky(rho**apart).T


def least_squares(X, y):
    return np.linalg.lstsq(np.c_[X, np.ones(len(y))], y)[1][0] / len(y)


@pytest.mark.parametrize("classifies", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_five_planted_columns_are_found_among_a_hundred(classifies):
    found = 0
    for seed in range(10):
        rng, X = correlated(2000 if classifies else 400, 100, seed)
        planted = np.sort(rng.choice(100, 5, replace=False))
        y = X[:, planted] @ rng.choice([-1, 1], 5) + rng.logistic(size=len(X))
        estimator = dl.ConstrainedClassifier if classifies else dl.ConstrainedRegressor
        fitted = estimator(constraints=[dl.columns_used() <= 5]).fit(X, y > 0 if classifies else y)
        found += fitted.columns_used_ == planted.tolist()
    assert found >= 9


@pytest.mark.parametrize("seed", range(10))
def test_it_is_within_a_hundredth_of_trying_every_subset(seed):
    rng, X = correlated(200, 12, seed, rho=0.9)
    y = X @ rng.normal(size=12) + rng.normal(size=200)
    fitted = dl.ConstrainedRegressor(dl.Linear(l2=0), None, ["columns_used() <= 5"]).fit(X, y)
    best = min(least_squares(X[:, some], y) for some in combinations(range(12), 5))
    assert best * (1 - 1e-9) <= fitted.result_.objective <= 1.01 * best
    assert (fitted.result_.status, fitted.result_.dual_bound) == ("feasible", None)


def test_other_requirements_steer_the_choice():
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=1000)
    X = rng.normal(size=(1000, 6))
    X[:, 0] += 3 * group
    y = X[:, 0] + 0.7 * X[:, 1] + rng.normal(size=1000)
    one, parity = dl.columns_used() <= 1, dl.gap(dl.mean_prediction()) <= 0.1
    for limits, column in [([one], 0), ([one, parity], 1)]:
        fitted = dl.ConstrainedRegressor(constraints=limits).fit(X, y, sensitive_features=group)
        assert fitted.columns_used_ == [column]


@pytest.mark.parametrize(
    "model", [dl.Linear(), dl.Additive(pairs=[("u", "w")], special={"w": [9]})], ids=repr
)
def test_the_model_needs_no_other_column(model, tmp_path):
    X, y = people(1500, 0)
    limits = [
        dl.columns_used() <= 2,
        dl.recall(by="group") >= 0.7,
        dl.sensitivity("w", 1) <= 0.1,
        dl.counterfactual_kl("group", "a", "b") <= 0.1,
    ]
    fitted = dl.ConstrainedClassifier(model, None, limits, x_bounds={"w": (-2, 2)}).fit(X, y)
    fitted.save(tmp_path / "m.dualfit")
    loaded = dl.load(tmp_path / "m.dualfit")
    assert loaded.columns_used_ == fitted.columns_used_ == ["u", "v"]
    assert loaded.ignore is None
    assert np.array_equal(loaded.predict(X[["v", "u"]]), fitted.predict(X))
    assert fitted.result_.values[[0, 3, 4]].tolist() == [2, 0, 0]
    assert loaded.evaluate(X, y).values == pytest.approx(fitted.result_.values)
    certificate = loaded.certify(*people(1000, 1))
    assert (certificate.verdicts[0], certificate.kinds[0]) == ("certified", "proved")
    fitted.report(tmp_path / "report.html", *people(1000, 1))


@pytest.mark.parametrize("model", [dl.Linear(), dl.Additive()], ids=repr)
def test_shapes_hold_on_the_columns_that_are_kept_and_on_the_rest(model):
    X, y = people(1500, 0)
    limits = [dl.columns_used() <= 2, dl.increasing("u"), dl.increasing("v"), dl.slope("w") <= 1]
    fitted = dl.ConstrainedClassifier(model, None, limits).fit(X, y)
    # The outcome falls with v, so a v that may only raise it is worth no place.
    assert fitted.columns_used_ == ["u", "group"]
    assert fitted.certify(*people(500, 1)).kinds == ["proved"] * 4
    assert fitted.evaluate(X, y).met.all()


def test_the_price_is_what_one_more_column_gains():
    X, y = people(1000, 0, classes=3)
    one, two, every = (
        dl.ConstrainedClassifier(constraints=[dl.columns_used() <= k]).fit(X, y).result_
        for k in (1, 2, 9)
    )
    assert one.multipliers[0] == pytest.approx(one.objective - two.objective, rel=1e-4)
    assert (every.status, every.values[0], every.multipliers[0]) == ("feasible", 4, 0)


def test_a_wide_sparse_matrix():
    X = sparse.random_array((2000, 3000), density=0.02, rng=0, format="csr")
    y = X[:, [5, 700, 2999]] @ [3, -2, 4] + np.random.default_rng(0).normal(0, 0.1, 2000)
    fitted = dl.ConstrainedRegressor(constraints=[dl.columns_used() <= 3]).fit(X, y)
    assert fitted.columns_used_ == [5, 700, 2999]
    assert fitted.score(X, y) > 0.9


def test_a_search_that_fails_proves_nothing():
    X, y = people(500, 0, classes=0)
    limits = [dl.columns_used() <= 1, dl.squared_error() <= 0.6]
    with pytest.warns(dl.UnmetConstraintsWarning):
        result = dl.ConstrainedRegressor(constraints=limits).fit(X, y).result_
    assert (result.status, result.conflict) == ("unmet", [])


def test_held_out_rows_certify_it():
    limits = [dl.columns_used() <= 2, dl.recall() >= 0.7]
    fitted = dl.ConstrainedClassifier(constraints=limits, confidence=0.9, random_state=0)
    assert fitted.fit(*people(3000, 0)).certificate_.passed
    assert fitted.columns_used_ == ["u", "v"]


@pytest.mark.parametrize("model", [dl.Kernel(), dl.MLP()], ids=repr)
def test_other_models_are_refused(model):
    with pytest.raises(ValueError, match="Use Additive or Linear"):
        dl.ConstrainedClassifier(model, None, ["columns_used() <= 2"]).fit(*people(100, 0))


def test_a_limit_on_columns_leaves_probabilities_calibrated():
    X, y = people(3000, 0)
    limits = [dl.demographic_parity("group") <= 0.02, dl.recall() >= 0.95]
    plain, few = (
        dl.ConstrainedClassifier(constraints=limits + more).fit(X, y).predict_proba(X)[:, 1]
        for more in ([], [dl.columns_used() <= X.shape[1]])
    )
    assert few.mean() == pytest.approx(y.mean(), abs=1e-3)
    np.testing.assert_allclose(few, plain, atol=0.02)
