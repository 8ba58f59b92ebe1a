"""One seed gives the same bits, on any number of threads and in any order of rows."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone

import dualfit as dl
from support.generated import MODELS, kind, people

PARITY = dl.demographic_parity("sex") <= 0.05
KL = dl.counterfactual_kl("sex", "M", "F") <= 1e-3
LOSS = dl.log_loss(label=1, by="sex") <= 0.6
FEW = dl.Stochastic(epochs=2)


def assert_same_on_any_threads(estimator, X, y):
    def outcome(threads):
        fitted = clone(estimator).set_params(n_jobs=threads, random_state=3).fit(X, y)
        result = fitted.result_
        predict = getattr(fitted, "predict_proba", fitted.predict)
        parts = [predict(X), result.objective, result.values, result.multipliers]
        return [np.asarray(part).tobytes() for part in [*parts, result.history["objective"]]]

    alone = outcome(1)
    for threads in (2, 3, 16):
        assert outcome(threads) == alone, f"{threads} threads"


@pytest.mark.parametrize(
    ("model", "constraint", "solver", "classes"),
    [
        (dl.Linear(), LOSS, "auto", 2),
        (dl.Linear(), PARITY, "auto", 2),
        (dl.Linear(), dl.log_loss(label=1) <= 0.8, "auto", 3),
        (dl.Linear(), dl.cvar(dl.absolute_error(), 0.1) <= 4.15, "auto", 0),
        (dl.Linear(), PARITY, FEW, 2),
        (dl.Kernel(rank=40), LOSS, "auto", 2),
        (dl.Kernel(rank=40), KL, FEW, 2),
        (dl.MLP((100,), "sigmoid"), KL, FEW, 2),
        (dl.MLP((40, 40)), dl.log_loss(label=1) <= 0.8, FEW, 3),
        (dl.MLP((70, 100, 33), "tanh"), KL, FEW, 2),
        (dl.MLP((70, 100, 33), "tanh"), PARITY, FEW, 2),
        (dl.MLP((100, 70)), LOSS, FEW, 2),
        (dl.Additive(), PARITY, "auto", 2),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::dualfit.UnmetConstraintsWarning")
def test_threads(model, constraint, solver, classes):
    estimator = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    # Fewer rows would not be worth 16 threads, and would run on fewer.
    X, y = people(60_000 if isinstance(model, dl.Linear) else 12_000, classes=classes)
    assert_same_on_any_threads(estimator(model, None, constraint, solver=solver), X, y)


def test_threads_without_a_hessian():
    X = scipy.sparse.random_array((20_000, 5000), density=0.004, format="csr", rng=0)
    y = X @ np.random.default_rng(0).normal(size=5000) > 0.5
    limit = dl.log_loss(label=True) <= 0.3
    assert_same_on_any_threads(dl.ConstrainedClassifier(dl.Linear(0.1), None, limit), X, y)


@pytest.mark.parametrize("model", MODELS[1:], ids=kind)
def test_the_seed_matters(model):
    X, y = people(300)
    a, b = (dl.ConstrainedClassifier(model, random_state=seed).fit(X, y) for seed in (0, 1))
    assert not np.array_equal(a.predict_proba(X), b.predict_proba(X))


@pytest.mark.parametrize("model", MODELS, ids=kind)
def test_predictions_do_not_depend_on_their_neighbours(model):
    X, y = people(700)
    fitted = dl.ConstrainedClassifier(model, None, PARITY, random_state=0).fit(X, y)
    whole, order = fitted.predict_proba(X), np.random.default_rng(0).permutation(len(y))
    np.testing.assert_array_equal(fitted.predict_proba(X), whole)
    np.testing.assert_array_equal(fitted.predict_proba(X.iloc[order]), whole[order])
    singly = [fitted.predict_proba(X.iloc[[row]])[0] for row in order[:40]]
    np.testing.assert_array_equal(singly, whole[order[:40]])
