"""Held-out bounds and planning, against SciPy, the definitions and simulation."""

import math

import numpy as np
import pytest
from scipy import optimize, special, stats

from dualfit import _core, bounds


@pytest.mark.parametrize("delta", [1e-12, 0.05, 0.5, 0.99])
@pytest.mark.parametrize("n", [1, 2, 29, 31, 1000, 10**6])
def test_clopper_pearson_is_a_beta_quantile(n, delta):
    for k in {0, min(1, n - 1), n // 3, n - 1}:
        upper = bounds.clopper_pearson_upper(k, n, delta=delta)
        lower = bounds.clopper_pearson_lower(k + 1, n, delta=delta)
        assert upper == pytest.approx(stats.beta.isf(delta, k + 1, n - k), rel=1e-9, abs=0)
        assert lower == pytest.approx(stats.beta.ppf(delta, k + 1, n - k), rel=1e-9, abs=0)


@pytest.mark.parametrize("tail", [1e-300, 1e-12, 0.05, 0.4999, 0.5, 0.9])
def test_normal_quantile(tail):
    assert _core.normal_upper_quantile(tail) == pytest.approx(stats.norm.isf(tail), rel=1e-11)


def log_peak_wealth(x, v, u, delta):
    t = np.arange(1, len(x) + 1)
    means = (0.5 + np.cumsum(v * x)) / (1 + np.cumsum(v))
    variances = np.append(0.25, (0.25 + np.cumsum((v * (x - means)) ** 2)) / (t + 1))[:-1]
    bets = np.minimum(np.sqrt(-2 * np.log(delta) / (len(x) * variances)), 0.75 / (1 - u))
    return np.cumsum(np.log1p(bets * v * (u - x))).max()


@pytest.mark.parametrize(("n", "delta"), [(40, 0.05), (50_000, 0.05), (5000, 1e-250)])
@pytest.mark.parametrize("weighted", [False, True])
def test_betting_returns_the_first_refuted_mean(n, delta, weighted):
    rng = np.random.default_rng(n)
    x, v = rng.beta(0.5, 2, n), rng.random(n) if weighted else np.ones(n)
    options = {"delta": delta, "weights": 3 * v, "max_weight": 3, "shuffle": False}
    upper = (bounds.betting_upper(4 * x - 1, low=-1, high=3, **options) + 1) / 4
    lower = (bounds.betting_lower(3 - 4 * x, low=-1, high=3, **options) + 1) / 4
    assert log_peak_wealth(x, v, upper + 1e-12, delta) >= -math.log(delta)
    assert log_peak_wealth(x, v, upper - 1e-10, delta) < -math.log(delta)
    assert lower == pytest.approx(1 - upper)


def test_betting_covers_a_weighted_mean_even_on_sorted_rows():
    rng = np.random.default_rng(0)
    upper_misses = lower_misses = 0
    for _ in range(1000):
        x = np.sort(rng.random(200))
        options = {"weights": x, "max_weight": 1, "delta": 0.1}  # E[x²] / E[x] = 2/3
        upper_misses += bounds.betting_upper(x, **options) < 2 / 3
        lower_misses += bounds.betting_lower(x, **options) > 2 / 3
    assert max(upper_misses, lower_misses) <= stats.binom.isf(0.001, 1000, 0.1)


def test_betting_with_nothing_to_learn_from():
    assert bounds.betting_upper([], low=2, high=5) == 5
    assert bounds.betting_lower([3, 4], low=2, high=5, weights=[0, 0], max_weight=1) == 2
    assert bounds.betting_upper([2, 2], low=2, high=2) == 2


def test_betting_never_crosses_the_sample_mean():
    assert bounds.betting_upper([0] * 500 + [1] * 500, shuffle=False) == 0.5


def test_cvar_bounds_close_in_on_the_truth():
    x = np.random.default_rng(1).uniform(1, 3, 20_000)  # the worst fifth has mean 2.8
    assert 2.8 < bounds.cvar_upper(x, 0.2, threshold=2.6, low=1, high=3, delta=0.01) < 2.82
    assert 2.76 < bounds.cvar_lower(x, 0.2, low=1, high=3, cells=200, delta=0.01) < 2.8


def test_group_bounds_are_the_extremes_over_the_intervals():
    ends = [(0.1, 0.2), (0.05, 0.9), (0.4, 0.5)]
    groups = [_core.Interval(*pair) for pair in ends]
    means = np.stack(np.meshgrid(*(np.linspace(*pair, 18) for pair in ends)))
    gaps, ratios = np.ptp(means, axis=0), means.min(axis=0) / means.max(axis=0)
    assert (_core.gap_lower(groups), _core.gap_upper(groups)) == pytest.approx(
        (gaps.min(), gaps.max())
    )
    assert _core.min_ratio_lower(groups) == pytest.approx(ratios.min())
    assert _core.min_ratio_upper(groups) == pytest.approx(ratios.max())
    assert (_core.gap_upper(groups[:1]), _core.min_ratio_lower(groups[:1])) == (0, 1)


@pytest.mark.parametrize(
    ("n", "rate", "limit"), [(500, 0.05, 0.1), (500, 0.12, 0.1), (90, 0.7, 0.9)]
)
def test_power_and_rank_against_enumeration(n, rate, limit):
    k = np.arange(n)
    passing = k[stats.beta.isf(0.05, k + 1, n - k) <= limit]
    power = stats.binom.pmf(passing, n, rate).sum()
    assert bounds.clopper_pearson_power(n, rate, limit) == pytest.approx(power, rel=1e-10)
    assert bounds.neyman_pearson_rank(n, limit) == k[stats.binom.sf(k - 1, n, 1 - limit) <= 0.05][0]


@pytest.mark.parametrize(("rate", "limit"), [(0.08, 0.1), (0.45, 0.5), (0.3, 0.30001)])
def test_the_planned_size_gives_the_planned_power(rate, limit):
    n = bounds.sample_size_rate(rate, limit, beta=0.2)
    assert bounds.clopper_pearson_power(n, rate, limit) == pytest.approx(0.8, abs=0.03)
    assert bounds.sample_size_rate(1 - rate, 1 - limit, beta=0.2) == pytest.approx(n, abs=1)


def test_planning_never_asks_for_less_than_a_perfect_sample_needs():
    assert bounds.clopper_pearson_upper(0, bounds.sample_size_rate(0, 0.001)) <= 0.001


def test_normal_sample_size_gives_the_planned_power():
    n = bounds.sample_size_normal(0.01, 2.0)
    assert stats.norm.cdf(0.01 * n**0.5 / 2 - stats.norm.isf(0.05)) == pytest.approx(0.9, abs=1e-5)


@pytest.mark.parametrize("mean", [1e-9, 0.3, 0.999])
def test_kl_bounds_solve_their_equation(mean):
    def excess(u):
        return 5000 * (special.rel_entr(mean, u) + special.rel_entr(1 - mean, 1 - u)) + math.log(
            0.05
        )

    assert bounds.kl_upper(mean, 5000) == pytest.approx(optimize.brentq(excess, mean, 1 - 1e-12))
    assert mean - bounds.hoeffding_width(5000) <= bounds.kl_lower(mean, 5000) < mean


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
def test_ranges_cover_a_network_on_any_input(activation):
    unit = {"relu": lambda z: np.maximum(z, 0), "sigmoid": special.expit, "tanh": np.tanh}[
        activation
    ]
    a, d = np.array([1.5, -0.7]), np.array([1.3, -0.8])
    z = np.random.default_rng(2).normal(size=(20_000, 2))
    before, after = unit(z) @ a, unit(z + d) @ a
    shift = bounds.logit_shift_bound(a, d, activation)
    assert 0.99 * shift < np.abs(after - before).max() <= shift + 1e-12
    p, q = special.expit(before), special.expit(after)
    assert np.max(special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)) <= bounds.kl_range(shift)
