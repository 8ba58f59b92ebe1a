"""Networks, on one core. An epoch's time is a whole fit's over its epochs, conversion included."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit

import peers
import workloads
from support import datasets
from timing import race, seconds

pytestmark = [
    pytest.mark.usefixtures("one_core"),
    pytest.mark.filterwarnings("ignore::dualfit.UnmetConstraintsWarning"),
]


@pytest.fixture(scope="module")
def encoded(adult):
    X, X_test = datasets.adult_matrices(adult)
    y = (adult.y == ">50K").to_numpy(float)
    return X.to_numpy(), y, X_test.to_numpy(), X.columns.get_loc("sex")


def jax_a(encoded, units, limit, dual_step):
    X, y, _, sex = encoded
    weights = peers.network_weights([X.shape[1], units])
    terms = peers.counterfactual_terms(sex)
    return peers.jax_trainer([X, y], weights, terms, np.float32([limit]), dual_step)


@pytest.mark.parametrize("units", [256, 96])
def test_epoch_of_problem_a(benchmark, card, adult, encoded, units):
    count = 30
    X, y, _, sex = encoded
    jax = jax_a(encoded, units, 1e-3, 1.0)
    ours, theirs = race(
        benchmark,
        lambda: workloads.fit_a(adult, units=units, solver=workloads.epochs(count)),
        {"jax": lambda: jax(5), "cooper": peers.cooper_epoch(X, y, sex, units, 1e-3)},
        rounds=7,
    )
    work, main = f"An epoch of problem A, {units} units", units == 256
    card.faster(work, ours / count, "jitted JAX", theirs["jax"] / 5, at_least=4 if main else None)
    card.faster(work, ours / count, "Cooper", theirs["cooper"])
    card.check()


def test_problem_a_to_a_feasible_model(benchmark, card, adult, encoded):
    X, _, X_test, sex = encoded

    def good(weights):
        (w, b), (v, c) = [[np.asarray(part) for part in layer] for layer in weights]
        without = X.astype("f4") @ w + b - X[:, sex, None].astype("f4") * w[sex]
        one, zero = (expit(without + w[sex]) @ v + c)[:, 0], (expit(without) @ v + c)[:, 0]
        kl = expit(one) * (one - zero) - np.logaddexp(0, one) + np.logaddexp(0, zero)
        right = ((expit(X_test @ w + b) @ v + c)[:, 0] > 0) == (adult.y_test == ">50K")
        return kl.mean() <= 1e-3 and right.mean() >= 0.853

    # With hindsight: the fewest epochs at which any of these steps happens to succeed.
    trainers = [jax_a(encoded, 256, 1e-3, dual_step) for dual_step in (1.0, 10.0)]
    jax, fewest, rate = next(
        (jax, count, rate)
        for count in (2, 3, 4, 6, 8, 12, 20, 30)
        for jax in trainers
        for rate in (0.03, 0.01)
        if good(jax(count, rate))
    )
    fitted = workloads.fit_a(adult)
    assert fitted.result_.status == "feasible"
    assert fitted.score(adult.X_test, adult.y_test) >= 0.853
    ours, theirs = race(
        benchmark,
        lambda: workloads.fit_a(adult),
        {"usual": lambda: trainers[0](30), "hindsight": lambda: jax(fewest, rate)},
        rounds=3,
    )
    work = f"Problem A with defaults ({len(fitted.result_.history['objective'])} epochs)"
    card.faster(work, ours, "JAX, tuned steps, 30 epochs", theirs["usual"], at_least=5)
    card.faster(
        work,
        ours,
        f"JAX with hindsight ({fewest} epochs, picked on the test rows)",
        theirs["hindsight"],
    )
    card.check()


@pytest.mark.parametrize(
    ("rows", "columns", "hidden", "activation"),
    [
        (200_000, 128, (256, 256), "relu"),
        (100_000, 50, (100, 100, 100), "relu"),
        (100_000, 128, (256, 256), "tanh"),
    ],
)
def test_epoch_on_dense_rows(benchmark, card, rows, columns, hidden, activation):
    problem, count = workloads.dense(rows, columns, dtype=np.float32), 3
    shares = 8 * np.eye(8)[np.arange(rows) % 8]
    weights = peers.network_weights([columns, *hidden])
    limits = np.full(8, 0.47, "f4")
    jax = peers.jax_trainer(
        [problem.X, problem.y, shares],
        weights,
        partial(peers.group_terms, activation),
        limits,
        0.01,
    )
    square = np.ones((2048, 2048), "f4")
    ours, theirs = race(
        benchmark,
        lambda: workloads.fit_groups(problem, hidden, 8, workloads.epochs(count), 1, activation),
        {"jax": lambda: jax(1), "numpy": lambda: square @ square},
        rounds=3,
        patience=10,
    )
    work = f"An epoch on {rows:,} × {columns}, {activation} {hidden}, 8 limits"
    main = rows == 200_000
    target = 1.2 if activation == "tanh" else 1.5 if main else None
    card.faster(work, ours / count, "jitted JAX", theirs["jax"], target)
    # Forward and two backward products for each layer; the first needs no gradient in its input.
    sizes = [w.size for w, _ in weights]
    speed, peak = (
        2 * rows * (3 * sum(sizes) - sizes[0]) * count / ours,
        2 * 2048**3 / theirs["numpy"],
    )
    rates = [f"{value / 1e9:.0f} GFLOP/s" for value in (speed, peak)]
    card.add(
        work, rates[0], "numpy's float32 product", rates[1], speed / peak, 0.65 if main else None
    )
    card.check()


def test_many_constraints_cost_little(benchmark, card):
    problem = workloads.dense(100_000, 50, dtype=np.float32)

    def fit(groups):
        return lambda: workloads.fit_groups(problem, (64,), groups, workloads.epochs(10))

    seconds(fit(0))
    ours, theirs = race(benchmark, fit(200), {"none": fit(0)}, rounds=7)
    card.no_slower("An epoch with 200 group limits", ours / 10, "none", theirs["none"] / 10, 1.15)
    card.check()
