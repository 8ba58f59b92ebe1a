"""Decisions for a million rows, on one core, beside scikit-learn's model of the same shape."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neural_network import MLPClassifier

import dualfit as dl
import workloads
from timing import race

pytestmark = pytest.mark.usefixtures("one_core")


def kernel_peer(X, y):
    """Nystroem and a linear model, folded into one product and run in pieces that fit the cache."""
    features = Nystroem(gamma=0.01, n_components=1000, random_state=0).fit(X)
    linear = LogisticRegression().fit(features.transform(X), y)
    weights = features.normalization_.T @ linear.coef_[0]
    return lambda rows: [
        rbf_kernel(piece, features.components_, 0.01) @ weights + linear.intercept_ > 0
        for piece in np.array_split(rows, 1000)
    ]


KINDS = {
    "linear": (dl.Linear(), lambda X, y: LogisticRegression().fit(X, y).predict),
    "linear, from a frame": (dl.Linear(), lambda X, y: LogisticRegression().fit(X, y).predict),
    "kernel of rank 1,000": (dl.Kernel(gamma=0.01, inputs="standard"), kernel_peer),
    "network of 64 units": (
        dl.MLP(inputs="standard"),
        lambda X, y: MLPClassifier((64,), max_iter=5).fit(X, y).predict,
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_predict(benchmark, card, kind):
    X, y, *_ = workloads.dense(1_000_000, 50)
    if "frame" in kind:
        X = pd.DataFrame(np.asfortranarray(X))
    model, make_peer = KINDS[kind]
    fitted = dl.ConstrainedClassifier(model, n_jobs=1, random_state=0).fit(X[:3000], y[:3000])
    with warnings.catch_warnings(action="ignore"):
        peer = make_peer(X[:3000], y[:3000])
    rounds = 1 if isinstance(model, dl.Kernel) else 7
    ours, theirs = race(benchmark, lambda: fitted.predict(X), {"peer": lambda: peer(X)}, rounds)
    card.faster(f"predict on 1,000,000 × 50, {kind}", ours, "scikit-learn", theirs["peer"], 1.5)
    card.check()
