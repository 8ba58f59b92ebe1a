"""Calibration, cut-offs and limits on new rows, on public data."""

import os
import warnings

import numpy as np
import pandas as pd
import pytest

import dualfit as dl
from support import datasets

pytestmark = pytest.mark.filterwarnings("ignore")
MODELS = [dl.Linear(), dl.Additive(), dl.Kernel(), dl.MLP()]
SAMPLES = int(os.environ.get("DUALFIT_SAMPLES", 200))


def calibration_error(p, y):
    return np.abs(np.bincount(np.minimum(10 * p, 9).astype(int), p - y)).sum() / len(p)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(
    "limit",
    [
        "recall() >= 0.95",
        "recall(by='sex') >= 0.95",
        "false_positive_rate() <= 0.01",
        "demographic_parity('sex') <= 0.02",
    ],
)
def test_calibrated_at_no_cost_in_accuracy(adult, model, limit):
    ours, bent = (
        dl.ConstrainedClassifier(
            model, None, limit, threshold=threshold, generalize=False, random_state=0
        ).fit(adult.X, adult.y)
        for threshold in ("auto", 0.5)
    )
    error = calibration_error(ours.predict_proba(adult.X_test)[:, 1], adult.y_test == ">50K")
    accuracy, before = (fitted.score(adult.X_test, adult.y_test) for fitted in (ours, bent))
    print(f"{model} {limit}: error {error:.4f}, accuracy {accuracy:.4f}, at 0.5 {before:.4f}")
    assert error <= 0.025
    assert accuracy >= before - 0.002


def lender(model, ratio, **options):
    approved = dl.positive_rate()
    limits = [dl.ratio(approved, "race") >= ratio, approved >= 0.69, approved <= 0.71]
    return dl.ConstrainedClassifier(
        model, None, limits, ignore="race", missing="impute", pos_label=0, random_state=0, **options
    )


@pytest.fixture(scope="module")
def loans():
    X, y, X_test, y_test = datasets.accuracy_table("hmda")
    return datasets.Split(X.drop(columns="sex"), y, X_test.drop(columns="sex"), y_test)


@pytest.mark.parametrize("model", [dl.Additive(), dl.MLP()], ids=repr)
def test_a_lender(loans, model):
    fitted = lender(model, 0.8).fit(loans.X, loans.y)
    bad = loans.y_test[fitted.predict(loans.X_test) == 0].mean()
    ratio = fitted.evaluate(loans.X_test, loans.y_test).values[0]
    risk = fitted.predict_proba(loans.X_test)[:, 1].mean() - loans.y_test.mean()
    print(f"{model}: bad {bad:.4f}, ratio {ratio:.4f}, mean risk off by {risk:.4f}")
    assert bad <= 0.054
    assert ratio >= 0.77
    assert abs(risk) <= 0.01


@pytest.mark.parametrize("model", [dl.Linear(), dl.Additive(), dl.MLP()], ids=repr)
def test_the_lenders_curve_is_smooth(loans, model):
    ratios = np.linspace(0.5, 0.8, 7)
    curve = dl.tradeoff(lender(model, 0.8, generalize=False), loans.X, loans.y, ratios).objectives
    alone = [
        lender(model, r, generalize=False).fit(loans.X, loans.y).result_.objective for r in ratios
    ]
    print(model, curve.round(4), np.round(alone, 4))
    assert (np.diff(curve) >= 0).all()
    assert alone == pytest.approx(curve, rel=0.01)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("rows", [3000, 10_000])
def test_a_floor_holds_in_the_population(adult, model, rows):
    X = pd.concat([adult.X, adult.X_test], ignore_index=True)
    y = pd.concat([adult.y, adult.y_test], ignore_index=True)
    positives = X[y == ">50K"]
    true, expected = [], []
    for seed in range(SAMPLES):
        drawn = np.random.default_rng(seed).integers(len(X), size=rows)
        fitted = dl.ConstrainedClassifier(model, None, "recall(by='sex') >= 0.8", random_state=seed)
        with warnings.catch_warnings(action="ignore"):
            fitted.fit(X.iloc[drawn], y.iloc[drawn])
        found = pd.Series(fitted.predict(positives) == ">50K", positives.index)
        true.append(found.groupby(positives.sex).mean())
        expected.append(fitted.result_.expected)
    error = np.std(true, 0) / SAMPLES**0.5
    true, expected = np.mean(true, 0), np.mean(expected, 0)
    print(f"{model} {rows}: true {true.round(4)} ± {error.round(4)}, expected {expected.round(4)}")
    assert (true >= 0.79).all()
    assert (true <= 0.82).all()
    assert expected == pytest.approx(true, abs=0.01)
