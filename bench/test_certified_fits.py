"""What `confidence=` costs, with all of Adult as the population."""

import time
import warnings

import numpy as np
import pandas as pd
import pytest

import dualfit as dl
from support.datasets import adult

RECALL, PARITY = "recall(by='sex') >= 0.8", "demographic_parity('sex') <= 0.05"


@pytest.fixture(scope="module")
def population():
    split = adult()
    X, y = pd.concat([split.X, split.X_test]), pd.concat([split.y, split.y_test])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    return X.reset_index(drop=True), (y == y.max()).to_numpy()


def trial(population, limit, rows, runs, model=None, visits=1):
    """Shares certified and falsely so, the mean accuracy, and the time over a plain fit's."""
    (X, y), rng, found, seconds = population, np.random.default_rng(0), [], np.zeros(2)
    for run in range(runs):
        drawn = rng.integers(len(y), size=rows)
        units = np.repeat(np.arange(rows), rng.integers(1, visits + 1, rows))
        sample = X.iloc[drawn[units]], y[drawn[units]]
        for place, confidence in enumerate([None, 0.95] if run < 5 else [0.95]):
            fit = dl.ConstrainedClassifier(model, None, limit, confidence=confidence, n_jobs=1)
            fit.set_params(random_state=run, unseen="average")
            start = time.process_time()
            with warnings.catch_warnings(action="ignore"):
                fit.fit(*sample, unit=units if visits > 1 else None)
                seconds[place] += (time.process_time() - start) * (run < 5)
        with warnings.catch_warnings(action="ignore"):
            passed = fit.certificate_.passed
            found.append((passed, passed and not fit.evaluate(X, y).met.all(), fit.score(X, y)))
    certified, false, accuracy = np.mean(found, axis=0)
    print(
        f"\n| {limit} | {model or 'Linear'} | {rows:,} | {certified:.1%} | {false:.1%} "
        f"| {accuracy:.2%} | {seconds[1] / seconds[0]:.1f} |"
    )
    return certified, false, accuracy, seconds[1] / seconds[0]


@pytest.mark.parametrize(
    ("limit", "rows", "target"),
    [
        (RECALL, 10_000, 0.797),
        (RECALL, 40_000, 0.813),
        (PARITY, 10_000, 0.833),
        (PARITY, 40_000, 0.837),
    ],
)
def test_linear(population, limit, rows, target):
    certified, false, accuracy, slowdown = trial(population, limit, rows, 100)
    assert certified >= 0.98
    assert false <= 0.05
    assert accuracy >= target
    assert slowdown <= 3


@pytest.mark.parametrize(
    ("limit", "model", "visits"),
    [
        (RECALL, dl.Additive(pairs=0), 1),
        (RECALL, dl.Kernel(rank=100), 1),
        (RECALL, dl.MLP((32,)), 1),
        ("positive_rate(by=['sex', 'race']) >= 0.1", None, 1),
        (RECALL, None, 4),
    ],
)
def test_other_models_many_groups_and_units(population, limit, model, visits):
    _, false, _, slowdown = trial(population, limit, 10_000, 40, model, visits)
    assert false <= 0.05
    assert slowdown <= 3
