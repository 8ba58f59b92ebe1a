"""Bets on batches of rows, against the same game played on each row's own value."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import hypergeom

import dualfit as dl

DELTA, BATCHES = 0.05, 64
TARGET = dl.custom_loss(lambda s, y: y + 0 * s, lambda s, _: 0 * s, range=(0, 1), name="target")
VALUES = {
    "uniform": lambda rng, n: rng.random(n),
    "rare": lambda rng, n: (rng.random(n) < 0.02) * 1.0,
    "small": lambda rng, n: rng.beta(0.5, 50, n),
}
WEIGHTS = {
    "equal": lambda rng, n: np.ones(n),
    "skewed": lambda rng, n: np.minimum(rng.lognormal(-3, 1, n), 1),
}


def mix(seed, counters):
    """SplitMix64."""
    z = seed + (np.array(counters, np.uint64, ndmin=1) + 1) * 0x9E3779B97F4A7C15
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return z ^ z >> 31


def exact_bound(x, v, batch):
    """The game of docs/formulas.md, with a logarithm for every row."""
    bets, squares = np.empty(len(x)), 0.25
    for turn in range(BATCHES):
        now, seen = batch == turn, batch <= turn
        bets[now] = np.sqrt(2 * -np.log(DELTA) * ((batch < turn).sum() + 1) / (len(x) * squares))
        centre = (0.5 + v[seen] @ x[seen]) / (1 + v[seen].sum())
        squares += np.sum((v[now] * (x[now] - centre)) ** 2)

    def excess(u):
        gains = np.log1p(np.minimum(bets, 0.75 / (1 - u)) * v * (u - x))
        return np.bincount(batch, gains).cumsum().max() + np.log(DELTA)

    top = 1 - 1e-12
    mean = min(np.average(x, weights=v), top)
    return mean if excess(mean) > 0 else 1 if excess(top) < 0 else brentq(excess, mean, top)


@pytest.fixture(scope="module")
def model():
    return dl.ConstrainedRegressor().fit([[-1.0], [-2.0]], [0.0, 1.0])


@pytest.mark.parametrize("rows", [40, 3000])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("values", VALUES)
def test_moments_never_claim_more_than_the_rows_and_hardly_less(model, values, weights, rows):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x, v = VALUES[values](rng, rows), WEIGHTS[weights](rng, rows)
        found = model.certify(
            np.zeros((rows, 1)),
            x,
            v,
            constraints=[TARGET <= 1, TARGET >= 0],
            confidence=1 - 2 * DELTA,
            max_weight=None if weights == "equal" else 1,
            random_state=seed,
        )
        batch = (mix(mix(seed, 0), range(rows)) % BATCHES).astype(int)
        exact = np.array([exact_bound(x, v, batch), 1 - exact_bound(1 - x, v, batch)])
        ours, least = ((bounds - found.estimates) * [1, -1] for bounds in (found.bounds, exact))
        assert (ours >= least - 1e-10).all()
        assert (ours <= 1.1 * least + 1e-10).all()


@pytest.mark.filterwarnings("ignore::dualfit.NotCertifiedWarning")
def test_the_rows_held_out_of_a_sorted_table_vary_as_a_random_subset_does():
    X, counts = np.arange(300.0)[:, None], []
    for seed in range(400):
        model = dl.ConstrainedRegressor(
            constraints=[dl.squared_error() <= 1e9], confidence=0.9, random_state=seed
        )
        counts.append(np.sum(model.fit(X, X[:, 0]).holdout_rows_ < 100))
    mean, variance = hypergeom.stats(300, 100, 150)
    assert np.mean(counts) == pytest.approx(mean, abs=4 * np.sqrt(variance / 400))
    assert np.var(counts) == pytest.approx(variance, rel=4 * np.sqrt(2 / 400))
