"""A limit for each of many levels, and many classes: the solver then uses their structure."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import dualfit as dl

L2 = 1e-3


def shops(levels, rows, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(rows) % levels
    X = pd.DataFrame(rng.normal(size=(rows, 3))).add_prefix("x")
    score = X.x0 - X.x1 / 2 + rng.normal(size=levels)[codes] / 2
    return X.assign(shop=[f"s{code:03}" for code in codes]), score + rng.logistic(size=rows)


@pytest.mark.parametrize("overall", [False, True])
@pytest.mark.parametrize("gap", [False, True])
def test_convex_limits_on_each_level_agree_with_cvxpy(gap, overall):
    X, y = shops(70, 2800)
    y, dummies = y.to_numpy(), pd.get_dummies(X, dtype=float).to_numpy()
    w, b = cp.Variable(dummies.shape[1]), cp.Variable()
    scores = dummies @ w + b
    means = (dummies[:, 3:].T / 40) @ scores
    if gap:
        ours, theirs = [dl.gap(dl.mean_prediction(), "shop") <= 0.4], [cp.ptp(means) <= 0.4]
    else:
        ours, theirs = [dl.mean_prediction(by="shop") >= 0.1], [means >= 0.1]
    if overall:  # its gradient touches every level
        ours.append(dl.mean_prediction(where={"x0": dl.between(0, 9)}) <= 0.5)
        theirs.append(cp.mean(scores[X.x0.to_numpy() >= 0]) <= 0.5)
    loss = cp.sum_squares(scores - y) / len(y) + L2 / 2 * cp.sum_squares(w)
    best = cp.Problem(cp.Minimize(loss), theirs).solve(cp.CLARABEL)

    found = dl.ConstrainedRegressor(dl.Linear(L2), None, ours, standardize=False).fit(X, y).result_
    assert found.status == "optimal"
    assert found.objective == pytest.approx(best, rel=1e-6)
    prices = np.concatenate([np.ravel(limit.dual_value) for limit in theirs])
    np.testing.assert_allclose(found.multipliers, prices, atol=2e-4)
    assert (prices > 1e-3).sum() >= (1 if gap else 20)


def test_limits_on_each_level_that_conflict_are_proved_to():
    X, y = shops(70, 2800)
    limits = [dl.mean_prediction(by="shop") >= 0.1, dl.mean_prediction() <= 0]
    with pytest.warns(dl.UnmetConstraintsWarning):
        found = dl.ConstrainedRegressor(constraints=limits).fit(X, y).result_
    assert found.status == "infeasible"


def test_a_tail_for_each_level_is_solved():
    X, y = shops(40, 1600)
    limits = [dl.mean_prediction(by="shop") >= 0.1]
    tail = dl.cvar(dl.absolute_error(), 0.2)
    found = (
        dl.ConstrainedRegressor(dl.Linear(L2), tail, limits, standardize=False).fit(X, y).result_
    )

    dummies = pd.get_dummies(X, dtype=float).to_numpy()
    w, b = cp.Variable(dummies.shape[1]), cp.Variable()
    scores = dummies @ w + b
    loss = cp.sum_largest(cp.abs(scores - y.to_numpy()), 320) / 320 + L2 / 2 * cp.sum_squares(w)
    best = cp.Problem(cp.Minimize(loss), [(dummies[:, 3:].T / 40) @ scores >= 0.1]).solve(
        cp.CLARABEL
    )
    assert found.status == "optimal"
    assert found.objective == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("model", [dl.Linear(), dl.Additive(pairs=0)], ids=repr)
def test_recall_in_many_small_groups_costs_no_more_than_a_cut_off_for_each(model):
    X, y = shops(300, 9000)
    y = (y > 0).to_numpy()
    limit = dl.recall(by="shop") >= 0.85
    fitted = dl.ConstrainedClassifier(model, None, limit, generalize=False).fit(X, y)
    chosen = pd.Series(fitted.predict(X))
    assert chosen[y].groupby(X.shop[y]).mean().min() >= 0.85

    free = pd.Series(dl.ConstrainedClassifier(model).fit(X, y).decision_function(X))
    cuts = free[y].groupby(X.shop[y]).quantile(0.15, interpolation="lower").clip(upper=0)
    assert (chosen == y).mean() >= ((free >= X.shop.map(cuts)) == y).mean() - 0.01


def test_parity_between_many_levels():
    X, y = shops(100, 10_000)
    fitted = dl.ConstrainedClassifier(constraints=dl.demographic_parity("shop") <= 0.1).fit(
        X, y > 0
    )
    assert np.ptp(pd.Series(fitted.predict(X)).groupby(X.shop).mean()) <= 0.1 + 1e-12
    assert fitted.score(X, y > 0) > 0.68  # x0 and x1 alone give 0.69


@pytest.mark.parametrize("apart", [1, 6])
def test_many_classes_agree_with_scikit_learn(apart):
    rng = np.random.default_rng(0)
    y = rng.integers(20, size=3000)
    X = apart * rng.normal(size=(20, 6))[y] + rng.normal(size=(3000, 6))
    ours = dl.ConstrainedClassifier(dl.Linear(L2), standardize=False).fit(X, y)
    peer = LogisticRegression(C=1 / (L2 * len(y)), solver="newton-cholesky", tol=1e-10).fit(X, y)
    assert ours.result_.status == "optimal"
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-4)


def test_overlapping_conditions_on_one_column():
    X, y = shops(12, 600)
    X.loc[::50, "x2"] = np.nan
    where = [
        {"shop": ["s001", "s002"]},
        {"shop": "s002", "x2": dl.between(-1, 0.5)},
        {"x2": dl.between(0.5, np.inf)},
        {"x2": dl.between(-np.inf, 1)},
    ]
    limits = [dl.mean_prediction(where=each) <= 100 for each in where]
    fitted = dl.ConstrainedRegressor(constraints=limits, missing="impute").fit(X, y)
    rows = [
        X.shop.isin(["s001", "s002"]),
        (X.shop == "s002") & (X.x2 >= -1) & (X.x2 < 0.5),
        X.x2 >= 0.5,
        X.x2 < 1,
    ]
    np.testing.assert_allclose(fitted.result_.values, [fitted.predict(X)[r].mean() for r in rows])
