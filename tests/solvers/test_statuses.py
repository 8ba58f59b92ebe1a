"""A status claims no more than is true of the returned model."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import dualfit as dl
from support.generated import MODELS, by_group, gap, kind, numbers, people, row_losses

X, y = people(800)
POSITIVES, NEGATIVES = dl.log_loss(label=1) <= 0.2, dl.log_loss(label=0) <= 0.2


def fit(constraints, model=None, **options):
    return dl.ConstrainedClassifier(model, None, constraints, random_state=0, **options).fit(X, y)


def fit_unmet(constraints, model=None, **options):
    with pytest.warns(dl.UnmetConstraintsWarning, match="nearest_limits") as caught:
        fitted = fit(constraints, model, **options)
    assert caught[0].filename == __file__
    assert np.isnan(fitted.result_.multipliers).all()
    assert np.isfinite(fitted.decision_function(X)).all()
    return fitted


@pytest.mark.parametrize("tol", [1e-3, 1e-9])
def test_optimal_has_a_bound_below_the_optimum(tol):
    best = fit(POSITIVES, solver=dl.Exact(1e-12)).result_.objective
    result = fit(POSITIVES, solver=dl.Exact(tol)).result_
    assert result.status == "optimal"
    assert result.objective - tol <= result.dual_bound <= best + 1e-14
    assert (result.conflict, result.nearest_limits) == ([], None)
    assert "~" not in repr(result)


def test_a_conflict_is_irreducible():
    innocent = [dl.log_loss() <= 2, dl.log_loss(where={"job": "smith"}) <= 0.6]
    result = fit_unmet([innocent[0], POSITIVES, innocent[1], NEGATIVES, POSITIVES]).result_
    assert result.status == "infeasible"
    assert sorted(result.conflict) == ["log_loss(label=0)", "log_loss(label=1)"]
    assert result.dual_bound is None
    assert fit(POSITIVES).result_.status == fit(NEGATIVES).result_.status == "optimal"


def test_a_conflict_of_three_where_any_two_can_be_met():
    Xr, yr = people(800, classes=0)
    a, b = (dl.mean_prediction(where={"sex": sex}) for sex in "FM")
    limits = [a >= 1, dl.squared_error() <= 50, b >= 1, a + b <= 1]
    with pytest.warns(dl.UnmetConstraintsWarning, match="These conflict"):
        result = dl.ConstrainedRegressor(None, None, limits).fit(Xr, yr).result_
    assert result.conflict == [result.names[i] for i in (0, 2, 3)]
    weights = result.conflict_weights
    np.testing.assert_allclose(weights / weights[0], [1, 0, 1, 1], atol=1e-6)
    assert 0 < result.least_violation <= weights[0] * (1 + 1e-9)


def test_the_proof_of_a_conflict_holds_for_scikit_learns_best_reply():
    result = fit_unmet([POSITIVES, NEGATIVES]).result_
    on_positives, on_negatives = result.conflict_weights
    weights = np.where(y == 1, on_positives / np.sum(y == 1), on_negatives / np.sum(y == 0))
    rows = np.delete(numbers(X), 3, axis=1)
    reply = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(rows, y, weights)
    least = weights @ row_losses(reply, rows, y) - 0.2 * (on_positives + on_negatives)
    assert 0 < result.least_violation <= least + 1e-12


def test_the_nearest_limits_can_be_met_and_not_bettered():
    limits = [POSITIVES, NEGATIVES]
    fitted = fit_unmet(limits)
    nearest = fitted.result_.nearest_limits
    assert np.all(by_group(row_losses(fitted, X, y), 1 - y) <= nearest + 1e-12)

    def moved(by):
        return [replace(c, limit=limit + by) for c, limit in zip(limits, nearest, strict=True)]

    assert fit(moved(0)).result_.met.all()
    assert fit(moved(1e-4)).result_.status == "optimal"
    assert fit_unmet(moved(-1e-4)).result_.status == "infeasible"


@pytest.mark.parametrize(
    ("model", "limits"),
    [
        (dl.MLP(), [dl.log_loss() <= -1]),
        (dl.MLP(), [dl.counterfactual_kl("sex", "M", "F") <= -1e-3]),
        (dl.MLP(), [dl.positive_rate() >= 0.8, dl.positive_rate() <= 0.2]),
        (dl.Linear(), [dl.accuracy() >= 0.99]),
        (dl.Linear(), [dl.brier() <= 0.01]),
        (dl.Linear(), [dl.log_loss() >= 0.6, dl.log_loss() <= 0.5]),
        (dl.Kernel(rank=20), [dl.recall() >= 0.99, dl.precision() >= 0.99]),
    ],
    ids=str,
)
def test_without_a_proof_the_impossible_is_unmet(model, limits):
    fitted = fit_unmet(limits, model)
    result = fitted.result_
    assert (result.status, result.conflict, result.dual_bound) == ("unmet", [], None)
    values = fitted.evaluate(X, y).values
    signs = np.where(np.array(result.relations) == "<=", 1, -1)
    assert np.all(signs * (result.nearest_limits - values) >= -1e-12)


@pytest.mark.parametrize(
    "limit",
    [
        dl.log_loss(label=0) >= 0.8,
        dl.log_loss(label=1) == 0.3,
        dl.gap(dl.log_loss(label=1), "sex") <= 0.02,
        dl.ratio(dl.log_loss(label=1), "sex") >= 0.9,
        dl.brier(label=1) <= 0.1,
        dl.mean_prediction() >= 0.6,
        dl.counterfactual_kl("sex", "M", "F") <= 1e-3,
    ],
    ids=str,
)
def test_a_problem_that_is_not_convex_is_solved_but_not_called_optimal(limit):
    result = fit(limit).result_
    assert result.status == "feasible"
    assert result.values[0] == pytest.approx(limit.limit, rel=1e-3)
    assert result.multipliers[0] != 0
    assert "~ marks a local estimate" in repr(result)


@pytest.mark.parametrize(
    ("model", "solver"),
    [
        (dl.Linear(), dl.Exact(max_iter=1)),
        (dl.Linear(), dl.Exact(max_iter=3)),
        (dl.Linear(), dl.Stochastic(1, 300, repair=False)),
        (dl.MLP(), dl.Stochastic(1, 300, repair=False)),
        (dl.MLP(), dl.Stochastic(1, 300)),
    ],
    ids=str,
)
@pytest.mark.parametrize("with_rate", [False, True])
def test_a_run_cut_short_reports_what_is_so(model, solver, with_rate, recwarn):
    limits = [POSITIVES, *([dl.demographic_parity("sex") <= 0.02] if with_rate else [])]
    fitted = fit(limits, model, solver=solver, generalize=False)
    values = [row_losses(fitted, X, y)[y == 1].mean(), gap(fitted.predict(X), X.sex)][: len(limits)]
    met = np.less_equal(values, [0.2 * (1 + 1e-6), 0.02][: len(limits)])
    np.testing.assert_allclose(fitted.result_.values, values, atol=1e-12)
    np.testing.assert_array_equal(fitted.result_.met, met)
    assert fitted.result_.status == ("feasible" if met.all() else "unmet")
    assert [w.category for w in recwarn] == ([] if met.all() else [dl.UnmetConstraintsWarning])


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_a_constant_prediction_is_pointed_out(model):
    assert "constant prediction" in repr(fit(dl.positive_rate() <= 0, model).result_)
    assert "constant" not in repr(fit(dl.positive_rate() <= 0.3, model).result_)


def test_a_handful_of_rows_is_pointed_out():
    few = (X.age == 30) & (y == 1)
    result = fit([dl.recall(where={"age": 30}) >= 0.5, dl.recall() >= 0.5]).result_
    assert list(result.rows) == [few.sum(), y.sum()]
    (note,) = result.notes
    assert f"handful of rows, which say little about new ones: {result.names[0]}" in note


def test_precision_on_a_handful_of_predictions_is_pointed_out():
    fitted = fit([dl.precision() >= 0.9, dl.positive_rate() <= 0.0125])
    assert fitted.result_.rows[0] == fitted.predict(X).sum() <= 10
    assert "handful" in repr(fitted.result_)


def test_what_met_means():
    """The model is p = 2, whose squared error on y = 0 is 4."""
    blank, zeros = np.zeros((4, 1)), np.zeros(4)
    error, mean = dl.squared_error(), dl.mean_prediction()
    limits = [error <= 4 - 3e-6, error <= 4 - 5e-6, mean >= 1.5, mean == 2]
    fitted = dl.ConstrainedRegressor(None, None, limits).fit(blank, zeros + 2)
    found = fitted.evaluate(blank, zeros)
    np.testing.assert_allclose(found.slacks, [-3e-6, -5e-6, 0.5, 0], atol=1e-12)
    assert list(found.met) == [True, False, True, True]


def test_zero_over_zero_is_not_met():
    fitted = fit([dl.precision() >= 0.5, dl.ratio(dl.positive_rate(), "sex") >= 0.1])
    found = fitted.evaluate(X.assign(skill=-100.0), y)
    assert np.isnan(found.values).all()
    assert not found.met.any()


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_a_limit_of_zero_is_met_to_a_millionth_of_the_targets_spread(scale):
    blank, targets = np.zeros((2, 1)), np.array([-scale, scale])
    fitted = dl.ConstrainedRegressor(None, None, dl.pinball(0.5) - dl.pinball(0.25) <= 0)
    fitted.fit(blank, targets)
    # The difference is a quarter of the mean of y - prediction.
    centred = targets + fitted.predict(blank)
    met = [fitted.evaluate(blank, centred + 4 * past * scale).met[0] for past in (1e-7, 1e-5)]
    assert met == [True, False]
