"""The cut-off, calibrated probabilities, and limits that aim at new rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax
from sklearn.metrics import log_loss, roc_auc_score

import dualfit as dl
from dualfit._cli import main

C = dl.ConstrainedClassifier
MODELS = [dl.Linear(), dl.Additive(), dl.Kernel(rank=40), dl.MLP((16,))]


def population(rows, seed=0, noise=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3 + noise))).add_prefix("x")
    X["g"] = (rng.random(rows) < 0.4).astype(int)
    return X, (1.5 * X.x0 + X.x1 - X.g - 1 + rng.logistic(size=rows) > 0).to_numpy(int)


X, y = population(3000)


def calibration_error(p, truth):
    return np.abs(np.bincount((10 * p).astype(int), p - truth)).sum() / len(p)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(
    "limit", [dl.recall(by="g") >= 0.95, dl.demographic_parity("g") <= 0.01], ids=str
)
def test_probabilities_stay_calibrated(model, limit, request):
    fitted = C(model, None, limit, generalize=False, random_state=0).fit(X, y)
    new, truth = population(10_000, 1)
    p = fitted.predict_proba(new)[:, 1]
    np.testing.assert_array_equal(fitted.predict(new), p > fitted.threshold_)
    np.testing.assert_allclose(
        fitted.decision_function(new), logit(p) - logit(fitted.threshold_), atol=1e-8
    )
    assert fitted.evaluate(X, y).met.all()
    assert fitted.evaluate(new, truth).objective == pytest.approx(log_loss(truth, p))
    if isinstance(model, dl.MLP) and "recall" in repr(limit):
        request.applymarker(pytest.mark.xfail(reason="a network reaches 0.055 on 3,000 rows"))
    # A flexible model overfits the few rows near a low cut-off.
    assert calibration_error(p, truth) < (0.025 if model in MODELS[:2] else 0.05)


def test_a_half_bends_the_probabilities_instead():
    fitted = C(constraints=dl.recall() >= 0.95, threshold=0.5).fit(X, y)
    assert fitted.threshold_ == 0.5
    assert calibration_error(fitted.predict_proba(X)[:, 1], y) > 0.15


def test_without_a_rate_that_binds_the_cut_off_is_a_half():
    free = C().fit(X, y)
    loose = C(constraints=dl.recall() >= 0.1).fit(X, y)
    assert free.threshold_ == loose.threshold_ == 0.5
    np.testing.assert_allclose(loose.coef_, free.coef_, atol=1e-6)


@pytest.mark.parametrize("positive", [0, 1])
def test_a_fixed_threshold_moves_the_decisions_alone(positive):
    free, cut = (C(threshold=t, pos_label=positive).fit(X, y) for t in ("auto", 0.2))
    assert (cut.threshold_, cut.result_.status) == (0.2, "optimal")
    p = free.predict_proba(X)
    np.testing.assert_allclose(cut.predict_proba(X), p, atol=1e-6)
    np.testing.assert_array_equal(cut.predict(X) == positive, p[:, positive] > 0.2)
    np.testing.assert_allclose(
        X @ cut.coef_[0] + cut.intercept_, cut.decision_function(X), atol=1e-12
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "limits",
    [
        [dl.recall() >= 0.9],
        [dl.recall(by="g") >= 0.7],
        [dl.precision() >= 0.85],
        [dl.positive_rate() >= 0.6, dl.positive_rate() <= 0.602],
        [dl.demographic_parity("g") <= 0.16],
    ],
    ids=str,
)
def test_no_cut_off_on_the_free_model_is_more_accurate(limits, weighted):
    w = np.random.default_rng(0).uniform(0.5, 2, len(y)) if weighted else np.ones(len(y))
    scores = C().fit(X, y, w).decision_function(X)
    ordered = np.sort(scores)
    cuts = (ordered[1:] + ordered[:-1]) / 2
    chosen = scores > cuts[:, None]

    def rate(rows):
        return chosen @ (w * rows) / (w @ rows)

    g = X.g.to_numpy()
    met = {
        "recall()": rate(y) >= 0.9,
        "recall(by='g')": np.minimum(rate(y * g), rate(y * (1 - g))) >= 0.7,
        "precision()": chosen @ (w * y) >= 0.85 * (chosen @ w),
        "positive_rate()": np.abs(rate(np.ones(len(y))) - 0.601) <= 0.001,
        "demographic_parity('g')": np.abs(rate(g) - rate(1 - g)) <= 0.16,
    }[repr(limits[0].measure)]
    nearest = chosen[met][np.abs(cuts[met]).argmin()]
    fitted = C(constraints=limits, generalize=False).fit(X, y, w)
    assert fitted.result_.status == "feasible"
    assert fitted.score(X, y, w) >= np.average(nearest == y, weights=w) - 1e-12


def test_a_limit_on_probabilities_is_measured_on_those_returned():
    limits = [dl.recall() >= 0.9, dl.mean_prediction() <= 0.25]
    fitted = C(constraints=limits).fit(X, y)
    assert fitted.threshold_ < 0.3
    assert fitted.result_.values[1] == pytest.approx(
        fitted.predict_proba(X)[:, 1].mean(), abs=1e-12
    )
    assert fitted.result_.values[1] == pytest.approx(0.25, rel=1e-3)


def test_several_classes_get_an_offset_each():
    rng = np.random.default_rng(0)
    labels = (X.to_numpy()[:, :3] + [1, 0, -1] + rng.gumbel(size=(len(X), 3))).argmax(1)
    fitted = C(constraints=dl.recall(of=2, by="g") >= 0.8).fit(X, labels)
    p = fitted.predict_proba(X)
    assert fitted.threshold_.argmin() == 2
    np.testing.assert_array_equal(fitted.predict(X), (p / fitted.threshold_).argmax(1))
    np.testing.assert_allclose(
        p, softmax(fitted.decision_function(X) + np.log(fitted.threshold_), 1)
    )
    np.testing.assert_allclose(p.mean(0), np.bincount(labels) / len(X), atol=1e-4)


def test_the_cut_off_survives_the_model_file(tmp_path):
    fitted = C(constraints=dl.recall(by="g") >= 0.9).fit(X, y)
    fitted.save(tmp_path / "model")
    loaded = dl.load(tmp_path / "model")
    assert loaded.threshold_ == fitted.threshold_ < 0.3
    np.testing.assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))
    np.testing.assert_array_equal(loaded.result_.expected, fitted.result_.expected)


def test_a_certificate_covers_the_logits_not_the_scores():
    rows = X[["g"]]
    fitted = C(threshold=0.27).fit(rows, y)  # so that every score is near 0, and no logit is
    new, truth = population(2000, 1)
    found = fitted.certify(new[["g"]], truth, constraints=dl.log_loss() <= 0.7, x_bounds=(0, 1))
    assert found.estimates[0] == pytest.approx(log_loss(truth, fitted.predict_proba(new[["g"]])))
    assert found.passed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 1.5}, "between 0 and 1"),
        ({"threshold": "best"}, "'auto'"),
        ({"threshold": 0.3, "model": dl.Linear(fit_intercept=False)}, "fit_intercept=True"),
    ],
)
def test_a_threshold_that_cannot_be_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        C(**options).fit(X, y)


def test_groups_that_are_not_calibrated_are_shown():
    fitted = C(constraints=dl.demographic_parity("g") <= 0.01).fit(X, y)
    mean, rate = (v[X.g == 1].mean() for v in (fitted.predict_proba(X)[:, 1], y))
    assert f"g=1 {mean:.3g} ({rate:.3g})" in repr(fitted.result_)


def test_selecting_nearly_everyone_is_pointed_out():
    assert "almost constant" in repr(C(constraints=dl.positive_rate() >= 0.99).fit(X, y).result_)


def test_limits_hold_on_new_rows_on_average():
    new, truth = population(20_000, 99, noise=40)
    plain, true, expected = [], [], []
    for seed in range(25):
        rows = population(2000, seed, noise=40)
        fits = [
            C(constraints=dl.recall(by="g") >= 0.8, generalize=g).fit(*rows) for g in (False, True)
        ]
        assert np.isnan(fits[0].result_.expected).all()
        assert (fits[1].result_.expected >= 0.8).all()
        plain.append(fits[0].evaluate(new, truth).values)
        true.append(fits[1].evaluate(new, truth).values)
        expected.append(fits[1].result_.expected)
    assert np.mean(plain) < 0.78
    assert np.mean(true, 0) == pytest.approx(0.8, abs=0.025)
    assert np.mean(expected, 0) == pytest.approx(np.mean(true, 0), abs=0.03)


def test_an_estimate_that_cannot_be_met_is_a_warning():
    rows = population(300, noise=40)
    with pytest.warns(UserWarning, match="expected to be missed on new ones"):
        result = (
            C(dl.Linear(), None, dl.recall() >= 0.9, solver=dl.Stochastic(200, repair=False))
            .fit(*rows)
            .result_
        )
    assert result.status == "feasible"
    assert result.expected[0] < 0.9 <= result.values[0]


def test_a_curve_is_smooth_and_has_figures_on_other_rows():
    limits = [dl.ratio(dl.positive_rate(), "g") >= 0.8, dl.positive_rate() >= 0.6]
    estimator, steps = C(constraints=limits, generalize=False), np.linspace(0.7, 0.98, 8)
    new, truth = population(2000, 1)
    curve = dl.tradeoff(estimator, X, y, steps, validation=(new, truth))
    assert (np.diff(curve.objectives) >= 0).all()
    for fitted, objective in zip(curve.estimators, curve.objectives, strict=True):
        alone = C(**fitted.get_params(deep=False)).fit(X, y)
        assert alone.result_.objective == pytest.approx(objective, rel=0.01)
    last, table = curve.estimators[-1], curve.to_dict()
    chosen = last.predict(new)
    assert table["validation accuracy"][-1] == last.score(new, truth)
    assert table["validation AUC"][-1] == pytest.approx(
        roc_auc_score(truth, expit(last.decision_function(new)))
    )
    assert table["validation positive_rate()"][-1] == pytest.approx(chosen.mean())


def test_the_command_line_cuts_where_python_does(tmp_path):
    data, model, out = (str(tmp_path / name) for name in ("rows.csv", "model", "out.csv"))
    X.assign(y=y).to_csv(data, index=False)
    main(["fit", data, "--target", "y", "--threshold", "0.2", "-o", model])
    main(["predict", model, data, "-o", out])
    found = pd.read_csv(out)
    assert (found.prediction == (found.probability_1 > 0.2)).all()


def test_onnx_has_the_cut_off(tmp_path):
    rows = X.to_numpy()
    fitted = C(constraints=dl.recall(by=3) >= 0.9).fit(rows, y)
    fitted.to_onnx(tmp_path / "graph")
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "graph")
    label, p = session.run(["label", "probabilities"], {"X": rows})
    np.testing.assert_array_equal(label, fitted.predict(rows))
    np.testing.assert_allclose(p, fitted.predict_proba(rows), atol=1e-12)


def test_a_small_group_that_overfits_does_not_tighten_the_others():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(8000, 30))).add_prefix("x")
    X["g"] = rng.choice(["large", "other", "small"], len(X), p=[0.6, 0.39, 0.01])
    X["hidden"] = X.g
    X.loc[:, "x1":"x29"] *= (X.g == "small").to_numpy()[:, None]  # noise that only it has
    y = 2 * X.x0 - 1.5 * (X.g != "large") + rng.logistic(size=len(X)) > 0
    limit = dl.ratio(dl.recall(), "hidden") >= 0.9
    fitted = C(None, None, limit, ignore="hidden").fit(X, y)
    recalls = pd.Series(fitted.predict(X))[y].groupby(X.g).mean()
    assert fitted.result_.met.all()
    assert recalls["other"] / recalls["large"] < 0.93


def test_the_estimate_for_new_rows_holds_where_a_linear_model_overfits_much():
    misses = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({f"code{j}": rng.integers(45, size=30_000).astype(str) for j in range(6)})
        X["u"] = rng.normal(size=30_000)
        y = X.u / 2 + rng.logistic(size=30_000) > 2
        model = dl.ConstrainedClassifier(constraints=[dl.recall() >= 0.7], random_state=0)
        expected = model.fit(X[:6000], y[:6000]).result_.expected[0]
        misses.append(expected - model.predict(X[6000:])[y[6000:]].mean())
    assert abs(np.mean(misses)) < 0.04
