"""Generated tables, and plain reference arithmetic, for the estimators' tests."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd

import dualfit as dl
from support.paths import TESTS

MODELS = [dl.Linear(), dl.Kernel(rank=64), dl.MLP(hidden=(32,))]


def kind(model):
    return type(model).__name__


def people(rows=1500, seed=0, classes=2):
    """Men score higher, and women's targets are noisier. `classes=0` gives a number to predict."""
    rng = np.random.default_rng(seed)
    male = rng.random(rows) < 0.6
    X = pd.DataFrame(
        {
            "skill": rng.normal(size=rows) + 0.7 * male,
            "age": rng.integers(18, 70, rows),
            "noise": rng.normal(size=rows),
            "job": rng.choice(["clerk", "nurse", "smith"], rows, p=[0.5, 0.3, 0.2]),
            "sex": np.where(male, "M", "F"),
        }
    )
    signal = 1.5 * X.skill + (X.age - 44) / 20 + 0.8 * male + 0.7 * (X.job == "smith") - 1.7
    score = (signal + ~male * X.noise).to_numpy() + rng.logistic(size=rows) * np.where(male, 0.7, 1)
    if classes == 0:
        return X, score
    cuts = [0] if classes == 2 else np.quantile(score, np.arange(1, classes) / classes)
    return X, np.digitize(score, cuts)


def numbers(X):
    """`people` as an array, in the order of `encoded_names_`. Column 6 is 1 for men."""
    return pd.get_dummies(X, dtype=float).drop(columns="sex_F").to_numpy(float)


def by_group(values, *groups):
    keys = [np.asarray(group) for group in groups]
    return pd.Series(np.asarray(values, dtype=float)).groupby(keys).mean().to_numpy()


def gap(values, *groups):
    return np.ptp(by_group(values, *groups))


def row_losses(fitted, X, y):
    """Each row's log-loss or squared error, from the public predictions."""
    if not hasattr(fitted, "classes_"):
        return (fitted.predict(X) - np.asarray(y)) ** 2
    return -np.log(fitted.predict_proba(X)[np.arange(len(y)), np.searchsorted(fitted.classes_, y)])


def swapped(method, X, column, *values):
    return [method(X.assign(**{column: value})) for value in values]


def counterfactual_kl(fitted, X, column, a, b):
    p, q = swapped(fitted.predict_proba, X, column, a, b)
    return np.mean(np.sum(p * np.log(p / q), axis=1))


def flip_rate(fitted, X, column, a, b):
    return np.mean(np.not_equal(*swapped(fitted.predict, X, column, a, b)))


def run_python(*arguments, cwd=None, **environment):
    """The output of a fresh interpreter, which can import the modules of this folder."""
    paths = [str(TESTS), *filter(None, [os.environ.get("PYTHONPATH")])]
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), "MPLBACKEND": "Agg"} | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
