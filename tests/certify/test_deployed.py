"""A certificate, and a result, speak of what `predict` returns."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dualfit as dl
from support.populations import BOX, people


def with_outliers(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 5, rows)
    y = np.clip(20 * x + rng.normal(0, 5, rows), 0, 100)
    if seed:
        x[::5000], y[::5000] = 99, 100
    return x[:, None], y


def test_y_range_in_certify_cannot_vouch_for_a_model_that_does_not_clip():
    model = dl.ConstrainedRegressor(constraints=[dl.squared_error() <= 60])
    X, y = with_outliers(20_000, 1)
    errors = (model.fit(*with_outliers(2000, 0)).predict(X) - y) ** 2
    found = model.certify(X, y, y_range=(0, 100))
    assert found.estimates[0] == pytest.approx(errors.mean())
    assert errors.mean() > 400
    assert not found.passed
    assert "fit the model with y_range" in found.advice[0]


@pytest.mark.parametrize("family", [dl.Linear(), dl.Kernel(rank=20), dl.MLP((8,))], ids=repr)
def test_a_model_with_y_range_clips_wherever_it_goes(family, tmp_path):
    limits = [dl.squared_error() <= 60]
    model = dl.ConstrainedRegressor(family, None, limits, y_range=(0, 100), random_state=0)
    model.fit(*with_outliers(2000, 0)).save(tmp_path / "m")
    X, y = with_outliers(20_000, 1)
    predicted = model.predict(X)
    assert 0 <= predicted.min() <= predicted.max() <= 100
    for each in model, dl.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert each.y_range == (0, 100)
        np.testing.assert_array_equal(each.predict(X), predicted)
        found = each.certify(X, y)
        assert found.passed
        assert found.estimates[0] == pytest.approx(np.mean((predicted - y) ** 2))


@pytest.mark.parametrize("limit", [dl.mean_prediction() <= 0.2, dl.mean_prediction() == 0.2])
def test_limits_are_met_by_the_clipped_predictions(limit):
    X, y = people(2000, 0, classes=0)
    y = y.clip(0, None)
    model = dl.ConstrainedRegressor(constraints=[limit], y_range=(0, 4)).fit(X, y)
    predicted, result = model.predict(X), model.result_
    assert (predicted == 0).mean() > 0.2
    assert (result.status, result.dual_bound) == ("feasible", None)
    assert result.values[0] == pytest.approx(predicted.mean())
    assert 0.18 < predicted.mean() <= 0.2 + 1e-6


def test_a_proof_about_unclipped_models_is_not_claimed_of_clipped_ones():
    x = np.linspace(-3, 3, 500)[:, None]
    model = dl.ConstrainedRegressor(constraints=[dl.squared_error() <= 0.01], y_range=(-1, 1))
    with pytest.warns(dl.UnmetConstraintsWarning):  # though clip(x) has no error at all
        assert model.fit(x, x[:, 0].clip(-1, 1)).result_.status == "unmet"


@pytest.mark.parametrize(
    ("limit", "declared", "weighted"),
    [
        (dl.log_loss() <= 0.7, {"x_bounds": BOX}, False),
        (dl.error_rate() <= 0.4, {"max_weight": 2}, True),
        (dl.mean_prediction() == 0.3, {"equality_tol": 0.05}, False),
    ],
)
def test_declarations_on_the_estimator_certify_its_fit(limit, declared, weighted, tmp_path):
    X, y = people(4000, 0)
    weights = 1 + (X.u > 0) if weighted else None
    model = dl.ConstrainedClassifier(constraints=[limit], confidence=0.95, random_state=0)
    with pytest.warns(dl.NotCertifiedWarning, match="parameters of the estimator"):
        model.fit(X, y, weights)
    clone(model).set_params(**declared).fit(X, y, weights).save(tmp_path / "m")
    loaded, (X, y) = dl.load(tmp_path / "m"), people(4000, 1)
    assert loaded.certificate_.passed
    assert loaded.certify(X, y, 1 + (X.u > 0) if weighted else None).passed


def test_training_rows_that_contradict_a_declaration_are_refused():
    with pytest.raises(ValueError, match="outside y_range"):
        dl.ConstrainedRegressor(y_range=(0, 1)).fit(*people(50, 0, classes=0))
    with pytest.raises(ValueError, match="for regressors"):
        dl.ConstrainedClassifier(y_range=(0, 1)).fit(*people(50, 0))


@pytest.mark.filterwarnings("ignore::dualfit.NotCertifiedWarning")
def test_the_certificates_of_a_tradeoff_share_the_risk():
    model = dl.ConstrainedClassifier(constraints=[dl.recall() >= 0.5], confidence=0.95)
    curve = dl.tradeoff(model, *people(2000, 0), np.linspace(0.6, 0.8, 11))
    risks = [1 - each.certificate_.confidence for each in curve.estimators]
    assert sum(risks) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("limit", "meant"), [("demographic_parity('group') <= 5", "0.05"), ("recall() >= 57", "0.57")]
)
def test_a_percentage_is_refused(limit, meant):
    X, y = people(200, 0)
    model = dl.ConstrainedClassifier(constraints=[dl.recall() >= 0.5]).fit(X, y)
    with pytest.raises(ValueError, match=rf"Did you mean {meant}\?"):
        model.certify(*people(200, 1), constraints=[limit])
    with pytest.raises(ValueError, match="Did you mean"):
        dl.tradeoff(model, X, y, [0.5, 60])
    with pytest.raises(ValueError, match="Did you mean"):
        model.set_params(constraints=[limit]).fit(X, y)


@pytest.mark.parametrize("share", [0.5, 0.3])
def test_a_counterfactual_behind_a_scaler_is_refused(share):
    X, y = people(400, 0)
    X = X[["u"]].assign(s=(np.arange(400) < 400 * share) * 1.0)
    model = dl.ConstrainedClassifier(constraints=[dl.counterfactual_flip_rate("s", 0, 1) <= 0.05])
    with pytest.raises(ValueError, match="the two values that column 's' holds"):
        make_pipeline(StandardScaler().set_output(transform="pandas"), model).fit(X, y)
    assert model.fit(X, y).result_.met.all()
