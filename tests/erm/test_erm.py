"""The classical rules, against brute force, scikit-learn and populations of known risk."""

import itertools
import math

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from dualfit import bounds
from dualfit.erm import FiniteClassERM, HalfSpaceERM, HistogramRule, LeastSquares, SphereERM


def below_the_diagonal(X):
    return X[:, -1] < X[:, 0] / 2 + 0.4


def right_of_zero(X):
    return X[:, 0] > 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        LeastSquares(),
        HistogramRule(),
        FiniteClassERM([below_the_diagonal, right_of_zero]),
        HalfSpaceERM(time_limit=0),
        SphereERM(time_limit=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learn_conventions(estimator):
    check_estimator(estimator, on_skip=None)
    with pytest.raises(NotFittedError):
        estimator.excess_risk_bound()


def test_least_squares_matches_scikit_learn_in_any_units():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = X @ [1, -2, 3] + 5 + rng.normal(size=200)
    units = np.array([1e-9, 1, 1e9])
    ours, theirs = LeastSquares().fit(X * units, y), LinearRegression().fit(X, y)
    assert ours.coef_ * units == pytest.approx(theirs.coef_)
    assert ours.training_risk_ == pytest.approx(np.mean((theirs.predict(X) - y) ** 2))
    assert ours.excess_risk_bound().status == "unavailable"
    assert "y_range" in str(ours.excess_risk_bound())


def test_least_squares_with_a_declared_range():
    X = np.random.default_rng(0).random((20_000, 1))
    rule = LeastSquares(y_range=(0, 2)).fit(X, 2 * X[:, 0])
    assert rule.predict([[-5], [0.25], [5]]) == pytest.approx([0, 0.5, 2])
    zeta = 4 * math.sqrt(2 * (2 * math.log(math.e * 20_000) + math.log(2 / 0.1)) / 20_000)
    assert rule.excess_risk_bound(0.9).value == pytest.approx(2 * zeta)


def test_histogram_is_the_best_of_all_labellings_of_its_cells():
    rng = np.random.default_rng(0)
    X, y = rng.random((60, 2)), rng.integers(0, 2, 60)
    cell = (X * 3).astype(int) @ [3, 1]
    best = min(
        np.mean(np.take(labels, cell) != y) for labels in itertools.product([0, 1], repeat=9)
    )
    assert HistogramRule(3, (0, 1)).fit(X, y).training_risk_ == best


def test_histogram_ties_empty_cells_and_edges():
    rule = HistogramRule(3, (0, 3)).fit([[0.1], [0.2], [2.5]], ["no", "yes", "yes"])
    assert rule.predict([[-9], [0.5], [1.5], [2], [9]]).tolist() == ["no", "no", "no", "yes", "yes"]


def test_histogram_bound_covers_the_true_excess():
    rng = np.random.default_rng(0)
    chance = np.tile([0.42, 0.58], 10)
    X = rng.random((1000, 1))
    rule = HistogramRule(20, (0, 1)).fit(X, rng.random(1000) < chance[(20 * X[:, 0]).astype(int)])
    wrong = rule.predict((np.arange(20)[:, None] + 0.5) / 20) != (chance > 0.5)
    bound = rule.excess_risk_bound()
    assert 0 < 0.16 * wrong.mean() < bound.value
    assert bound.value == pytest.approx(math.sqrt(2 * math.log(2**20 / 0.05) / 1000))
    assert bound.status == "informative"


def test_histogram_says_when_it_has_no_useful_bound():
    X, y = np.random.default_rng(0).random((20, 600)), np.arange(20) % 2
    assert "unavailable" in str(HistogramRule().fit(X, y).excess_risk_bound())
    assert "vacuous" in str(HistogramRule(x_bounds=(0, 1)).fit(X, y).excess_risk_bound())


def test_finite_class_picks_the_best_and_gains_from_a_perfect_fit():
    X = np.random.default_rng(0).random((500, 1))
    y = X[:, 0] > 0.3
    rule = FiniteClassERM([lambda X, t=t: X[:, 0] > t / 10 for t in range(10)]).fit(X, y)
    assert (rule.index_, rule.training_risk_) == (3, 0)
    assert rule.excess_risk_bound().value == pytest.approx(math.log(200) / 500)
    y[:5] = ~y[:5]
    assert (rule.fit(X, y).index_, rule.training_risk_) == (3, 0.01)
    assert rule.excess_risk_bound().value == pytest.approx(math.sqrt(2 * math.log(200) / 500))


def fewest_errors_in_general_position(points, y):
    """Some best boundary passes through d of the points, and can be tilted to get those right."""
    lifted = np.column_stack([points, np.ones(len(points))])
    best = len(y)
    for through in map(list, itertools.combinations(range(len(y)), points.shape[1])):
        side = lifted @ np.linalg.svd(lifted[through])[2][-1] > 0
        wrong = np.delete(side != y, through)
        best = min(best, wrong.sum(), (~wrong).sum())
    return best


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("estimator", [HalfSpaceERM, SphereERM])
def test_the_search_is_exact(estimator, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(18, 2)), rng.random(18) < 0.5
    lifted = X if estimator is HalfSpaceERM else np.column_stack([X, (X**2).sum(axis=1)])
    rule = estimator(time_limit=60).fit(1e3 * X + 1e6, y)
    assert rule.exact_
    assert np.sum(rule.predict(1e3 * X + 1e6) != y) == fewest_errors_in_general_position(lifted, y)


def test_the_search_is_exact_on_repeated_and_collinear_points():
    rng = np.random.default_rng(1)
    X, y = rng.integers(0, 4, (80, 2)), rng.random(80) < 0.5
    angles = np.linspace(0, 2 * np.pi, 360)
    scores = X @ [np.cos(angles), np.sin(angles)]
    cuts = np.linspace(-5, 5, 500)[:, None, None] + 1e-4
    best = ((scores > cuts) != y[:, None]).mean(axis=1).min()
    rule = HalfSpaceERM(time_limit=60).fit(np.column_stack([X, X.sum(axis=1), np.ones(80)]), y)
    assert (rule.exact_, rule.training_risk_) == (True, best)


def test_a_narrow_gap_beside_an_outlier_is_found():
    X, y = np.array([[0, 1, 2, 3, 4, 5, 1e5]]).T, [0, 0, 0, 1, 1, 1, 0]
    rule = HalfSpaceERM().fit(X, y)
    assert (rule.exact_, rule.training_risk_) == (True, 1 / 7)


@pytest.mark.parametrize(
    ("estimator", "outlier", "y"),
    [(HalfSpaceERM, 1e15, [0, 0, 0, 1, 1, 1, 0]), (SphereERM, 1e9, [0, 0, 1, 1, 0, 1, 0])],
)
def test_nothing_is_claimed_beyond_the_solvers_precision(estimator, outlier, y):
    with pytest.warns(ConvergenceWarning, match="outliers"):
        rule = estimator().fit(np.array([[0, 1, 2, 3, 4, 5, outlier]]).T, y)
    assert rule.training_risk_ - rule.optimization_gap_ <= 1 / 7


@pytest.mark.parametrize("inside", [0, 1])
def test_a_sphere_is_recovered_from_many_separable_rows(inside):
    X = np.random.default_rng(0).uniform(0, 4, (3000, 2))
    rule = SphereERM().fit(X, (np.linalg.norm(X - [2, 1.5], axis=1) < 1) == inside)
    assert (rule.exact_, rule.training_risk_, rule.inside_) == (True, 0, inside)
    assert [*rule.center_, rule.radius_] == pytest.approx([2, 1.5, 1], abs=0.02)
    assert rule.excess_risk_bound().status == "informative"


@pytest.mark.parametrize("estimator", [HalfSpaceERM, SphereERM])
def test_identical_rows_get_the_majority(estimator):
    rule = estimator().fit(np.ones((3, 2)), ["a", "b", "b"])
    assert rule.exact_
    assert rule.predict([[1, 1]]) == ["b"]


def test_a_search_cut_short_says_so_and_widens_the_bound():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 4)), rng.random(400) < 0.5
    with pytest.warns(ConvergenceWarning, match="not exact"):
        rule = HalfSpaceERM(time_limit=0.2).fit(X, y)
    assert not rule.exact_
    assert 0 < rule.optimization_gap_ <= rule.training_risk_ < 0.5
    bound, if_exact = rule.excess_risk_bound(), bounds.vc_excess(400, bounds.log_sauer(400, 5))
    assert bound.value == pytest.approx(if_exact + rule.optimization_gap_)
    assert "not exact" in str(bound)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LeastSquares(y_range=(0, 0.5)), "y_range must hold every target"),
        (LeastSquares(y_range=3), r"y_range must be \(low, high\)"),
        (HistogramRule(bins=0), "bins must be at least 1"),
        (HistogramRule(x_bounds=(1, 0)), "x_bounds must be"),
        (HistogramRule(x_bounds=([0, 0, 0], 1)), "x_bounds must be"),
        (FiniteClassERM([]), "at least one rule"),
        (FiniteClassERM(right_of_zero), "list of callables"),
        (FiniteClassERM([right_of_zero, lambda X: X > 0]), r"rules\[1\] must return one value"),
        (FiniteClassERM([lambda X: X[:, 0] / 3]), r"rules\[0\] must return True"),
        (SphereERM(time_limit=-1), "time_limit must be at least 0"),
    ],
)
def test_bad_parameters_are_refused(estimator, message):
    with pytest.raises((TypeError, ValueError), match=message):
        estimator.fit(np.eye(2), [0, 1])
