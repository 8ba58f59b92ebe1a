"""Limits on every row, and on how far a step in one column moves a prediction."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.special import rel_entr

import dualfit as dl
from support.populations import people

L2 = 1e-3
KL = dl.counterfactual_kl("group", "a", "b")
MODELS = [dl.Linear(), dl.Additive(), dl.Kernel(rank=30), dl.MLP(hidden=(16,))]


def kind(model):
    return type(model).__name__


def numbers(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    return X, X @ [1, -2, 0.5, 0] + rng.uniform(-1, 1, rows) + (rng.random(rows) < 0.05)


def plain(estimator, constraints, **options):
    return estimator(dl.Linear(l2=L2), None, constraints, standardize=False, **options)


def optimum(loss, w, constraints):
    problem = cp.Problem(cp.Minimize(loss + L2 / 2 * cp.sum_squares(w)), constraints)
    return problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)


def divergences(fitted, X):
    a, b = (fitted.predict_proba(X.assign(group=level)) for level in "ab")
    return rel_entr(a, b).sum(1)


def changes(fitted, X, column, step):
    moved = X.assign(**{column: X[column] + step})
    if not hasattr(fitted, "predict_proba"):
        return np.abs(fitted.predict(moved) - fitted.predict(X))
    return np.abs(fitted.predict_proba(moved) - fitted.predict_proba(X)).sum(1) / 2


@pytest.mark.parametrize("origin", [0, 1e4])
@pytest.mark.parametrize(
    ("loss", "twin", "limit"),
    [(dl.absolute_error(), cp.abs, 1.55), (dl.squared_error(), cp.square, 2.4)],
    ids=["absolute", "squared"],
)
def test_a_regressor_agrees_with_cvxpy(loss, twin, limit, origin):
    X, y = numbers()
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    kept = np.flatnonzero(weights)
    fitted = plain(dl.ConstrainedRegressor, [dl.every(loss) <= limit])
    result = fitted.fit(X, y + origin, weights).result_
    w, b = cp.Variable(4), cp.Variable()
    errors = X[kept] @ w + b - y[kept]
    each = twin(errors) <= limit
    best = optimum(weights[kept] @ cp.square(errors) / weights.sum(), w, [each])
    assert result.status == "optimal"
    assert result.objective == pytest.approx(best, rel=1e-6)
    assert result.multipliers[0] == pytest.approx(each.dual_value.sum(), rel=1e-3)
    assert result.hard_rows.tolist() == kept[each.dual_value > 1e-6].tolist() != []


def test_a_classifier_agrees_with_cvxpy_beside_another_limit():
    X, y = numbers()
    y = y + np.random.default_rng(2).logistic(size=len(y)) > 0
    limits = [dl.every(dl.log_loss()) <= 2, dl.log_loss(label=True) <= 0.35]
    result = plain(dl.ConstrainedClassifier, limits).fit(X, y).result_
    w, b = cp.Variable(4), cp.Variable()
    margins = cp.multiply(2 * y - 1, X @ w + b)
    losses = cp.logistic(-margins)
    held = [margins >= -np.log(np.expm1(2)), cp.mean(losses[y]) <= 0.35]
    assert result.status == "optimal"
    assert result.objective == pytest.approx(optimum(cp.mean(losses), w, held), rel=1e-6)
    assert (result.multipliers > 0).all()


@pytest.mark.parametrize("wrap", [lambda measure: measure, dl.every], ids=["mean", "every"])
def test_a_linear_sensitivity_bounds_the_weight(wrap):
    X, y = numbers()
    limits = [wrap(dl.sensitivity(1, 0.5)) <= 0.6]
    result = plain(dl.ConstrainedRegressor, limits).fit(X, y).result_
    w, b = cp.Variable(4), cp.Variable()
    best = optimum(cp.mean(cp.square(X @ w + b - y)), w, [cp.abs(w[1]) <= 1.2])
    assert result.status == "optimal"
    assert result.objective == pytest.approx(best, rel=1e-6)


def test_a_limit_below_the_least_largest_error_is_proved_infeasible():
    X, y = numbers()
    w, b = cp.Variable(4), cp.Variable()
    least = cp.Problem(cp.Minimize(cp.max(cp.abs(X @ w + b - y)))).solve()
    limits = [dl.mean_prediction() <= 10, dl.every(dl.squared_error()) <= (0.99 * least) ** 2]
    with pytest.warns(dl.UnmetConstraintsWarning):
        fitted = plain(dl.ConstrainedRegressor, limits).fit(X, y)
    assert fitted.result_.status == "infeasible"
    assert fitted.result_.conflict == ["every(squared_error())"]
    assert fitted.result_.values[1] == pytest.approx(((fitted.predict(X) - y) ** 2).max())


@pytest.mark.parametrize("model", MODELS, ids=kind)
@pytest.mark.parametrize("but", [0, 0.1])
def test_a_counterfactual_holds_row_by_row(model, but):
    X, y = people(800, 0)
    limits = [dl.every(KL, but) <= 0.01]
    fitted = dl.ConstrainedClassifier(model, None, limits, random_state=0).fit(X, y)
    result, found = fitted.result_, divergences(fitted, X)
    assert result.status == "feasible"
    assert result.values[0] == pytest.approx(np.sort(found)[-1 - int(800 * but)], rel=1e-5)
    assert 0.008 < result.values[0] <= 0.01 * (1 + 1e-6)
    assert result.multipliers[0] > 0
    assert (len(result.hard_rows) > 0) == (but == 0)
    assert (found[result.hard_rows] > 0.0098).all()
    assert fitted.evaluate(X, y).values == pytest.approx(result.values)


@pytest.mark.parametrize("model", MODELS, ids=kind)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_sensitivity_is_what_predictions_show(model, classes):
    X, y = people(600, 1, classes=classes)
    X.loc[::9, "u"] = np.nan
    estimator = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    limits = [dl.sensitivity("u", 0.5) <= 0.04, dl.every(dl.sensitivity("v", -0.3)) <= 0.03]
    fitted = estimator(model, None, limits, missing="impute", random_state=0).fit(X, y)
    found = [changes(fitted, X, "u", 0.5).mean(), changes(fitted, X, "v", -0.3).max()]
    convex = classes == 0 and kind(model) != "MLP"
    assert fitted.result_.status == ("optimal" if convex else "feasible")
    assert fitted.result_.values == pytest.approx(found, rel=1e-4)
    assert found == pytest.approx([0.04, 0.03], rel=0.05)


@pytest.mark.parametrize("model", [dl.Linear(), dl.MLP(hidden=(8,))], ids=kind)
def test_a_step_reaches_the_zeros_of_a_sparse_matrix(model):
    X, y = numbers()
    X[np.abs(X) < 1] = 0
    limits = [dl.sensitivity(1, 1) <= 0.5]
    fitted = dl.ConstrainedRegressor(model, None, limits, random_state=0)
    fitted.fit(sparse.csr_array(X), y)
    found = np.abs(fitted.predict(X + np.eye(4)[1]) - fitted.predict(X)).mean()
    assert found == pytest.approx(fitted.result_.values[0], rel=1e-4)
    assert found == pytest.approx(0.5, rel=0.05)


def test_under_a_log_link_they_speak_of_the_mean():
    X, _ = people(2000, 0)
    y = np.random.default_rng(0).poisson(np.exp(0.5 * X.u - 0.4 * X.v))
    limits = [
        dl.sensitivity("u", 0.5) <= 0.2,
        dl.every(dl.mean_prediction()) <= 3,
        dl.columns_used() <= 2,
    ]
    fitted = dl.ConstrainedRegressor(None, dl.poisson(), limits).fit(X, y)
    found = [changes(fitted, X, "u", 0.5).mean(), fitted.predict(X).max(), 2]
    assert fitted.result_.values == pytest.approx(found)
    assert found[1] == pytest.approx(3, rel=0.01)
    assert found[0] <= 0.2
    alone = dl.ConstrainedRegressor(None, dl.poisson(), limits[:1]).fit(X, y)
    assert changes(alone, X, "u", 0.5).mean() == pytest.approx(0.2, rel=0.01)
    assert fitted.columns_used_ == ["u", "v"]


def test_a_special_code_does_not_step():
    X, y = people(600, 1, classes=0)
    X.loc[::4, "u"] = -9
    model = dl.Additive(special={"u": [-9]})
    fitted = dl.ConstrainedRegressor(model, None, [dl.sensitivity("u", 0.5) <= 9]).fit(X, y)
    found = changes(fitted, X, "u", 0.5) * (X.u != -9)
    assert fitted.result_.values[0] == pytest.approx(found.mean())


@pytest.mark.parametrize("model", [dl.Linear(), dl.MLP(hidden=(16,))], ids=kind)
def test_it_holds_in_each_group_beside_a_rate_with_a_cut_off(model):
    X, y = people(800, 2)
    limits = [dl.every(dl.sensitivity("u", 0.5), by="group") <= 0.08, dl.recall() >= 0.85]
    fitted = dl.ConstrainedClassifier(model, None, limits, random_state=0).fit(X, y)
    found = pd.Series(changes(fitted, X, "u", 0.5)).groupby(X.group, observed=True).max()
    assert fitted.result_.status == "feasible"
    assert fitted.result_.values[:2] == pytest.approx(found.to_numpy(), rel=1e-4)
    assert fitted.predict(X)[y == 1].mean() >= 0.85


def test_a_certificate_bounds_the_share_of_rows_past_the_limit():
    loss = dl.absolute_error()
    fitted = dl.ConstrainedRegressor().fit(*people(500, 0, classes=0))
    X, y = people(2000, 1, classes=0)
    errors = np.abs(fitted.predict(X) - y)
    limits = [dl.every(loss, 0.1) <= 1.5, dl.every(loss, 0.1) <= 0.5, dl.every(loss) <= 9]
    certificate = fitted.certify(X, y, constraints=limits)
    assert certificate.verdicts == ["certified", "violated", "undecided"]
    assert certificate.limits.tolist() == [0.1, 0.1, 0]
    assert certificate.estimates == pytest.approx([(errors > c).mean() for c in (1.5, 0.5, 9)])
    exact = stats.beta.ppf(1 - 0.05 / 3, (errors > 1.5).sum() + 1, (errors <= 1.5).sum())
    assert certificate.bounds[0] == pytest.approx(exact)
    assert "give every() a `but`" in str(certificate)


def test_an_audit_bounds_the_share_too_and_a_monitor_declines():
    y = np.random.default_rng(0).normal(size=1000)
    limits = [dl.every(dl.absolute_error(), 0.1) <= 2]
    certificate = dl.audit(limits, y, predictions=0 * y)
    assert certificate.passed
    assert certificate.estimates[0] == pytest.approx((np.abs(y) > 2).mean())
    with pytest.raises(ValueError, match="every cannot be watched"):
        dl.Monitor(limits).update(y, predictions=0 * y)


def test_it_keeps_its_proof_beside_a_slope():
    X, y = numbers()
    limits = [dl.every(dl.squared_error()) <= 2.8, dl.slope(1) <= 1.8]
    result = plain(dl.ConstrainedRegressor, limits).fit(X, y).result_
    w, b = cp.Variable(4), cp.Variable()
    squares = cp.square(X @ w + b - y)
    best = optimum(cp.mean(squares), w, [squares <= 2.8, cp.abs(w[1]) <= 1.8])
    assert result.status == "optimal"
    assert result.objective == pytest.approx(best, rel=1e-6)


def test_confidence_leaves_room_for_the_certificate():
    limits = [dl.every(KL, but=0.2) <= 0.005, dl.sensitivity("u", 0.5) <= 0.06]
    fitted = dl.ConstrainedClassifier(None, None, limits, confidence=0.9, random_state=0)
    X, y = people(4000, 0)
    fitted.fit(X, y)
    trained = np.delete(divergences(fitted, X), fitted.holdout_rows_)
    assert fitted.result_.values[0] == pytest.approx(np.quantile(trained, 0.8), rel=1e-3)
    X, _ = people(20_000, 1)
    assert fitted.certificate_.passed
    assert 0.1 < (divergences(fitted, X) > 0.005).mean() <= 0.2
    assert changes(fitted, X, "u", 0.5).mean() <= 0.06


def test_hard_rows_are_saved_and_a_new_limit_starts_warm(tmp_path):
    X, y = numbers()
    fitted = plain(dl.ConstrainedRegressor, ["every(absolute_error()) <= 1.55"]).fit(X, y)
    fitted.save(tmp_path / "m.dualfit")
    for again in (dl.load(tmp_path / "m.dualfit"), pickle.loads(pickle.dumps(fitted))):
        assert again.result_.hard_rows.tolist() == fitted.result_.hard_rows.tolist() != []
    curve = dl.tradeoff(fitted, X, y, limits=[3, 1.6, 1.55])
    assert curve.objectives[-1] == pytest.approx(fitted.result_.objective)


@pytest.mark.parametrize(
    ("limit", "message"),
    [("sensitivity('group', 1) <= 1", "is text"), ("sensitivity('uu', 1) <= 1", "uu")],
)
def test_a_column_that_cannot_step_is_refused(limit, message):
    with pytest.raises(ValueError, match=message):
        dl.ConstrainedClassifier(constraints=[limit]).fit(*people(100, 0))
