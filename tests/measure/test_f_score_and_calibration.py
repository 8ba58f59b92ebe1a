import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import fbeta_score

import dualfit as dl
from support.populations import people

X, y = people(3000, 0)


@pytest.mark.parametrize("beta", [0.5, 1, 3])
def test_a_limit_on_an_f_score_is_met_and_is_scikit_learns(beta):
    free = fbeta_score(y, dl.ConstrainedClassifier().fit(X, y).predict(X), beta=beta)
    limit = free + (0.01 if beta >= 1 else -0.01)
    model = dl.ConstrainedClassifier(constraints=[dl.f_score(beta) >= limit]).fit(X, y)
    assert model.result_.values[0] == pytest.approx(fbeta_score(y, model.predict(X), beta=beta))
    assert model.result_.met.all()
    weights = 1 + (X.w > 0)
    expected = fbeta_score(y, model.predict(X), beta=beta, sample_weight=weights)
    assert model.evaluate(X, y, weights).values[0] == pytest.approx(expected)


@pytest.mark.parametrize("beta", [0.5, 1, 3])
def test_as_the_objective_it_matches_the_best_cut_off(beta):
    scores = dl.ConstrainedClassifier().fit(X, y).decision_function(X)
    best = -dl.Thresholds(objective=-dl.f_score(beta)).fit(scores[:, None], y).result_.objective
    model = dl.ConstrainedClassifier(objective=1 - dl.f_score(beta)).fit(X, y)
    reached = fbeta_score(y, model.predict(X), beta=beta)
    assert reached > best - 0.003
    assert model.evaluate(X, y).objective == pytest.approx(1 - reached)
    assert model.result_.objective == pytest.approx(1 - reached, abs=0.005)  # with the l2 term


def test_calibration_is_held_in_each_group():
    blurred = X.assign(hint=(X.group == "a") + np.random.default_rng(0).normal(0, 0.7, 3000))
    limit = dl.calibration(by="group") <= 0.01
    for limits, met in ([], False), ([limit], True):
        model = dl.ConstrainedClassifier(constraints=limits, ignore="group").fit(blurred, y)
        errors = pd.Series(model.predict_proba(blurred)[:, 1] - y)
        found = errors.groupby(X.group, observed=True).mean().abs()
        assert (found.max() <= 0.01 + 1e-8) == met
    np.testing.assert_allclose(model.result_.values, found, atol=1e-12)


@pytest.mark.parametrize(
    ("objective", "limits", "message"),
    [
        ("f_score()", [], r"write -f_score\(beta=1\)"),
        ("log_loss() - f_score()", [], "stands alone"),
        (None, ["2 * f_score() >= 1"], "stands alone"),
        (None, ["f_score(0) >= 0.5"], "a beta from"),
        (None, ["calibration() >= 0.1"], "only be limited from above"),
        (None, ["calibration() <= 5"], "Did you mean 0.05"),
    ],
)
def test_what_may_not_be_written(objective, limits, message):
    with pytest.raises(ValueError, match=message):
        dl.ConstrainedClassifier(None, objective, limits).fit(X, y)
