"""Multipliers are slopes of the optimum, and units do not matter."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dualfit as dl
from support.generated import kind, people, row_losses

WOMEN = {"where": {"sex": "F"}}
CONVEX = [
    (2, None, [dl.log_loss(label=1) <= 0.35, dl.log_loss(label=1, **WOMEN) <= 0.5]),
    (2, None, [dl.cvar(dl.log_loss(), 0.1) <= 1.3]),
    (2, dl.hinge(), [dl.hinge(label=1) <= 0.3]),
    (3, None, [-2 * dl.log_loss(label=1) >= -1.6]),
    (0, None, [dl.gap(dl.mean_prediction(), "job") <= 0.2, dl.mean_prediction() == 0.3]),
    (0, None, [dl.deviation(dl.mean_prediction(), "sex") <= 0.3]),
    (0, dl.huber(), [dl.pinball(0.9, **WOMEN) <= 0.5, dl.mean_prediction() >= 0.7]),
]


def fit(classes, objective, constraints, X=None, y=None, model=None):
    if X is None:
        X, y = people(600, classes=classes)
    estimator = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    fitted = estimator(model, objective, constraints, random_state=0).fit(X, y)
    assert fitted.result_.status == "optimal"
    return fitted


def outputs(fitted, X):
    return getattr(fitted, "decision_function", fitted.predict)(X)


@pytest.mark.parametrize("model", [dl.Linear(), dl.Kernel(rank=30, inputs="standard")], ids=kind)
@pytest.mark.parametrize(("classes", "objective", "constraints"), CONVEX, ids=str)
def test_each_multiplier_is_the_slope_in_its_limit(classes, objective, constraints, model):
    multipliers = fit(classes, objective, constraints, model=model).result_.multipliers
    assert np.abs(multipliers).max() > 0.01
    for place, moved in enumerate(constraints):

        def optimum(relaxed_by, moved=moved):
            limit = moved.limit + (-relaxed_by if moved.relation == ">=" else relaxed_by)
            changed = [replace(c, limit=limit) if c is moved else c for c in constraints]
            return fit(classes, objective, changed, model=model).result_.objective

        slope = (optimum(-1e-4) - optimum(1e-4)) / 2e-4
        assert multipliers[place] == pytest.approx(slope, rel=5e-3, abs=2e-5)


@pytest.mark.parametrize(("classes", "objective", "constraints"), CONVEX, ids=str)
def test_units_and_repetition_move_no_prediction(classes, objective, constraints):
    X, y = people(600, classes=classes)
    base = fit(classes, objective, constraints)
    scaled = [replace(c, measure=1000 * c.measure, limit=1000 * c.limit) for c in constraints]
    larger = fit(classes, objective, scaled)
    wide = X.assign(skill=1e6 * X.skill)
    for found in (
        outputs(larger, X),
        outputs(fit(classes, objective, constraints, wide, y), wide),
        outputs(fit(classes, objective, constraints, pd.concat([X] * 3), np.tile(y, 3)), X),
    ):
        np.testing.assert_allclose(found, outputs(base, X), rtol=0, atol=1e-6)
    np.testing.assert_allclose(
        1000 * larger.result_.multipliers, base.result_.multipliers, rtol=1e-4, atol=1e-7
    )


def test_duplicate_and_dependent_constraints_share_one_multiplier():
    X, _ = people(600)
    a, b = dl.log_loss(label=1), dl.log_loss(label=1, **WOMEN)
    plain = fit(2, None, [a <= 0.35, b <= 0.5])
    crowded = fit(2, None, [a <= 0.35, a <= 0.35, 2 * a <= 0.7, b <= 0.5, a + b <= 0.85])
    np.testing.assert_allclose(outputs(crowded, X), outputs(plain, X), atol=1e-6)
    shares = np.array([[1, 1, 2, 0, 1], [0, 0, 0, 1, 1]]) @ crowded.result_.multipliers
    np.testing.assert_allclose(shares, plain.result_.multipliers, atol=1e-6)


@pytest.mark.parametrize("slack", [0, 5])
def test_a_touching_or_slack_limit_leaves_the_unconstrained_fit(slack):
    X, y = people(600)
    free = fit(2, None, [])
    limit = row_losses(free, X, y)[y == 1].mean() + slack
    fitted = fit(2, None, [dl.log_loss(label=1) <= limit])
    np.testing.assert_allclose(outputs(fitted, X), outputs(free, X), atol=1e-6)
    assert fitted.result_.multipliers[0] <= (0 if slack else 1e-6)


@pytest.mark.parametrize("model", [dl.Linear(), dl.MLP()], ids=kind)
@pytest.mark.parametrize("slack", [dl.log_loss(by="sex") <= 5, dl.recall() >= 0.01], ids=str)
def test_a_very_slack_limit_has_a_multiplier_of_exactly_zero(model, slack):
    X, y = people()
    free, fitted = (
        dl.ConstrainedClassifier(model, None, limits, random_state=0).fit(X, y)
        for limits in ([], [slack])
    )
    assert not fitted.result_.multipliers.any()
    np.testing.assert_allclose(fitted.predict_proba(X), free.predict_proba(X), atol=1e-4)


def test_a_penalty_at_the_multiplier_gives_the_constrained_model():
    X, _ = people(600)
    loss = dl.log_loss(label=1, **WOMEN)
    constrained = fit(2, None, [loss <= 0.4])
    penalised = fit(2, dl.log_loss() + constrained.result_.multipliers[0] * loss, [])
    np.testing.assert_allclose(outputs(penalised, X), outputs(constrained, X), atol=1e-6)
