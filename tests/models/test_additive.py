"""Additive models, against known curves, their own tables, and CVXPY."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.special import expit

import dualfit as dl
from support.saved_models import documented_basis, records

CURVES = {
    "wave": lambda x: np.sin(2 * x),
    "step": lambda x: 1.5 * (x > 0.5),
    "line": lambda x: 0.7 * x,
    "idle": lambda x: 0 * x,
}


def known(rows, seed=0, pair=0.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.uniform(-2, 2, rows) for name in CURVES})
    X["wave"] = 0.6 * X.wave + 0.4 * X.line  # correlated, so that each must allow for the other
    score = sum(curve(X[name]) for name, curve in CURVES.items()) + pair * X.step * X.idle
    return X, score, rng


def read_off(effect, X):
    """An effect at each row, from its public table alone."""
    places = []
    for axis in effect.axes:
        x, knots = X[axis.column], len(axis.knots)
        slots = {level: knots + i for i, level in enumerate(axis.levels)}
        own = x.astype(object).where(x.notna(), "(missing)").map(slots).astype(float)
        rest = np.interp(x, axis.knots, np.arange(knots)) if knots else slots.get("(others)")
        places.append(np.where(own.notna(), own, rest).astype(float))
    grid = [np.arange(len(axis.shares)) for axis in effect.axes]
    return RegularGridInterpolator(grid, effect.values)(np.column_stack(places))


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_it_recovers_known_curves(task):
    X, score, rng = known(20_000)
    if task == "regression":
        fit = dl.ConstrainedRegressor(dl.Additive()).fit(X, score + rng.normal(size=len(X)))
    else:
        fit = dl.ConstrainedClassifier(dl.Additive()).fit(X, rng.random(len(X)) < expit(score))
    assert fit.result_.status == "optimal"
    assert list(fit.effects_) == list(CURVES)
    for name, curve in CURVES.items():
        error = read_off(fit.effects_[name], X) - (curve(X[name]) - curve(X[name]).mean())
        assert np.sqrt(np.mean(error**2)) < (0.14 if name == "step" else 0.07), name


def test_it_finds_a_known_pair_and_no_other():
    X, score, rng = known(6000, pair=0.5)
    fit = dl.ConstrainedRegressor(dl.Additive()).fit(X, score + rng.normal(size=len(X)))
    assert list(fit.effects_)[4:] == ["step & idle"]
    assert np.std(read_off(fit.effects_["step", "idle"], X) - 0.5 * X.step * X.idle) < 0.1


def test_it_seldom_takes_a_pair_where_there_is_none():
    taken = 0
    for seed in range(20):
        X, score, rng = known(2000, seed)
        fit = dl.ConstrainedClassifier(dl.Additive()).fit(X, rng.random(len(X)) < expit(score))
        taken += len(fit.effects_) - len(CURVES)
    assert taken <= 1


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_effects_add_up_to_the_score_also_far_outside_the_training_range(task):
    X, targets = records(1500)
    X["shop"] = np.random.default_rng(0).zipf(1.3, len(X)).clip(0, 99).astype(str)
    X["shop"] = "shop " + X["shop"]
    model = dl.Additive([("age", "city"), ("income", "age"), ("shop", "sex")], special={"*": [40]})
    kind = dl.ConstrainedRegressor if task == "regression" else dl.ConstrainedClassifier
    fit = kind(model, missing="impute").fit(X, targets[task])
    new = X.assign(age=np.where(X.index % 3, X.age, 40 + 1e3 * (X.age - 40)), income=X.income * 1.3)
    total = fit.intercept_ + sum(read_off(effect, new) for effect in fit.effects_.values())
    score = fit.predict(new) if task == "regression" else fit.decision_function(new)
    np.testing.assert_allclose(total, score, atol=1e-10)
    for name in X:
        assert np.abs(read_off(fit.effects_[name], X).mean(axis=0)).max() < 1e-6


def test_a_code_and_a_missing_number_leave_the_curve():
    rng = np.random.default_rng(0)
    x = rng.uniform(-20, 20, 4000).round(2)
    x[:400], x[400:800] = -9, np.nan
    y = np.select([x == -9, np.isnan(x)], [5, -5], x / 10) + rng.normal(0, 0.1, len(x))
    fit = dl.ConstrainedRegressor(dl.Additive(special={0: [-9]}), missing="impute")
    found = fit.fit(x[:, None], y).predict([[-9], [np.nan], [-9.001], [0], [1e9]])
    np.testing.assert_allclose(found, [5, -5, -0.9, 0, 2], atol=0.03)
    assert fit.effects_[0].levels == [-9, "(missing)"]


@pytest.mark.parametrize("smoothing", [0, 3])
def test_it_agrees_with_cvxpy_on_its_own_basis(smoothing):
    X, score, rng = known(600, pair=0.5)
    X = X.round().assign(sex=rng.choice(["F", "M"], len(X)))
    y = rng.random(len(X)) < expit(score / 3)
    model = dl.Additive([("step", "sex")], smoothing)
    fit = dl.ConstrainedClassifier(model, constraints=[dl.log_loss(label=True) <= 0.4]).fit(X, y)
    basis = documented_basis(fit._trained.model.contents(), X)
    theta, intercept = cp.Variable(basis.shape[1]), cp.Variable()
    losses = cp.logistic(cp.multiply(1 - 2 * y, basis @ theta + intercept))
    limit = cp.mean(losses[y]) <= 0.4
    penalty = cp.sum_squares(theta) / (2 * len(y)) * (smoothing > 0)
    best = cp.Problem(cp.Minimize(cp.mean(losses) + penalty), [limit]).solve(cp.CLARABEL)
    assert fit.result_.status == "optimal"
    assert fit.result_.objective == pytest.approx(best, abs=1e-7)
    assert fit.result_.multipliers[0] == pytest.approx(limit.dual_value, rel=1e-3)
    assert limit.dual_value > 0.05


def test_more_smoothing_fits_less_closely():
    X, score, rng = known(2000)
    y = score + rng.normal(size=len(X))
    fits = [dl.ConstrainedRegressor(dl.Additive(0, s)).fit(X, y) for s in (0, 0.1, "auto", 10, 1e4)]
    assert np.all(np.diff([fit.score(X, y) for fit in fits]) < 0)


def test_an_impossible_limit_is_proved_so():
    X, score, rng = known(2000)
    y = rng.random(len(X)) < expit(score)
    with pytest.warns(dl.UnmetConstraintsWarning):
        fit = dl.ConstrainedClassifier(dl.Additive(), constraints=[dl.log_loss() <= 0.2]).fit(X, y)
    assert fit.result_.status == "infeasible"


@pytest.mark.parametrize("rows", [30, 300, 30_000])
@pytest.mark.parametrize("model", [dl.Additive(), dl.MLP(), dl.Kernel(rank=9)], ids=repr)
def test_no_knot_is_a_rare_value(model, rows):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(rows) < 0.5, 1234.5678, rng.lognormal(7, 2, rows))
    fit = dl.ConstrainedRegressor(model).fit(x[:, None], np.log(x))
    knots = fit._trained.model.contents()["encoding"]["curves"][0]["knots"]
    assert set(knots) & set(x) == {1234.5678}
    assert x.min() < knots[0] < knots[-1] < x.max()


def test_plots_show_users_text_as_it_is():
    X, targets = records(600)
    X = X.rename(columns={"age": "$a^$"})
    model = dl.Additive([("$a^$", "city"), ("sex", "region")])
    fit = dl.ConstrainedClassifier(model, missing="impute").fit(X, targets["multiclass"])
    figure = fit.plot_effects([name for name in fit.effects_ if name != "city"][:5])
    figure.draw_without_rendering()
    assert figure.axes[0].get_xlabel() == r"\$a^\$"
    np.testing.assert_array_equal(
        figure.axes[0].lines[0].get_ydata(), fit.effects_["$a^$"].values[:, 0]
    )
    with pytest.raises(ValueError, match="no term 'ag'"):
        fit.plot_effects("ag")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"pairs": [("age", "sexx")]}, "pairs names column 'sexx'.*Did you mean 'sex'"),
        ({"pairs": [("age", "region")]}, "'region', which the model does not see"),
        ({"pairs": [("age", "age")]}, "with itself"),
        ({"pairs": [("age", "sex"), ("sex", "age")]}, "twice"),
        ({"pairs": ("age", "sex")}, "must list pairs"),
        ({"pairs": -1}, "from 0 to 500"),
        ({"pairs": "all"}, "'auto' or a number"),
        ({"smoothing": -1}, "not negative"),
        ({"special": {"sex": [1]}}, "'sex', which is text"),
        ({"special": {"agee": [1]}}, "special names column 'agee'"),
        ({"special": {"age": [np.nan]}}, "must be finite"),
        ({"special": {"age": range(99)}}, "99 codes"),
        ({"special": [-9]}, "must map columns"),
    ],
)
def test_bad_settings_are_named(settings, words):
    X, targets = records()
    estimator = dl.ConstrainedClassifier(dl.Additive(**settings), ignore="region", missing="impute")
    with pytest.raises((TypeError, ValueError), match=words):
        estimator.fit(X, targets["binary"])
