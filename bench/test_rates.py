"""Limits on rates beside Fairlearn, on one core, at the gap that Fairlearn reaches."""

import warnings

import numpy as np
import pandas as pd
import pytest
from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

import dualfit as dl
from support import datasets
from timing import race

pytestmark = pytest.mark.usefixtures("one_core")

MOMENTS = {"demographic_parity": DemographicParity, "equalized_odds": EqualizedOdds}


def fit_fairlearn(name, X, y, groups):
    learner = LogisticRegression(solver="newton-cholesky")
    with warnings.catch_warnings(action="ignore"):
        peer = ExponentiatedGradient(learner, MOMENTS[name](difference_bound=0.01))
        return peer.fit(X, y, sensitive_features=groups)


def chance_of_yes(peer, X):
    """Its classifier answers at random, so it is scored by its expectation."""
    return sum(w * peer.predictors_[i].predict(X) for i, w in peer.weights_.items() if w > 0)


def reached_gap(name, chances, y, groups):
    sets = [y == 0, y == 1] if name == "equalized_odds" else [y >= 0]
    return max(np.ptp(pd.Series(chances[rows]).groupby(groups[rows]).mean()) for rows in sets)


def expected_accuracy(peer, X, y):
    return 1 - np.abs(chance_of_yes(peer, X) - y).mean()


def accuracies(card, work, ours, theirs, allowance):
    card.add(
        work,
        f"{ours:.2%}",
        "Fairlearn, same gap",
        f"{theirs:.2%}",
        ours / theirs,
        1 - allowance / theirs,
    )


@pytest.mark.parametrize(
    ("name", "by"),
    [("demographic_parity", "sex"), ("equalized_odds", "sex"), ("demographic_parity", "sex race")],
)
def test_adult(benchmark, card, adult, name, by):
    X, X_test = (frame.to_numpy() for frame in datasets.adult_matrices(adult))
    y, y_test = (labels.eq(">50K").to_numpy(int) for labels in (adult.y, adult.y_test))
    groups = adult.X.groupby(by.split()).ngroup().to_numpy()
    found = {}

    def peer():
        found["peer"] = fit_fairlearn(name, X, y, groups)

    def fit():
        found["ours"] = dl.ConstrainedClassifier(constraints=[limit], n_jobs=1).fit(adult.X, y)

    peer()
    limit = getattr(dl, name)(by.split()) <= reached_gap(
        name, chance_of_yes(found["peer"], X), y, groups
    )
    ours, theirs = race(benchmark, fit, {"peer": peer}, patience=1)
    assert reached_gap(name, found["ours"].predict(adult.X), y, groups) <= limit.limit
    work = f"Adult, {limit.measure!r} ≤ {limit.limit:.4f}"
    card.faster(work, ours, "Fairlearn's ExponentiatedGradient", theirs["peer"], at_least=60)
    accuracy = found["ours"].score(adult.X_test, y_test)
    accuracies(
        card, "Its test accuracy", accuracy, expected_accuracy(found["peer"], X_test, y_test), 0.003
    )
    card.check()


@pytest.mark.parametrize("name", MOMENTS)
@pytest.mark.parametrize(
    ("title", "load"), [("COMPAS", datasets.compas), ("German credit", datasets.german)]
)
def test_accuracy_on_small_tables(card, title, load, name):
    frame, labels = load()
    y, groups = pd.factorize(labels, sort=True)[0], frame.sex.to_numpy()
    scores = []
    for split in range(10):
        train, test = train_test_split(np.arange(len(y)), test_size=0.3, random_state=split)
        numbers = frame.select_dtypes("number")
        scaled = (numbers - numbers.iloc[train].mean()) / numbers.iloc[train].std(ddof=0)
        X = pd.get_dummies(frame.assign(**scaled)).to_numpy(float)
        peer = fit_fairlearn(name, X[train], y[train], groups[train])
        gap = reached_gap(name, chance_of_yes(peer, X[train]), y[train], groups[train])
        ours = dl.ConstrainedClassifier(constraints=[getattr(dl, name)("sex") <= gap])
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            ours.fit(frame.iloc[train], y[train])
            scores.append(
                [ours.score(frame.iloc[test], y[test]), expected_accuracy(peer, X[test], y[test])]
            )
        assert ours.result_.status == "feasible"
    accuracies(card, f"{title}, {name}: test accuracy over ten splits", *np.mean(scores, axis=0), 0)
    card.check()
