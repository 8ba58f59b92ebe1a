"""Cut-offs, against brute force and order statistics."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils._test_common.instance_generator import _get_expected_failed_checks
from sklearn.utils.estimator_checks import check_estimator

import dualfit as dl
from support.populations import customers, people


def scored(rows, seed, groups="ab", digits=9):
    X, y = people(rows, seed, groups)
    return pd.DataFrame({"score": (X.u - 0.6 * X.v).round(digits), "group": X.group}), y


class Choices:
    """The rates of every choice of cut-offs: a row for each choice, and a column for each group."""

    def __init__(self, X, y):
        parts = [(X.score[X.group == g].to_numpy(), y[X.group == g]) for g in X.group.unique()]
        counts = [
            [((s > cut) @ t, (s > cut) @ (1 - t)) for cut in [-np.inf, *np.unique(s)]]
            for s, t in parts
        ]
        self.tp, self.fp = np.array(list(product(*counts))).transpose(2, 0, 1)
        self.p, self.n = np.array([(t.sum(), len(t)) for _, t in parts]).T
        self.chosen, self.recall = (self.tp + self.fp) / self.n, self.tp / self.p
        self.error = (self.p - self.tp + self.fp).sum(1) / self.n.sum()
        self.hits, self.all_chosen = self.tp.sum(1), (self.tp + self.fp).sum(1)


LIMITS = {
    "recall(by='group') >= 0.8": lambda c: c.recall.min(1) >= 0.8,
    "recall() >= 0.93": lambda c: c.hits / c.p.sum() >= 0.93,
    "demographic_parity('group') <= 0.03": lambda c: np.ptp(c.chosen, 1) <= 0.03,
    "equalized_odds('group') <= 0.07": lambda c: (
        np.maximum(np.ptp(c.recall, 1), np.ptp(c.fp / (c.n - c.p), 1)) <= 0.07
    ),
    "ratio(positive_rate(), 'group') >= 0.93": lambda c: c.chosen.min(1) / c.chosen.max(1) >= 0.93,
    "deviation(recall(), 'group') <= 0.04": lambda c: (
        abs(c.recall.T - c.hits / c.p.sum()).max(0) <= 0.04
    ),
    "precision() >= 0.87": lambda c: c.hits / c.all_chosen >= 0.87,
}
OBJECTIVES = {
    None: lambda c: c.error,
    "-f_score()": lambda c: -2 * c.hits / (c.all_chosen + c.p.sum()),
    "error_rate() + demographic_parity('group')": lambda c: c.error + np.ptp(c.chosen, 1),
}


@pytest.mark.filterwarnings("ignore::dualfit.UnmetConstraintsWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize(("seed", "digits"), [(0, 9), (1, 1), (2, 0), (3, 9)])
def test_it_equals_brute_force(seed, digits):
    X, y = scored(90, seed, "abc", digits)
    choices = Choices(X, y)
    pairs = [(text,) for text in LIMITS] + list(zip(LIMITS, [*LIMITS][2:], strict=False))
    for limits, objective in product(pairs, OBJECTIVES):
        allowed = np.all([LIMITS[text](choices) for text in limits], axis=0)
        model = dl.Thresholds(None, list(limits), objective, by="group").fit(X, y)
        assert model.result_.status == ("optimal" if allowed.any() else "infeasible")
        if allowed.any():
            best = OBJECTIVES[objective](choices)[allowed].min()
            assert model.result_.objective == pytest.approx(best, abs=1e-10), (limits, objective)
            audited = dl.audit(list(limits), y, decisions=model.predict(X), sensitive_features=X)
            assert audited.estimates.tolist() == model.result_.values.tolist()


def test_many_groups_under_a_gap_or_a_shared_limit_are_solved_exactly():
    X, y = scored(10_000, 0, "abcdefghijkl")
    for limit in "demographic_parity('group') <= 0.02", "recall() >= 0.9":
        assert dl.Thresholds(None, limit, by="group").fit(X, y).result_.status == "optimal"


def test_whole_weights_are_repeated_rows():
    X, y = scored(300, 0)
    weights = np.arange(300) % 3
    rows, model = np.repeat(range(300), weights), dl.Thresholds(None, "recall() >= 0.9", by="group")
    assert (
        dict(model.fit(X, y, weights).thresholds_) == model.fit(X.iloc[rows], y[rows]).thresholds_
    )


def test_a_certified_recall_is_an_order_statistic_of_all_the_rows():
    X, y = scored(4000, 0)
    limit = "recall(by='group') >= 0.9"
    model = dl.Thresholds(None, limit, "positive_rate()", "group", confidence=0.95).fit(X, y)
    for group, cutoff in model.thresholds_.items():
        scores = X.score[(X.group == group) & (y == 1)]
        missed = (scores <= cutoff).sum()
        assert (
            binom.cdf(missed, len(scores), 0.1) <= 0.025 < binom.cdf(missed + 1, len(scores), 0.1)
        )
    assert model.certificate_.passed
    assert model.certificate_.bounds.tolist() == [0.9, 0.9]


def test_cut_offs_along_a_path_are_certified_and_right():
    limits, (X, y) = ["demographic_parity('group') <= 0.09", "recall() >= 0.8"], scored(200_000, 99)
    passed, wrong, recalls = 0, 0, []
    for seed in range(15):
        with warnings.catch_warnings(action="ignore", category=dl.NotCertifiedWarning):
            model = dl.Thresholds(None, limits, by="group", confidence=0.95).fit(
                *scored(8000, seed)
            )
        gap, recall = dl.audit(
            limits, y, decisions=model.predict(X), sensitive_features=X
        ).estimates
        passed += model.certificate_.passed
        wrong += model.certificate_.passed and (gap > 0.09 or recall < 0.8)
        recalls.append(recall)
    assert passed >= 14
    assert wrong <= 2
    assert np.median(recalls) < 0.85


@pytest.mark.parametrize("confidence", [None, 0.95])
def test_an_estimator_that_overfits_is_cut_on_rows_that_it_did_not_see(confidence):
    (X, y), (X_new, y_new) = customers(1500, 0), people(20_000, 1)
    tree = DecisionTreeClassifier(min_samples_leaf=60, random_state=0)
    model = dl.Thresholds(tree, "recall() >= 0.85", confidence=confidence)
    model.fit(X[["u", "v", "w"]], y, unit=X.customer)
    assert model.predict(X_new[["u", "v", "w"]])[y_new == 1].mean() > (0.85 if confidence else 0.8)


def test_a_frozen_estimator_need_not_have_seen_the_groups():
    X, y = people(2000, 0)
    frozen = FrozenEstimator(LogisticRegression().fit(X[["u", "v"]], y))
    model = dl.Thresholds(frozen, "demographic_parity('group') <= 0.01", by="group").fit(X, y)
    assert np.ptp(pd.Series(model.predict(X)).groupby(X.group, observed=True).mean()) <= 0.01
    assert (model.predict(X[["u", "v"]], X.group) == model.predict(X)).all()
    with pytest.raises(ValueError, match="'c' has no cut-off"):
        model.predict(X.assign(group="c"))


@pytest.mark.slow
def test_it_passes_the_checks_that_scikit_learns_own_passes():
    excused = _get_expected_failed_checks(TunedThresholdClassifierCV(LogisticRegression()))
    check_estimator(dl.Thresholds(LogisticRegression()), expected_failed_checks=excused)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": "brier() <= 0.1", "by": "group"}, "moves only rates"),
        ({}, r"other columns are \['score', 'group'\]"),
        ({"by": "grp"}, "neither X nor"),
        ({"by": "score"}, "continuous numbers"),
        ({"by": "group", "confidence": 0.95}, "nothing to certify"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        dl.Thresholds(**options).fit(*scored(100, 0))


@pytest.mark.parametrize("estimator", [LogisticRegression(), RidgeClassifier(), None])
def test_the_positive_class_may_be_the_first(estimator):
    X, y = scored(2000, 0)
    labels, X = np.where(y, "approve", "reject"), X[["score"]]
    limits = [dl.recall() >= 0.9, dl.recall(of="reject") >= 0.2]
    cut = dl.Thresholds(estimator and FrozenEstimator(estimator.fit(X, labels)), limits)
    decided = cut.set_params(pos_label="approve").fit(X, labels).predict(X)
    recalls = [np.mean(decided[labels == label] == label) for label in ("approve", "reject")]
    assert cut.result_.values == pytest.approx(recalls)
    assert np.array_equal(
        decided == "approve", dl.Thresholds(None, limits[:1]).fit(X, y).predict(X)
    )


def test_a_column_that_selects_rows_makes_no_groups():
    X, y = scored(2000, 0)
    group, X["r"] = X.pop("group"), np.arange(2000) % 2
    limits = [dl.demographic_parity() <= 0.05, dl.recall(where={"r": 1}) >= 0.1]
    cut = dl.Thresholds(None, limits, by="group").fit(X, y, sensitive_features=group)
    rates = pd.Series(cut.predict(X, sensitive_features=group)).groupby(group).mean()
    assert cut.result_.values[0] == pytest.approx(np.ptp(rates))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: GridSearchCV(model, {}, cv=2),
    ],
)
def test_a_frozen_model_of_ours_refuses_its_training_rows(wrap):
    X, y = people(4000, 0)
    X = X.drop(columns="group")
    frozen = FrozenEstimator(wrap(dl.ConstrainedClassifier()).fit(X[:2000], y[:2000]))
    cut = dl.Thresholds(frozen, [dl.recall() >= 0.7], confidence=0.95)
    with pytest.raises(ValueError, match="training rows"):
        cut.fit(X[:2000], y[:2000])
    assert cut.fit(X[2000:], y[2000:]).certificate_.passed
    assert "assumes" not in str(cut.certificate_)
    assert "assumes that none" in str(cut.fit(X[:200], y[:200]).certificate_)


@pytest.mark.filterwarnings("ignore::dualfit.NotCertifiedWarning")
def test_a_frozen_model_of_ours_brings_its_unit():
    model = dl.ConstrainedClassifier().fit(*customers(200, 0), unit="customer")
    cut, (X, y) = (
        dl.Thresholds(FrozenEstimator(model), ["recall() >= 0.7"], confidence=0.9),
        customers(200, 1),
    )
    assert 50 < cut.fit(X, y).certificate_.total_units < 150
    assert cut.predict_proba(X.assign(more=0)).shape == (len(y), 2)
    with pytest.raises(ValueError, match="unit="):
        cut.fit(X.drop(columns="customer"), y)
