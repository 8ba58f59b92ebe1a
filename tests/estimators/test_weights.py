"""Sample weights, and rows with no label."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import dualfit as dl
from support.generated import MODELS, counterfactual_kl, gap, kind, numbers, people, row_losses

X, y = people(600)
COUNTS = np.random.default_rng(0).integers(0, 4, len(y))
REPEATED = np.repeat(np.arange(len(y)), COUNTS)
SOLVERS = [
    pytest.param(dl.Linear(), dl.Exact(), id="exact"),
    pytest.param(dl.Linear(), dl.Stochastic(), id="stochastic"),
    pytest.param(dl.Kernel(rank=50), dl.Exact(), id="kernel"),
    pytest.param(dl.MLP((32,)), "auto", id="network"),
]


def classifier(constraints, model=None, solver="auto", **options):
    return dl.ConstrainedClassifier(
        model, None, constraints, solver=solver, random_state=0, **options
    )


@pytest.mark.parametrize("model", [dl.Linear(), dl.Kernel(l2=0.01)], ids=kind)
@pytest.mark.parametrize(
    "limit", [dl.log_loss(label=1, by="sex") <= 0.45, dl.cvar(dl.log_loss(), 0.2) <= 0.8], ids=str
)
def test_whole_weights_are_repeated_rows(limit, model):
    rows = REPEATED[REPEATED < 150]
    weighted = classifier(limit, model).fit(X[:150], y[:150], COUNTS[:150])
    repeated = classifier(limit, model).fit(X.iloc[rows], y[rows])
    assert weighted.result_.multipliers.max() > 0
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-6)
    np.testing.assert_allclose(
        weighted.result_.multipliers, repeated.result_.multipliers, atol=1e-4
    )


def test_whole_weights_are_repeated_rows_under_a_rate():
    limit = dl.demographic_parity("sex") <= 0.05
    weighted = classifier(limit).fit(X, y, COUNTS)
    repeated = classifier(limit).fit(X.iloc[REPEATED], y[REPEATED])
    # The problems are the same, but a local search does not end on the same digits.
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=0.01)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_only_the_ratios_of_weights_matter(factor):
    a, b = (classifier(dl.log_loss(label=1) <= 0.3).fit(X, y, f * COUNTS) for f in (1, factor))
    np.testing.assert_allclose(a.coef_, b.coef_, atol=1e-6)


@pytest.mark.parametrize(("model", "solver"), SOLVERS)
def test_weights_move_the_objective_and_the_limits(model, solver):
    weights = np.where(y == 0, 6, 1) * np.where(X.age > 40, 3, 1)
    rows = np.repeat(np.arange(len(y)), weights)
    free = classifier(None, model, solver).fit(X, y, weights)
    assert free.predict_proba(X)[rows, 1].mean() == pytest.approx(y[rows].mean(), abs=0.01)
    limits = [dl.log_loss(label=1) <= 0.5, dl.demographic_parity("sex") <= 0.1]
    fitted = classifier(limits, model, solver).fit(X, y, weights)
    assert 0.47 <= row_losses(fitted, X, y)[rows][y[rows] == 1].mean() <= 0.5 * (1 + 1e-6)
    assert gap(fitted.predict(X)[rows], X.sex.iloc[rows]) <= 0.1


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_rows_of_weight_zero_teach_nothing(model):
    junk = X[:50].assign(skill=np.nan, age=10**6, job="pilot", sex="X")
    limit = dl.recall(by="sex") >= 0.8
    padded = classifier(limit, model).fit(
        pd.concat([junk, X]), np.r_[np.full(50, 7), y], np.r_[np.zeros(50), np.ones(len(y))]
    )
    plain = classifier(limit, model).fit(X, y)
    assert list(padded.classes_) == [0, 1]
    assert list(padded.encoded_names_) == list(plain.encoded_names_)
    np.testing.assert_allclose(padded.predict_proba(X), plain.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(("model", "solver"), SOLVERS)
def test_unlabeled_rows_count_where_no_label_is_needed(model, solver):
    more = people(900, seed=1)[0]
    more = more.assign(skill=more.skill - (more.sex == "F"))
    both = pd.concat([X, more])
    limits = [
        dl.demographic_parity("sex") <= 0.2,
        dl.counterfactual_kl("job", "smith", "nurse") <= 0.005,
        dl.recall() >= 0.5,
    ]
    fitted = classifier(limits, model, solver).fit(X, y, X_unlabeled=more)
    expected = [
        gap(fitted.predict(both), both.sex),
        counterfactual_kl(fitted, both, "job", "smith", "nurse"),
        fitted.predict(X)[y == 1].mean(),
    ]
    assert 0.17 <= expected[0] <= 0.2
    np.testing.assert_allclose(fitted.result_.values, expected, rtol=1e-5)
    assert list(fitted.result_.rows[1:]) == [1500, y.sum()]


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_unlabeled_rows_have_weight_one(form):
    frame, targets = people(300, classes=0)
    rows, more = numbers(frame), numbers(people(200, seed=1)[0]) + np.eye(7)[0]
    fitted = dl.ConstrainedRegressor(None, None, dl.mean_prediction() == 0)
    fitted.fit(form(rows), targets, np.full(300, 2.0), X_unlabeled=form(more))
    assert 2 * fitted.predict(rows).sum() + fitted.predict(more).sum() == pytest.approx(0, abs=1e-3)


def test_unlabeled_rows_leave_a_labeled_problem_as_it_is():
    limit = dl.log_loss(label=1) <= 0.3
    with_more = classifier(limit).fit(X, y, X_unlabeled=X.assign(skill=50.0))
    np.testing.assert_allclose(with_more.coef_, classifier(limit).fit(X, y).coef_, atol=1e-7)


def test_the_groups_of_unlabeled_rows_must_be_columns():
    blind = X.drop(columns="sex")
    with pytest.raises(ValueError, match="no values for the sensitive feature 'sex'"):
        classifier("demographic_parity() <= 0.1").fit(blind, y, None, X.sex, blind)
    with pytest.raises(ValueError, match="X_unlabeled lacks the column 'sex'"):
        classifier(None).fit(X, y, X_unlabeled=blind)
