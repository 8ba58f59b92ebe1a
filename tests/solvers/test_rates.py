"""Limits on decisions are met by what `predict` returns, with no tolerance, and are used."""

import numpy as np
import pytest

import dualfit as dl
from support.generated import MODELS, by_group, gap, kind, people

X, y = people(2000)
X = X.assign(old=(X.skill + X.noise > 0.3).astype(int))
YES, NO = y == 1, y == 0


def fit(constraints, X=X, y=y, model=None, objective=None, **options):
    ignore = "old" if "old" in getattr(X, "columns", ()) else None
    estimator = dl.ConstrainedClassifier(
        model, objective, constraints, ignore=ignore, generalize=False, random_state=0
    )
    return estimator.fit(X, y, **options)


def ratio(values):
    return values.min() / values.max()


@pytest.mark.parametrize("model", MODELS, ids=kind)
@pytest.mark.parametrize(
    ("constraint", "recompute"),
    [
        (dl.recall() >= 0.95, lambda d: d[YES].mean()),
        (dl.recall(by="sex") >= 0.9, lambda d: by_group(d[YES], X.sex[YES]).min()),
        (dl.false_positive_rate() <= 0.03, lambda d: d[NO].mean()),
        (dl.false_negative_rate() <= 0.05, lambda d: 1 - d[YES].mean()),
        (dl.positive_rate() >= 0.6, np.mean),
        (dl.precision() >= 0.95, lambda d: y[d == 1].mean()),
        (dl.accuracy(label=0) >= 0.97, lambda d: 1 - d[NO].mean()),
        (dl.churn("old") <= 0.15, lambda d: np.mean(d != X.old)),
        (dl.demographic_parity("sex") <= 0.05, lambda d: gap(d, X.sex)),
        (dl.demographic_parity(["sex", "job"]) <= 0.08, lambda d: gap(d, X.sex, X.job)),
        (dl.equal_opportunity("sex") <= 0.03, lambda d: gap(d[YES], X.sex[YES])),
        (
            dl.equalized_odds("sex") <= 0.04,
            lambda d: max(gap(d[rows], X.sex[rows]) for rows in (YES, NO)),
        ),
        (dl.ratio(dl.positive_rate(), "sex") >= 0.8, lambda d: ratio(by_group(d, X.sex))),
        (
            dl.deviation(dl.positive_rate(), "sex") <= 0.05,
            lambda d: np.abs(by_group(d, X.sex) - d.mean()).max(),
        ),
    ],
    ids=lambda value: "" if callable(value) else str(value),
)
def test_a_limit_is_met_and_used(constraint, recompute, model):
    fitted = fit(constraint, model=model)
    value = recompute(fitted.predict(X))
    slack = (constraint.limit - value) * (1 if constraint.relation == "<=" else -1)
    assert fitted.result_.status == "feasible"
    assert 0 <= slack <= 0.02
    assert fitted.result_.slacks.min() == pytest.approx(slack, abs=1e-12)
    assert fitted.score(X, y) > 0.7


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_overlapping_groups_and_several_kinds_at_once(model):
    limits = [
        dl.demographic_parity("sex") <= 0.1,
        dl.demographic_parity("job") <= 0.05,
        dl.recall(where={"age": dl.between(18, 30)}) >= 0.75,
        dl.log_loss(label=1) <= 0.45,
    ]
    fitted = fit(limits, model=model)
    d = fitted.predict(X)
    assert gap(d, X.sex) <= 0.1
    assert gap(d, X.job) <= 0.05
    assert d[YES & (X.age < 30)].mean() >= 0.75
    assert fitted.score(X, y) > 0.72


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_a_rate_as_the_objective(model):
    fitted = fit(dl.false_positive_rate() <= 0.3, model=model, objective=-dl.recall())
    d, scores = fitted.predict(X), fit(None, model=model).decision_function(X)
    thresholded = np.mean(scores[YES] > np.quantile(scores[NO], 0.7))
    assert d[NO].mean() <= 0.3
    assert d[YES].mean() >= thresholded - 0.01
    assert fitted.evaluate(X, y).objective == pytest.approx(-d[YES].mean(), abs=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_unequal_groups_with_unequal_base_rates(model):
    rng = np.random.default_rng(0)
    group = np.arange(3000) % 3 == 0
    y = rng.random(3000) < np.where(group, 0.1, 0.3)
    X = np.column_stack([rng.normal(2 * y), rng.normal(group)])
    fitted = fit(dl.demographic_parity() <= 0.05, X, y, model, sensitive_features=group)
    recomputed = gap(fitted.predict(X), group)
    assert 0.035 <= recomputed <= 0.05
    assert fitted.result_.values[0] == pytest.approx(recomputed, abs=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_features_of_very_different_scales(model):
    scaled = X.assign(skill=1e4 * X.skill, noise=100 * X.noise)
    d = fit(dl.false_positive_rate(by="sex") <= 0.05, scaled, y, model).predict(scaled)
    assert 0.04 <= by_group(d[NO], X.sex[NO]).max() <= 0.05


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_parity_for_each_of_four_classes(model):
    X, y = people(2000, classes=4)
    fitted = fit([dl.demographic_parity("sex", of=k) <= 0.04 for k in range(4)], X, y, model)
    assert max(gap(fitted.predict(X) == k, X.sex) for k in range(4)) <= 0.04
    assert fitted.score(X, y) > 0.42


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_recall_and_precision_of_one_class_among_three(model):
    X, y = people(2000, classes=3)
    d = fit([dl.recall(of=1) >= 0.7, dl.precision(of=2) >= 0.85], X, y, model).predict(X)
    assert np.mean(d[y == 1] == 1) >= 0.7
    assert np.mean(y[d == 2] == 2) >= 0.85
    assert np.mean(d == y) > 0.55


def test_a_network_learns_xor_under_parity():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (2000, 2))
    y = X[:, 0] * X[:, 1] > 0
    group = rng.random(2000) < np.where(y, 0.55, 0.45)
    X = np.column_stack([X, group])
    assert gap(y, group) > 0.07
    fitted = fit(dl.demographic_parity(2) <= 0.03, X, y, dl.MLP())
    assert gap(fitted.predict(X), group) <= 0.03
    assert fitted.score(X, y) > 0.93


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_a_small_budget_together_with_a_recall_gap(model):
    d = fit([dl.positive_rate() <= 0.05, dl.equal_opportunity("sex") <= 0.02], model=model).predict(
        X
    )
    assert 0.04 <= d.mean() <= 0.05
    assert gap(d[YES], X.sex[YES]) <= 0.02


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_regression_parity(model):
    X, y = people(classes=0)
    limit = dl.gap(dl.mean_prediction(), ["sex", "job"]) <= 0.3
    fitted = dl.ConstrainedRegressor(model, None, limit, random_state=0).fit(X, y)
    assert 0.27 <= gap(fitted.predict(X), X.sex, X.job) <= 0.3 * (1 + 1e-6)
    assert fitted.score(X, y) > 0.35


def test_a_linear_model_needs_few_steps():
    assert len(fit(dl.equalized_odds("sex") <= 0.04).result_.history["objective"]) < 300


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_a_gap_as_the_objective(model):
    X, y = people(800)
    fitted = fit(dl.accuracy() >= 0.75, X, y, model, dl.demographic_parity("sex"))
    assert fitted.score(X, y) >= 0.75
    assert gap(fitted.predict(X), X.sex) < 0.05
