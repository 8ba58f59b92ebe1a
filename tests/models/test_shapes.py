"""Shapes, by probing predictions, and against isotonic regression and CVXPY."""

import cvxpy as cp
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.isotonic import IsotonicRegression

import dualfit as dl
from dualfit._measure.parse import parse
from support.saved_models import decode, encode, hats, sealed

GRADES = ["poor", "fair", "good", "best"]
MODELS = {
    "linear": dl.Linear(),
    "additive": dl.Additive([("x", "z"), ("grade", "x"), ("z", "grade")]),
    "network": dl.MLP((16,)),
    "deep": dl.MLP((8, 8), "tanh", inputs="standard"),
}


def wiggly(seed, rows=1200):
    """Its truth goes both ways in x and in grade, and differently for each z."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"x": rng.gamma(3, 1, rows) * 10.0 ** rng.integers(-3, 4), "z": rng.normal(size=rows)}
    )
    X["grade"] = rng.choice(GRADES, rows)
    u, rank = X.x / X.x.mean(), X.grade.map(GRADES.index)
    score = np.sin(4 * u + seed) + u * (X.z + rng.normal()) + (rank % 2) * (1.5 + X.z / 2)
    return X, score + rng.normal(0, 0.3, rows)


def probe(score, X, column, values):
    """The scores of some rows, a row for each, with the column at each value."""
    rows = X.iloc[np.repeat(np.arange(25), len(values))].assign(**{column: np.tile(values, 25)})
    return score(rows.assign(z=rows.z * np.repeat(np.geomspace(1, 50, 25), len(values)))).reshape(
        25, -1
    )


def breach(name, score, X, limit):
    """The worst departure from a shape, over the size of the scores."""
    sign, top = -1 if name in ("decreasing", "concave") else 1, X.x.max()
    if name == "order":
        scores = probe(score, X, "grade", GRADES)
        return -np.diff(scores).min() / np.abs(scores).max()
    if name in ("convex", "concave"):
        scores = probe(score, X, "x", np.linspace(*X.x.quantile([0.01, 0.99]), 60))
        return -(sign * np.diff(scores, 2)).min() / np.abs(scores).max()
    x = np.r_[-1e4 * top, np.linspace(-0.1 * top, 1.1 * top, 400), 1e4 * top]
    scores = probe(score, X, "x", x)
    room = (
        limit * np.diff(x) - np.abs(np.diff(scores)) if name == "slope" else sign * np.diff(scores)
    )
    return -(room / (1 + np.abs(scores[:, 1:]) + np.abs(scores[:, :-1]))).min()


def onnx_score(estimator, path):
    estimator.to_onnx(path)
    session = onnxruntime.InferenceSession(path)
    return lambda X: session.run(
        None, {c: X[c].to_numpy(object if c == "grade" else float) for c in X}
    )[-1]


CASES = [
    (model, name)
    for model in MODELS
    for name in ("increasing", "decreasing", "order", "convex", "concave", "slope")
    if model in ("linear", "additive") or name in ("increasing", "decreasing", "order")
]


@pytest.mark.parametrize(("model", "name"), CASES)
@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 20), marks=pytest.mark.slow)])
def test_no_shape_is_broken_anywhere_though_the_free_fit_breaks_it(model, name, seeds, tmp_path):
    rounding = 1e-9 if model in ("linear", "additive") else 1e-5
    freely = []
    for seed in seeds:
        X, y = wiggly(seed)
        kind, y = (
            (dl.ConstrainedClassifier, y > y.median()) if seed % 2 else (dl.ConstrainedRegressor, y)
        )
        limit = 0.05 / X.x.mean()
        special = {"order": dl.increasing("grade", GRADES), "slope": dl.slope("x") <= limit}
        shape = special[name] if name in special else getattr(dl, name)("x")
        others = [dl.demographic_parity("grade") <= 0.3] if seed % 4 == 1 else []
        fit = kind(MODELS[model], constraints=[shape, *others], random_state=0).fit(X, y)
        assert fit.result_.status == ("feasible" if others or rounding > 1e-9 else "optimal")
        method = "decision_function" if seed % 2 else "predict"
        for score in getattr(fit, method), onnx_score(fit, tmp_path / "m.onnx"):
            assert breach(name, score, X, limit) <= rounding
        free = kind(MODELS[model], random_state=0).fit(X, y)
        freely.append(breach(name, getattr(free, method), X, limit))
    if model != "linear":  # a line is convex and concave, and monotone one way
        assert max(freely) > 1e-3


def test_one_increasing_column_without_smoothing_is_isotonic_regression():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.choice(500, 60, replace=False), 12).astype(float)
    y = np.sin(x / 40) + x / 200 + rng.normal(size=len(x))
    fit = dl.ConstrainedRegressor(dl.Additive(smoothing=0), constraints=[dl.increasing(0)])
    assert fit.fit(x[:, None], y).result_.status == "optimal"
    grid = np.linspace(-50, 550, 1000)
    theirs = IsotonicRegression(out_of_bounds="clip").fit(x, y).predict(grid)
    np.testing.assert_allclose(fit.predict(grid[:, None]), theirs, atol=1e-6)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_shapes_and_their_prices_agree_with_cvxpy(task):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.choice([0, 1, 3, 4, 7, 8.5], (1500, 3)), columns=["a", "b", "c"])
    score = np.sin(X.a) + np.cos(X.b) + (X.c - 4) ** 2 / 8 + X.a * (X.c > 3) / 5
    regression = task == "regression"
    y = score + rng.normal(size=len(X)) if regression else rng.random(len(X)) < expit(score - 1)
    loss = dl.squared_error if regression else dl.log_loss
    kind = dl.ConstrainedRegressor if regression else dl.ConstrainedClassifier
    shapes = [dl.increasing("a"), dl.concave("b"), dl.slope("c") <= 0.4]
    model = dl.Additive([("a", "c")], smoothing=0)
    free = kind(model, constraints=[*shapes, loss(where={"b": 3}) <= 99]).fit(X, y)
    most = 0.97 * free.result_.values[3]
    fit = kind(model, constraints=[*shapes, loss(where={"b": 3}) <= most]).fit(X, y)

    knots = fit.effects_["a"].knots
    a, b, c = (hats(np.searchsorted(knots, X[name]), 6) for name in "abc")
    surface, curve, gaps = cp.Variable((6, 6)), cp.Variable(6), np.diff(knots)
    s = cp.sum(cp.multiply(a @ surface, c), axis=1) + b @ curve
    losses = cp.square(s - y.to_numpy()) if regression else cp.logistic(cp.multiply(1 - 2 * y, s))
    limits = [
        cp.diff(surface, axis=0) / gaps[:, None] >= 0,
        cp.diff(cp.diff(curve) / gaps) <= 0,
        cp.abs(cp.diff(surface, axis=1) / gaps[None]) <= 0.4,
        cp.mean(losses[(X.b == 3).to_numpy()]) <= most,
    ]
    best = cp.Problem(cp.Minimize(cp.mean(losses)), limits).solve(cp.CLARABEL)
    assert fit.result_.status == "optimal"
    assert fit.result_.objective == pytest.approx(best, abs=1e-7)
    prices = [np.sum(limit.dual_value) for limit in limits]
    np.testing.assert_allclose(fit.result_.multipliers, prices, rtol=2e-3)
    assert min(prices) > 1e-3
    assert fit.result_.values[2] == pytest.approx(0.4)


@pytest.mark.parametrize("model", [dl.Linear(), dl.Additive()], ids=repr)
def test_a_shape_takes_its_place_in_a_conflict(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["late", "pay"])
    y = X.pay - 2 * X.late + rng.normal(size=1000)
    constraints = [dl.increasing("pay"), dl.increasing("late"), dl.squared_error() <= 2]
    with pytest.warns(dl.UnmetConstraintsWarning):
        result = dl.ConstrainedRegressor(model, constraints=constraints).fit(X, y).result_
    assert result.status == "infeasible"
    assert result.conflict == ["increasing('late')", "squared_error()"]


@pytest.mark.parametrize("model", ["linear", "additive", "network"])
def test_the_stored_weights_decide_a_certificate_at_no_cost_in_confidence(model, tmp_path):
    (X, y), (fresh, truth) = wiggly(0), wiggly(0, 3000)
    fresh, y, truth = fresh.iloc[1200:], y + 3 * X.x / X.x.mean() > 4, truth.iloc[1200:] > 1
    limits = [dl.increasing("x"), dl.positive_rate() <= 0.99]
    dl.ConstrainedClassifier(MODELS[model], constraints=limits).fit(X, y).save(tmp_path / "m")
    loaded = dl.load(tmp_path / "m")
    found, alone = (loaded.certify(fresh, truth, constraints=c) for c in (limits, limits[1:]))
    assert (found.verdicts[0], found.kinds[0]) == ("certified", "proved")
    assert found.bounds[1] == alone.bounds[0]

    file = decode((tmp_path / "m").read_bytes())
    (tmp_path / "m").write_bytes(sealed(encode(file | {"head": -file["head"]})))
    turned = dl.load(tmp_path / "m")
    assert turned.certify(fresh, truth).verdicts[0] == (
        "undecided" if model == "network" else "violated"
    )
    assert not turned.evaluate(fresh, truth).met[0]


def test_a_monotone_network_is_free_in_the_other_columns():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (6000, 2))
    y = np.tanh(3 * X[:, 0]) + X[:, 0] ** 3 / 8 + np.cos(3 * X[:, 1])
    fit = dl.ConstrainedRegressor(dl.MLP(), constraints=[dl.increasing(0)], random_state=0)
    assert fit.fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize(
    "text", ["increasing('a')", "decreasing(0, order=['x', 2])", "convex('a')", "slope('a') <= 2"]
)
def test_the_text_form_reads_back(text):
    assert repr(parse(text)) == text


@pytest.mark.parametrize(
    ("model", "text", "words"),
    [
        (
            dl.Kernel(),
            "increasing('x')",
            "'kernel' cannot be held to increasing.*Use Additive, MLP",
        ),
        (dl.MLP(), "convex('x')", "cannot be held to convex.*Use Additive or Linear"),
        (dl.Linear(), "increasing('xx')", "does not see. Did you mean 'x'"),
        (dl.Additive(), "increasing('grade')", "Rank its levels"),
        (dl.Additive(), "slope('grade') <= 1", "needs numbers"),
        (dl.MLP(), "increasing('grade', ['poor', 'god'])", "no level.*Did you mean 'good'"),
        (dl.Linear(), "increasing('x', [1, 2])", "Leave out `order`"),
        (dl.Linear(), "increasing('grade', ['poor', 'poor'])", "each once"),
        (dl.Linear(), "slope('x') >= 1", "only be limited from above"),
        (dl.Linear(), "slope('x') <= -1", "never negative"),
        (dl.Linear(), "slope('x') + slope('z') <= 1", "stands alone"),
    ],
)
def test_what_cannot_be_done_is_refused_with_what_can(model, text, words):
    with pytest.raises(ValueError, match=words):
        dl.ConstrainedRegressor(model, constraints=text).fit(*wiggly(0, 100))


def test_several_classes_have_no_one_score_to_shape():
    X, _ = wiggly(0, 100)
    with pytest.raises(ValueError, match="4 classes"):
        dl.ConstrainedClassifier(constraints=[dl.increasing("x")]).fit(X[["x"]], X.grade)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("positive", ["bad", "good"])
def test_a_shape_speaks_of_the_positive_class(model, positive):
    X, score = wiggly(0)
    y = np.where(score + 3 * X.x / X.x.mean() > 4, "bad", "good")
    sign, shape = (1, dl.increasing) if positive == "bad" else (-1, dl.decreasing)
    clf = dl.ConstrainedClassifier(MODELS[model], None, [shape("x")], pos_label=positive)
    clf.set_params(random_state=0).fit(X, y)
    place = list(clf.classes_).index(positive)
    p = probe(lambda rows: clf.predict_proba(rows)[:, place], X, "x", np.linspace(0, X.x.max(), 30))
    assert (sign * np.diff(p)).min() > -1e-6
    assert np.ptp(p, axis=1).max() > 0.5


def test_a_model_that_clips_reports_its_shapes_truly():
    X, y = wiggly(0)
    X["x"] /= X.x.mean()
    limits = [dl.slope("z") <= 0.3, dl.convex("x"), dl.mean_prediction() >= 4]
    model = dl.ConstrainedRegressor(dl.Additive(0), None, limits, y_range=(-1, 4.5))
    result = model.fit(X, y.clip(-1, 4.5)).result_
    curve = model.effects_["z"]
    assert result.status == "feasible"
    assert result.values[0] == pytest.approx(
        np.abs(np.diff(curve.values) / np.diff(curve.knots)).max()
    )
    assert any("before it is clipped" in note for note in result.notes)
