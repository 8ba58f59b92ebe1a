"""Capacity terms and lower bounds on the optimum, against brute force."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize, special

from dualfit import bounds


def subsets(n):
    return map(np.array, itertools.product([False, True], repeat=n))


def is_half_space(points, inside):
    signed = np.column_stack([points, np.ones(len(points))]) * np.where(inside, -1, 1)[:, None]
    costs, margins = np.zeros(signed.shape[1]), -np.ones(len(points))
    return optimize.linprog(costs, A_ub=signed, b_ub=margins, bounds=(None, None)).success


def is_rectangle(points, inside):
    if not inside.any():
        return True
    box = (points >= points[inside].min(axis=0)) & (points <= points[inside].max(axis=0))
    return np.array_equal(box.all(axis=1), inside)


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize(
    ("family", "cuts"), [("half_spaces", is_half_space), ("rectangles", is_rectangle)]
)
def test_shatter_coefficient_with_repeated_and_collinear_points(family, cuts, d):
    points = np.random.default_rng(d).integers(1, 4, (7, d)) / 10
    assert bounds.shatter_coefficient(points, family) == sum(cuts(points, s) for s in subsets(7))


def test_shatter_coefficients_known_in_closed_form():
    assert bounds.shatter_coefficient([3, 1, 2, 2], "half_lines") == 4
    assert bounds.shatter_coefficient([3, 1, 2, 2], "intervals") == 7
    assert bounds.shatter_coefficient([[0.1, 0.3], [0.2, 0.6], [0.3, 0.9]], "half_spaces") == 6
    cube = list(itertools.product([0, 1], repeat=4))
    assert bounds.shatter_coefficient(cube, "half_spaces") == 1882  # threshold functions of 4 bits
    scattered = np.random.default_rng(0).normal(size=(20, 3))
    cover = 2 * sum(math.comb(19, k) for k in range(4))
    assert bounds.shatter_coefficient(scattered, "half_spaces") == cover


@pytest.mark.parametrize(
    ("n", "d"),
    [(1, 1), (9, 4), (999, 5), (1000, 5), (4000, 1000), (4000, 1100), (4000, 2500), (10**12, 3)],
)
def test_sauer_against_whole_numbers(n, d):
    terms = itertools.accumulate(range(d), lambda term, k: term * (n - k) // (k + 1), initial=1)
    assert bounds.log_sauer(n, d) == pytest.approx(math.log(sum(terms)), rel=1e-12)
    assert bounds.log_sauer(n, d) <= bounds.log_growth(n, d) + 1e-9


def test_sauer_in_the_middle_of_a_huge_row():
    assert bounds.log_sauer(1e12 + 1, 5e11) == pytest.approx(1e12 * math.log(2), abs=0.01)


def test_vc_sample_size_is_the_first_that_suffices():
    n = bounds.sample_size_vc(0.1, 5)
    at_n, before = (bounds.vc_excess(m, bounds.log_growth(m, 5)) for m in (n, n - 1))
    assert at_n <= 0.1 < before


def test_monte_carlo_rademacher_against_all_signs():
    half_lines = np.tri(11, 10, -1)
    exact = np.mean([np.max(half_lines @ (2 * s - 1)) / 10 for s in subsets(10)])
    estimate, error = bounds.rademacher_monte_carlo(half_lines, draws=4000)
    assert abs(estimate - exact) < 3 * error < 0.01
    assert exact < bounds.rademacher_sets(10, math.log(11))


def test_monte_carlo_rademacher_of_a_ball_is_just_under_its_bound():
    X = np.random.default_rng(0).normal(size=(200, 10))
    result = bounds.rademacher_monte_carlo(lambda signs: 2 * np.linalg.norm(signs @ X) / 200, 200)
    bound = bounds.rademacher_linear(200, radius=2, input_norm=np.linalg.norm(X) / 200**0.5)
    assert 0.95 * bound < result.estimate < bound


def test_radius_union_does_not_overshoot_an_exact_power():
    assert bounds.radius_union(125, growth=5) == (125, 0.05 / 20)
    assert bounds.radius_union(125.0001, growth=5) == (625, 0.05 / 30)


def test_the_envelope_touches_the_end_and_stays_below():
    ends, weights = np.array([2.0, 16, 40, 900]), np.array([0.1, 2.2, 1, 1])
    knots = bounds.envelope_knot(0.05, ends, weight=weights, offset=-0.4)
    for end, w, knot in zip(ends, weights, knots, strict=True):
        u = np.linspace(knot, end, 500)
        h = np.log1p(0.05 * (w * np.logaddexp(0, u) - 0.4))
        tangent = h[0] + 0.05 * w * special.expit(knot) / np.exp(h[0]) * (u - knot)
        assert np.all(tangent <= h + 1e-12)
        assert tangent[-1] == pytest.approx(h[-1])


def test_only_the_corrected_gap_covers_a_large_multiplier():
    # Minimise 1 − θ over [0, 1] subject to (1 − s) E y + sθ ≤ ½, y a fair coin: P* = ½, λ* = 1/s.
    n, s = 10_000, 0.001
    theta = (0.5 - (1 - s) * np.random.default_rng(0).binomial(n, 0.5, 2000) / n) / s
    errors = np.abs(0.5 - np.minimum(theta[theta >= 0], 1))
    zeta = bounds.hoeffding_width(n, delta=0.025)
    corrected = bounds.duality_gap_bound(1 / s, objective_deviation=0, constraint_deviation=zeta)
    assert np.mean(errors > bounds.published_duality_gap(n, 1, 1 / s)) > 0.9
    assert errors.max() < corrected
