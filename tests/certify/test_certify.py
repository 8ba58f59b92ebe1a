"""Certificates, against SciPy and against populations whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, binomtest
from sklearn.base import clone

import dualfit as dl
from support.populations import BOX, CASES, Y_RANGE, Truth, draw_case, fit_case, people


def upper(events, delta):
    return beta.isf(delta, events.sum() + 1, len(events) - events.sum())


def lower(events, delta):
    return beta.ppf(delta, events.sum(), len(events) - events.sum() + 1)


def fit(*constraints, groups="ab", classes=2, rows=1500, **options):
    kind = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    estimator = kind(constraints=list(constraints), random_state=0, **options)
    return estimator.fit(*people(rows, 0, groups, classes))


def test_rates_get_clopper_pearson_bounds_that_share_the_risk():
    model = fit(dl.recall(by="group") >= 0.3, dl.precision() >= 0.5, dl.error_rate() <= 0.4)
    X, y = people(3000, 1)
    found, chosen = model.certify(X, y, confidence=0.9), model.predict(X)
    sets = [chosen[(y == 1) & (X.group == g)] for g in "ab"] + [y[chosen == 1]]
    expected = [lower(events, 0.025) for events in sets] + [upper(chosen != y, 0.025)]
    np.testing.assert_allclose(found.bounds, expected, rtol=1e-9)
    assert found.rows.tolist() == [*map(len, sets), 3000]
    assert found.names == model.result_.names
    assert found.passed
    assert found
    assert set(found.kinds) == {"finite-sample"}


def test_a_gap_and_a_ratio_pay_for_one_pair_however_many_groups_there_are():
    model = fit(
        dl.demographic_parity("group") <= 1, dl.ratio(dl.recall(), "group") >= 0, groups="abcde"
    )
    X, y = people(5000, 1, "abcde")
    chosen = model.predict(X)

    def pairs(rows):
        sets = [chosen[(X.group == g) & rows] for g in "abcde"]
        return [(lower(a, 0.0125), upper(b, 0.0125)) for a in sets for b in sets if a is not b]

    expected = [max(u - low for low, u in pairs(True)), min(low / u for low, u in pairs(y == 1))]
    np.testing.assert_allclose(model.certify(X, y).bounds, expected, rtol=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_line_has_its_true_estimate_and_a_bound_that_closes_in(name):
    _, relation, truth, told = CASES[name]
    model, widths = fit_case(name), []
    for rows in (2000, 32000):
        X, y = draw_case(name, rows, 1)
        found = model.certify(X, y, **told)
        assert found.kinds == ["finite-sample"]
        assert found.estimates[0] == pytest.approx(truth(Truth(model, X, y)), rel=1e-7)
        widths.append((found.bounds[0] - found.estimates[0]) * (1 if relation == "<=" else -1))
    assert 0 < widths[1] < widths[0] / 2.5


def test_a_rate_misses_the_truth_no_more_often_than_it_says():
    """At this level, a bound that was narrower by a third would miss 9.5% of the time, not 2.5%."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 1))
    model = dl.ConstrainedClassifier(constraints=[dl.positive_rate() <= 0.9]).fit(X, X[:, 0] > 0.6)
    truth = 1 + model.intercept_[0] / model.coef_[0, 0]
    runs, y = 1000, np.ones(2000, bool)
    found = [model.certify(rng.uniform(size=(2000, 1)), y, confidence=0.975) for _ in range(runs)]
    bounds, estimates = np.array([(f.bounds[0], f.estimates[0]) for f in found]).T

    def chance(bounds):
        return binomtest(int((bounds < truth).sum()), runs, 0.025, alternative="greater").pvalue

    assert chance(bounds) > 0.001
    assert chance(estimates + (bounds - estimates) * 2 / 3) < 1e-9


@pytest.mark.parametrize("name", ["parity", "ratio", "log-loss", "CVaR", "counterfactual KL"])
def test_other_bounds_cover_the_truth(name):
    _, relation, truth, told = CASES[name]
    model = fit_case(name)
    X, y = draw_case(name, 5000, 1)
    value, rng = truth(Truth(model, X, y)), np.random.default_rng(2)
    misses = 0
    for rows in rng.integers(len(y), size=(100, 600)):
        bound = model.certify(X.iloc[rows], y[rows], **told).bounds[0]
        misses += bound < value if relation == "<=" else bound > value
    assert misses <= 11


@pytest.mark.parametrize(
    "constraint",
    [
        dl.error_rate() <= 0.3,
        dl.recall() >= 0.55,
        dl.precision() >= 0.6,
        dl.log_loss() <= 0.55,
        dl.cvar(dl.log_loss(), 0.2) <= 1.5,
        dl.equalized_odds("group") <= 0.2,
        dl.ratio(dl.accuracy(), "group") >= 0.8,
        dl.deviation(dl.error_rate(), "group") <= 0.1,
    ],
    ids=repr,
)
def test_a_limit_that_new_rows_break_is_violated(constraint):
    X, y = people(6000, 1)
    found = fit(constraint).certify(X, np.where(X.group == "a", 1 - y, y))
    assert found.verdicts == ["violated"]
    assert not found.passed
    assert not found


def test_undecided_says_how_many_rows_would_decide():
    model = fit(dl.error_rate() <= 0.23)
    X, y = people(400_000, 1)
    first = model.certify(X[:500], y[:500])
    assert first.verdicts == ["undecided"]
    needed = int(first.rows_needed[0])
    assert f"{needed:,} rows" in repr(first)
    errors = np.random.default_rng(0).binomial(needed, first.estimates[0], 2000)
    passes = beta.isf(0.05, errors + 1, needed - errors) <= 0.23
    assert 0.7 < passes.mean() < 0.92


MODELS = [
    dl.Linear(),
    dl.Kernel(rank=40),
    dl.Kernel("laplacian", rank=40),
    dl.Kernel("polynomial", rank=20, degree=2),
    dl.MLP((8,), "relu"),
    dl.MLP((8,), "sigmoid"),
    dl.MLP((8, 5), "tanh"),
    dl.MLP((6, 5, 4), "relu"),
]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("learnt", [False, True])
@pytest.mark.parametrize(
    "architecture", [*MODELS, dl.Additive([("u", "group"), ("v", "u")])], ids=repr
)
def test_ranges_from_the_weights_hold_on_extreme_rows(architecture, learnt, classes):
    if hasattr(architecture, "inputs") and not learnt:
        architecture = clone(architecture).set_params(inputs="standard")
    """certify refuses a loss outside its range, so these rows try to find one."""
    limits = (
        dl.log_loss() <= 9,
        dl.counterfactual_kl("group", "a", "c") <= 9,
        dl.counterfactual_kl("u", -1, 0.5) <= 9,
    )
    model = fit(*limits, groups="abc", classes=classes, rows=300, model=architecture)
    X, _ = people(4000, 1, "abc")
    rng = np.random.default_rng(2)
    y = rng.integers(classes, size=len(X))
    X.iloc[:1000, :3] = rng.choice(BOX, (1000, 3))
    assert set(model.certify(X, y, x_bounds=BOX).kinds) == {"finite-sample"}

    X.iloc[:2000, :3] *= rng.exponential(3, (2000, 3))
    polynomial = getattr(architecture, "kernel", "") == "polynomial"
    grows = (
        polynomial
        or isinstance(architecture, dl.Linear)
        or getattr(architecture, "activation", "") == "relu"
    )
    flat = getattr(architecture, "inputs", "") == "auto"  # beyond the training range
    kinds = [
        "approximate" if unbounded else "finite-sample"
        for unbounded in np.array([grows, polynomial, polynomial]) & (not flat)
    ]
    assert model.certify(X, y).kinds == kinds


def test_a_linear_models_ranges_are_the_exact_ones():
    model = fit(dl.log_loss() <= 1, dl.counterfactual_kl("group", "a", "b") <= 1)
    corners = pd.DataFrame(
        [(u, v, w, g) for u in BOX for v in BOX for w in BOX for g in "ab"],
        columns=[*"uvw", "group"],
    )
    ranges = (
        np.logaddexp(0, np.abs(model.decision_function(corners)).max()),
        model.coef_[0, 3] ** 2 / 8,
    )
    # One row shows nothing, which leaves the end of the range.
    found = model.certify(*people(1, 1), x_bounds=BOX)
    np.testing.assert_allclose(found.bounds, ranges, rtol=2e-4)


def test_a_loss_without_a_range_is_approximate_and_never_certified():
    model = fit(dl.squared_error() <= 5, classes=0)
    X, y = people(3000, 1, classes=0)
    found, errors = model.certify(X, y), (model.predict(X) - y) ** 2
    assert (found.kinds, found.verdicts) == (["approximate"], ["undecided"])
    assert found.bounds[0] == pytest.approx(
        errors.mean() + 1.6448536 * errors.std(ddof=1) / 3000**0.5
    )
    assert "y_range" in found.advice[0]
    assert np.isnan(found.rows_needed[0])
    assert model.certify(X, y, y_range=Y_RANGE, x_bounds=BOX).kinds == ["finite-sample"]


def test_sorted_rows_do_not_fool_a_bet():
    model = fit(dl.brier() <= 1)
    X, y = people(4000, 1)
    order = np.argsort((model.predict_proba(X)[:, 1] - y) ** 2)
    plain, ordered = model.certify(X, y), model.certify(X.iloc[order], y[order])
    assert ordered.bounds[0] - ordered.estimates[0] > (plain.bounds[0] - plain.estimates[0]) / 3


def test_weights_are_importance_weights_and_need_a_maximum():
    model = fit(dl.error_rate() <= 0.4, dl.precision() >= 0.4)
    X, y = people(3000, 1)
    weights = np.where(X.u > 0, 5.0, 0.5)
    assert set(model.certify(X, y, weights).kinds) == {"approximate"}
    found, truth = model.certify(X, y, weights, max_weight=5), Truth(model, X, y, weights)
    assert found.passed
    np.testing.assert_allclose(
        found.estimates, [CASES[n][2](truth) for n in ("error rate", "precision")]
    )
    np.testing.assert_allclose(
        model.certify(X, y, 100 * weights, max_weight=500).bounds, found.bounds
    )
    np.testing.assert_allclose(model.certify(X, y, 7.0).bounds, model.certify(X, y).bounds)


def test_an_equality_needs_a_tolerance():
    model = fit(dl.mean_prediction() == 0.4)
    X, y = people(20_000, 1)
    assert "equality_tol" in model.certify(X[:200], y[:200]).advice[0]
    assert model.certify(X, y, equality_tol=0.05).passed
    assert model.certify(X.assign(u=2.0), y, equality_tol=0.05).verdicts == ["violated"]


def test_a_custom_loss_is_certified_by_its_declared_range():
    def fitted(**options):
        squashed = dl.custom_loss(lambda s, _: np.tanh(s), lambda s, _: np.cosh(s) ** -2, **options)
        return fit(squashed <= 0.5)

    X, y = people(2000, 1)
    assert fitted(range=(-1, 1)).certify(X, y).passed
    assert fitted().certify(X, y).kinds == ["approximate"]


@pytest.mark.filterwarnings("ignore:.*no rows to average", "ignore:.*never saw", "ignore:.*level")
def test_a_group_that_is_absent_is_undecided_and_a_new_one_is_judged():
    model = fit(dl.recall(by="group") >= 0.1, dl.equal_opportunity("group") <= 0.9, groups="abc")
    X, y = people(4000, 1, "abc")
    for kept in (X.group != "b", (X.group != "b") | (y == 0)):
        found = model.certify(X[kept], y[kept])
        assert found.names == model.result_.names
        assert found.verdicts == ["certified", "undecided", "certified", "undecided"]
        assert found.kinds[1::2] == ["unavailable"] * 2
        assert "group='b'" in found.advice[3]
    with pytest.raises(ValueError, match="'d' in row"):  # as predict would
        model.certify(*people(4000, 1, "abcd"))
    model.set_params(unseen="average").fit(*people(4000, 0, "abc"))
    found = model.certify(*people(4000, 1, "abcd"))
    assert found.passed
    assert "group='d'" in found.names[3]


def test_no_chosen_rows_leave_precision_undecided():
    X, y = people(500, 1)
    found = fit(dl.precision() >= 0.5).certify(X.assign(u=-2.0, v=2.0), y)
    assert found.verdicts == ["undecided"]
    assert "0/0" in found.advice[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 95}, "such as 0.95"),
        ({"confidence": 0.05}, "such as 0.95"),
        ({"y_range": (0, 1)}, "for regressors"),
        ({"x_bounds": (1, -1)}, "the least first"),
        ({"x_bounds": 3}, "must be a pair"),
        ({"x_bounds": {"uu": BOX}}, "no numeric column"),
        ({"x_bounds": {"v": (-1, 1)}}, r"Column 'v' has .* in row \d+"),
        ({"sample_weight": np.arange(50.0), "max_weight": 9}, "has 10 in row 10"),
        ({"equality_tol": -1}, "equality_tol must be positive"),
    ],
)
def test_bad_declarations_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(dl.recall() >= 0.1, rows=200).certify(*people(50, 1), **options)


def test_targets_outside_y_range_and_models_without_constraints_are_refused():
    with pytest.raises(ValueError, match="outside y_range"):
        fit(dl.squared_error() <= 5, classes=0).certify(*people(50, 1, classes=0), y_range=(0, 1))
    with pytest.raises(ValueError, match="nothing to certify"):
        fit().certify(*people(50, 1))


def test_threads_do_not_change_a_certificate():
    model = fit(dl.brier() <= 1, dl.recall() >= 0.1)
    X, y = people(200_000, 1)
    one, two = (model.set_params(n_jobs=n).certify(X, y).bounds for n in (1, 2))
    assert one.tolist() == two.tolist()


def test_other_constraints_can_be_certified_and_keep_what_training_knew():
    model = fit(dl.recall() >= 0.1, dl.demographic_parity("group") <= 0.5, groups="abc")
    others = ["demographic_parity('group') <= 0.6", "precision() >= 0.99"]
    found = model.certify(*people(3000, 1, "abc"), constraints=others)
    assert (found.limits.tolist(), found.verdicts) == ([0.6, 0.99], ["certified", "violated"])
    assert model.certify(*people(3000, 1, "ab"), constraints=others).verdicts[0] == "undecided"
