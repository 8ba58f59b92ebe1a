"""Audits, cut-offs and monitors, beside Fairlearn and on streams whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from fairlearn.postprocessing import ThresholdOptimizer
from lightgbm import LGBMClassifier
from sklearn.frozen import FrozenEstimator

import dualfit as dl
from support.datasets import accuracy_table, folder
from timing import race


def trees(X, y):
    return LGBMClassifier(n_jobs=1, verbose=-1, random_state=0).fit(X, y)


def coded(X):
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))


@pytest.mark.usefixtures("one_core")
def test_speed(benchmark, card):
    rng = np.random.default_rng(0)
    y, decided, group = (rng.integers(levels, size=1_000_000) for levels in (2, 2, 20))
    metrics = {"recall": true_positive_rate, "false_positive_rate": false_positive_rate}
    metrics["positive_rate"] = selection_rate
    limits = [f"{name}(by='g') <= 0.9" for name in metrics]

    def audit():
        return dl.audit(limits, y, decisions=decided, sensitive_features={"g": group}).estimates

    def peer():
        frame = MetricFrame(metrics=metrics, y_true=y, y_pred=decided, sensitive_features=group)
        np.testing.assert_allclose(frame.by_group.to_numpy().T.ravel(), expected)

    expected = audit()
    ours, theirs = race(benchmark, audit, {"": peer}, rounds=1)
    card.faster("audit of 1,000,000 rows in 20 groups", ours, "MetricFrame", theirs[""], 20)
    card.check()


@pytest.mark.parametrize("kind", ["demographic_parity", "equal_opportunity"])
def test_cut_offs_on_adult_at_the_gap_that_fairlearn_reaches(kind):
    split = accuracy_table("adult")
    both, y = coded(pd.concat([split.X, split.X_test])), split.y
    X, X_test, half = both[: len(y)], both[len(y) :], len(y) // 2
    model, X, y = trees(X[:half], y[:half]), X[half:], y[half:]
    name = {"equal_opportunity": "true_positive_rate_parity"}.get(kind, kind)
    peer = ThresholdOptimizer(estimator=model, constraints=name, prefit=True)
    peer.fit(X, y, sensitive_features=X.sex)
    chances = peer._pmf_predict(X_test, sensitive_features=X_test.sex)[:, 1]
    theirs = np.where(split.y_test, chances, 1 - chances).mean()
    # Its gap is 0 on average over its coin tosses. One toss gives a gap that cut-offs can match.
    tossed = peer.predict(X, sensitive_features=X.sex, random_state=0)
    gap = dl.audit(f"{kind}('sex') <= 1", y, decisions=tossed, sensitive_features=X.sex).estimates[
        0
    ]
    cut = dl.Thresholds(FrozenEstimator(model), f"{kind}('sex') <= {gap}", by="sex").fit(X, y)
    ours = cut.score(X_test, split.y_test)
    print(f"\n{kind} of {gap:.5f}: accuracy {ours:.2%}, ThresholdOptimizer {theirs:.2%}")
    assert ours >= theirs - 0.001


def test_certified_recall_on_diabetes():
    X = pd.read_csv(folder() / "diabetes.csv.gz").drop(columns="patient")
    X = X.sample(frac=1, random_state=0, ignore_index=True)
    X["race"] = X.race.where(X.race.isin(["Caucasian", "AfricanAmerican"]), "other")
    y, X = X.pop("readmit30"), coded(X)
    own, tune, new = slice(30_000), slice(30_000, 70_000), slice(70_000, None)
    limit = dl.recall(by="race") >= 0.7
    cut = dl.Thresholds(FrozenEstimator(trees(X[own], y[own])), limit, by="race", confidence=0.95)
    flagged = cut.fit(X[tune], y[tune]).predict(X[new]).mean()
    print(f"\nflagged {flagged:.1%} of new rows\n{cut.certificate_}")
    assert cut.certificate_.passed
    assert flagged < 0.57


@pytest.mark.parametrize(("recall", "least", "most"), [(0.8, 0, 0.05), (0.76, 0.95, 1)])
def test_alarms_in_200_batches_of_25_positives(recall, least, most):
    rng, y, alarms = np.random.default_rng(0), np.ones(25, bool), []
    for _ in range(1000):
        monitor = dl.Monitor("recall() >= 0.8")
        batches = rng.random((200, 25)) < recall
        alarms.append(any(monitor.update(y, decisions=each).violated for each in batches))
    print(f"\nwith a recall of {recall}, {np.mean(alarms):.1%} of runs raise an alarm")
    assert least <= np.mean(alarms) <= most
