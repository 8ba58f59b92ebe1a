"""The Lagrangian against numpy, and its gradient against finite differences."""

from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse
import scipy.special

import dualfit as dl
from dualfit import _core
from support.generated import by_group, numbers, people, row_losses, run_python

MODELS = [
    dl.Linear(0.1),
    dl.Linear(0.1, fit_intercept=False),
    dl.Kernel("rbf", rank=37, l2=0.1),
    dl.Kernel("laplacian", rank=37, l2=0.1),
    dl.Kernel("polynomial", rank=20, degree=2, l2=0.1),
    dl.MLP((5,), "tanh", 0.1),
    dl.Additive(1),
    dl.MLP((70,), "sigmoid", 0.1, inputs="standard"),
    dl.MLP((5,), "relu", 0.1, fit_intercept=False, inputs="standard"),
    dl.MLP((33, 9), "tanh", 0.1, inputs="standard"),
    dl.MLP((7, 40, 6), "relu", 0.1, inputs="standard"),
    dl.MLP((6, 5, 34, 3), "sigmoid", 0.1, inputs="standard"),
]


def wave(**rows):
    return dl.custom_loss(
        lambda s, y: np.sin(s.T + y).T.reshape(len(y), -1).sum(axis=1),
        lambda s, y: np.cos(s.T + y).T,
        **rows,
    )


def losses(classes, sex, job, skill):
    """`sex` and `job` are a column with two of its values."""
    rows = {"where": {sex[0]: sex[1]}}
    if classes == 0:
        plain = [dl.squared_error, dl.absolute_error, dl.huber, dl.mean_prediction, wave]
        return [*(loss(**rows) for loss in plain), dl.pinball(0.8, by=job[0])]
    return [
        dl.log_loss(by=job[0], label=1),
        dl.brier(**rows),
        dl.mean_prediction(of=0, **rows),
        wave(**rows),
        dl.counterfactual_kl(*sex),
        dl.counterfactual_kl(*job, label=0),
        dl.counterfactual_kl(skill, -1, 0.5),
        *([dl.hinge(**rows)] if classes == 2 else []),
    ]


@pytest.mark.parametrize("form", ["frame", "dense", "sparse"])
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_gradient(model, classes, form):
    X, y = people(141, classes=classes)
    measures = losses(classes, ("sex", "F", "M"), ("job", "nurse", "smith"), "skill")
    if form != "frame":
        X = numbers(X) if form == "dense" else scipy.sparse.csr_array(numbers(X))
        measures = losses(classes, (6, 0, 1), (5, 1, 0), 0)
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, len(y))
    problem = dl.Problem(model, None, [m <= 0.3 for m in measures], X, y, weights, random_state=0)
    theta = problem.initial_theta()
    theta += 0.3 * rng.normal(size=len(theta))
    # One multiplier at a time, so that a large loss cannot hide a small one's error.
    for lam in 10 * np.eye(len(problem.names)):
        direction = rng.normal(size=len(theta)) / np.sqrt(len(theta))
        above, below = (problem.lagrangian(theta + h * direction, lam)[0] for h in (1e-6, -1e-6))
        slope = problem.lagrangian(theta, lam)[1] @ direction
        assert slope == pytest.approx((above - below) / 2e-6, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize(
    ("hidden", "activation"),
    [((), None), ((40,), "sigmoid"), ((9, 35), "tanh"), ((4,) * 4, "relu")],
)
def test_value_is_that_of_a_numpy_network(hidden, activation):
    rng = np.random.default_rng(1)
    X, y, lam = rng.normal(size=(600, 5)), rng.integers(3, size=600), 0.7
    sizes = [5, *hidden, 3]
    layers = [0.5 * rng.normal(size=(units, inputs + 1)) for inputs, units in pairwise(sizes)]
    function = {"sigmoid": scipy.special.expit, "tanh": np.tanh, "relu": lambda z: z.clip(0)}
    signal = (X - X.mean(axis=0)) / X.std(axis=0)
    for layer in layers:
        scores = signal @ layer[:, :-1].T + layer[:, -1]
        signal = function[activation](scores) if hidden else None
    loss = -scipy.special.log_softmax(scores, axis=1)[np.arange(600), y]
    penalty = 0.01 / 2 * sum(np.sum(layer[:, :-1] ** 2) for layer in layers)

    model = dl.MLP(hidden, activation, 0.01, inputs="standard") if hidden else dl.Linear(0.01)
    problem = dl.Problem(model, None, [dl.log_loss(label=2) <= 0.4], X, y)
    value, _ = problem.lagrangian(np.concatenate([layer.ravel() for layer in layers]), [lam])
    assert value == pytest.approx(loss.mean() + penalty + lam * (loss[y == 2].mean() - 0.4), 1e-12)


def test_a_network_trains_to_its_limit():
    """Training runs the float32 kernels, which the Lagrangian does not."""
    X, y = people()
    limit = dl.log_loss(label=1, by="sex") <= 0.45
    fitted = dl.ConstrainedClassifier(dl.MLP((40, 9)), None, limit, random_state=0).fit(X, y)
    loss = row_losses(fitted, X, y)
    assert 0.4 < by_group(loss[y == 1], X.sex[y == 1]).max() <= 0.45 * (1 + 1e-6)
    assert loss.mean() < 0.45


@pytest.mark.parametrize("name", sorted(set(_core.instruction_sets()) - {_core.instruction_set()}))
def test_other_instruction_set(name):
    chosen = "from dualfit import _core; print(_core.instruction_set())"
    assert run_python("-c", chosen, DUALFIT_ISA=name).strip() == name
    options = ["-q", "-p", "no:cacheprovider", "-k", "not instruction_set"]
    run_python("-m", "pytest", __file__, *options, DUALFIT_ISA=name)


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(AssertionError, match="DUALFIT_ISA is 'mmx'.*baseline"):
        run_python("-c", "from dualfit import _core; _core.instruction_set()", DUALFIT_ISA="mmx")
