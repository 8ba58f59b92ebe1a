"""Deviances, the log link, exposure and balance."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy.optimize
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

import dualfit as dl
from support.cli import dualfit, saved, table

LOSSES = {1: dl.poisson(), 1.5: dl.tweedie(1.5), 2: dl.gamma(), 2.5: dl.tweedie(2.5)}


def policies(power=1, rows=1500, seed=0, scale=1):
    """With the true mean for a unit of exposure."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    X["g"] = np.where(X.a + random.normal(size=rows) > 0, "u", "v")
    years, mean = random.uniform(0.2, 2, rows), np.exp(0.5 * X.a + 0.6 * np.cos(2 * X.b)).to_numpy()
    counts = random.poisson(mean * years)
    y = (
        counts
        if power == 1
        else random.gamma(counts)
        if power < 2
        else random.gamma(3 * years, mean / 3)
    )
    return X, scale * y, years, scale * mean


def regressor(model=None, objective=LOSSES[1], constraints=None, **options):
    return dl.ConstrainedRegressor(model, objective, constraints, random_state=0, **options)


@pytest.mark.parametrize("scale", [1, 5000])
@pytest.mark.parametrize("power", LOSSES)
def test_a_linear_model_is_scikit_learns(power, scale):
    X, y, years, _ = policies(power, scale=scale)
    X = X[["a", "b"]]
    ours = regressor(dl.Linear(0.01), LOSSES[power], standardize=False).fit(X, y, exposure=years)
    theirs = TweedieRegressor(power=power, alpha=0.005, solver="newton-cholesky", tol=1e-12)
    theirs.fit(X, y / years, years)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-3)
    np.testing.assert_array_equal(ours.predict(X, exposure=years), ours.predict(X) * years)
    deviance = mean_tweedie_deviance(y / years, ours.predict(X), sample_weight=years, power=power)
    assert ours.evaluate(X, y, exposure=years).objective == pytest.approx(deviance, rel=1e-12)
    assert ours.result_.status == ("optimal" if power <= 2 else "feasible")


@pytest.mark.parametrize(("power", "scale"), [(1, 1), (1.5, 5000), (2, 5000)])
@pytest.mark.parametrize("model", [dl.Additive(), dl.Kernel(rank=100), dl.MLP()], ids=repr)
def test_every_model_finds_the_true_mean_and_keeps_it(model, power, scale, tmp_path):
    X, y, years, _ = policies(power, scale=scale)
    fitted = regressor(model, LOSSES[power]).fit(X, y, exposure=years)
    new, _, _, truth = policies(power, 300, 1, scale)
    found = fitted.predict(new)
    assert np.sqrt(np.mean(np.log(found / truth) ** 2)) < 0.3  # a straight line has 0.42
    fitted.save(tmp_path / "m"), fitted.to_onnx(tmp_path / "m.onnx")
    np.testing.assert_array_equal(dl.load(tmp_path / "m").predict(new), found)
    feed = {name: new[name].to_numpy(object if name == "g" else float) for name in new}
    (exported,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feed)
    np.testing.assert_allclose(exported, found, rtol=1e-4)


@pytest.mark.parametrize(
    "model", [dl.Linear(), dl.Additive(), dl.Kernel(rank=50), dl.MLP()], ids=repr
)
def test_a_tariff_is_balanced_in_each_band_and_equal_between_groups(model):
    X, y, years, _ = policies(1.5, scale=300)
    X = X.assign(band=np.digitize(X.b, [-1, 1]))
    required = [dl.balance(by="band") == 1, dl.gap(dl.mean_prediction(), "g") <= 20]
    fitted = regressor(model, LOSSES[1.5], required).fit(X, y, exposure=years)
    book = pd.DataFrame({"premium": fitted.predict(X, years), "cost": y, "years": years})
    bands, groups = book.groupby(X.band).sum(), book.groupby(X.g).sum()
    np.testing.assert_allclose(bands.premium / bands.cost, 1, atol=2e-6)
    assert 15 < np.ptp(groups.premium / groups.years) <= 20.001


@pytest.mark.parametrize(("link", "objective"), [("log", LOSSES[1]), ("identity", None)])
def test_a_convex_limit_on_balance_has_slsqps_optimum(link, objective):
    X, y, _, _ = policies(rows=300)
    limit = dl.balance(where={"g": "u"}) <= 0.8
    fitted = regressor(dl.Linear(0), objective, limit, link=link, ignore="g").fit(X, y)
    own = (X.g == "u").to_numpy()

    def mean(w):
        score = X[["a", "b"]].to_numpy() @ w[:2] + w[2]
        return np.exp(score) if link == "log" else score

    theirs = scipy.optimize.minimize(
        lambda w: mean_tweedie_deviance(y, mean(w), power=int(link == "log")),
        np.zeros(3),
        constraints={"type": "ineq", "fun": lambda w: 0.8 - mean(w)[own].sum() / y[own].sum()},
        tol=1e-12,
    )
    assert fitted.result_.status == "optimal"
    assert fitted.result_.objective == pytest.approx(theirs.fun, rel=1e-6)


@pytest.mark.parametrize(
    ("link", "objective"),
    [("log", dl.squared_error()), ("log", dl.tweedie(1.3)), ("identity", LOSSES[1])],
)
def test_gradients_match_differences(link, objective):
    X, y, _, _ = policies(rows=200)
    problem = dl.Problem(None, objective, [dl.mean_prediction() <= 1], X, y + 3.0, link=link)
    theta = problem.initial_theta() + 0.05
    numeric = scipy.optimize.approx_fprime(theta, lambda t: problem.lagrangian(t, [0.3])[0])
    np.testing.assert_allclose(problem.lagrangian(theta, [0.3])[1], numeric, atol=1e-4)


@pytest.mark.filterwarnings("ignore::dualfit.NotCertifiedWarning")
def test_certificates_speak_of_the_mean_and_cover_the_truth():
    X, y, _, _ = policies(rows=3000)
    required = [dl.balance() <= 1.3, dl.balance() >= 0.7, dl.poisson() <= 3]
    fitted = regressor(dl.Additive(), constraints=required, y_range=(0, 40)).fit(X, y)
    found = fitted.certify(*policies(rows=20_000, seed=1)[:2])
    X, y, _, _ = policies(rows=200_000, seed=2)
    balance = fitted.predict(X).sum() / y.sum()
    assert found.verdicts == ["certified"] * 3
    assert found.bounds[1] < balance < found.bounds[0]
    assert mean_tweedie_deviance(y, fitted.predict(X), power=1) < found.bounds[2]


@pytest.mark.parametrize(
    ("options", "y", "exposure", "message"),
    [
        ({}, [1, 2, -1], None, "y is negative in row 2"),
        ({"objective": dl.gamma()}, [1, 0, 2], None, "y is 0 in row 1.*tweedie"),
        ({}, [1, 2, 1], [1, -1, 1], "exposure has -1 in row 1"),
        ({}, [1, 2, 1], [1, 1, 0], "exposure is 0 in row 2, but y is 1"),
        ({}, [1, 2, 1], [1, 1], "exposure has shape"),
        ({}, [1, 2, 1], "years", "no column"),
        ({}, [0, 0, 0], None, "the mean of y is 0"),
        ({"link": "logit"}, [1, 2, 1], None, "link must be"),
        ({"constraints": "balance(by='x') == 1"}, [1, 0, 1], None, "x=2.*positive sum"),
    ],
)
def test_bad_input(options, y, exposure, message):
    with pytest.raises(ValueError, match=message):
        regressor(**options).fit({"x": [1, 2, 3]}, y, exposure=exposure)


def test_the_command_line_is_python(tmp_path):
    X, y, years, _ = policies()
    path, model = saved(X.assign(years=years, y=y), tmp_path / "data.csv"), tmp_path / "m"
    options = "--objective", "poisson()", "--exposure", "years", "--report", tmp_path / "r.html"
    assert dualfit("fit", path, "--target", "y", "-o", model, *options).status == 0
    found = table(dualfit("predict", model, path, "--exposure", "years").out).prediction.map(float)
    twin = regressor().fit(X.assign(years=years), y, exposure="years")
    np.testing.assert_allclose(found, twin.predict(X, years), rtol=1e-9)


def test_the_command_line_asks_for_an_unnamed_exposure_by_its_flag(tmp_path):
    X, y, years, _ = policies()
    regressor(constraints=[dl.balance() <= 2]).fit(X, y, exposure=years).save(tmp_path / "m")
    ran = dualfit(
        "certify", tmp_path / "m", saved(X.assign(y=y), tmp_path / "d.csv"), "--target", "y"
    )
    assert ran.status == 2
    assert ran.err.rstrip().endswith("need theirs. Pass --exposure.")


def test_the_exposure_is_remembered_wherever_targets_are_read(tmp_path):
    X, y, years, _ = policies(rows=4000)
    X = X.assign(years=years / 4)
    model = regressor(constraints=[dl.balance() <= 0.8], y_range=(0, 400))
    model.fit(X[:2000], y[:2000], exposure=X.years[:2000]).save(tmp_path / "m")
    model, new, totals = dl.load(tmp_path / "m"), X[2000:], y[2000:]
    assert model.columns_used_ == ["a", "b", "g"]
    rates = model.predict(new)
    balance = rates @ new.years / totals.sum()
    assert model.evaluate(new, totals).values[0] == pytest.approx(balance)
    assert model.certify(new, totals).estimates[0] == pytest.approx(balance)
    explained = d2_tweedie_score(totals / new.years, rates, sample_weight=new.years, power=1)
    assert model.score(new, totals) == pytest.approx(explained)
    file = saved(new.assign(y=totals), tmp_path / "new.csv")
    ran = dualfit("certify", tmp_path / "m", file, "--target", "y", "--json")
    assert ran.json["certificate"]["requirements"][0]["estimate"] == pytest.approx(balance)
    curve = dl.tradeoff(
        model, X[:2000], y[:2000], [0.8], exposure="years", validation=(new, totals)
    )
    assert curve.validation["balance()"][0] == pytest.approx(balance)
    model.report(tmp_path / "r.html", new, totals)
    deviance = mean_tweedie_deviance(totals / new.years, rates, sample_weight=new.years, power=1)
    assert f"{deviance:.5g}" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("method", ["evaluate", "certify", "score", "duality_gap"])
def test_totals_without_their_exposure_are_refused(method):
    (X, y, years, _), (new, totals, own, _) = policies(), policies(seed=1)
    model = regressor(constraints=[dl.balance() <= 0.8]).fit(X, y, exposure=years)
    with pytest.raises(ValueError, match="exposure="):
        getattr(model, method)(new, totals)
    getattr(model, method)(new, totals, exposure=own)


def test_a_listed_pair_balances_its_cells_though_the_rows_hardly_ask_for_it():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(12_000, 4))).add_prefix("x")
    X["g"], X["h"] = random.choice(list("uv"), 12_000), random.choice(list("pqr"), 12_000)
    y = random.gamma(0.5, 2, 12_000)
    model = regressor(dl.Additive([("g", "h")]), dl.gamma(), [dl.balance(by=["g", "h"]) == 1])
    assert model.fit(X, y).result_.met.all()
    cells = pd.Series(y).groupby([X.g, X.h]).transform("mean")
    assert np.abs(model.predict(X) / cells - 1).max() < 0.3  # the other columns' noise is 0.17


def test_a_tariff_that_is_worse_than_a_flat_rate_gets_a_warning():
    X, y, years, _ = policies()
    with pytest.warns(UserWarning, match="predicting the mean") as caught:
        regressor(constraints=[dl.balance() >= 4]).fit(X, y, exposure=years)
    flat = np.full(len(y), y.sum() / years.sum())
    deviance = mean_tweedie_deviance(y / years, flat, sample_weight=years, power=1)
    assert f"gives {deviance:.4g}." in str(caught[0].message)
    assert regressor(constraints=[dl.balance() >= 1.1]).fit(X, y).result_.notes == []


def test_a_margin_that_wins_no_certificate_does_not_ruin_the_tariff():
    X, y, _, _ = policies()
    model = regressor(dl.Additive(), LOSSES[1], [dl.balance() <= 1.05], y_range=(0, 5000))
    with pytest.warns(dl.NotCertifiedWarning):
        model.set_params(confidence=0.95).fit(X, y)
    assert model.result_.values[0] == pytest.approx(1, abs=0.05)


def test_a_deviance_has_a_score_where_it_has_no_value():
    X, y, _, _ = policies()
    assert regressor().fit(X, y).score(X, 0 * y) == 0
    assert regressor(link="identity").fit(X, y + 3).score(X.assign(a=-1e3), y) == -np.inf
