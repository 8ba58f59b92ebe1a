"""How often each guarantee is wrong, on populations whose truth is known.

Run it with ``pytest -s bench/test_guarantees.py``, which prints the figures of docs/guarantees.md.
"""

import warnings
from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest

import dualfit as dl
from dualfit.bounds import betting_lower, betting_upper
from support.optima import Population, theta_of
from support.populations import BOX, CASES, Truth, customers, draw_case, fit_case, limited, people
from timing import race

RUNS, ROWS, POPULATION = 1000, 1000, 20_000
DELTA = 0.05
HAIR = 1e-9


def report(what, *misses, judged=True):
    """Fails if a share of misses is above δ at the 0.1% level."""
    print(f"\n| {what} | " + " | ".join(f"{np.mean(found):.1%}" for found in misses) + " |")
    for found in misses if judged else ():
        test = binomtest(int(np.sum(found)), len(found), DELTA, alternative="greater")
        assert test.pvalue > 0.001, what


def verdicts(model, X, y, constraints, weights=None, in_order=False, **told):
    """For each constraint on its own, its certificate from each of many samples."""
    samples = np.random.default_rng(0).integers(len(y), size=(RUNS, ROWS))
    found = []
    for rows in np.sort(samples) if in_order else samples:
        sample = X.iloc[rows], y[rows], None if weights is None else weights[rows]
        found.append([model.certify(*sample, constraints=[c], **told) for c in constraints])
    return list(zip(*found, strict=True))


def wrong_verdicts(name, model=None, weighted=False):
    measure, relation, truth, told = CASES[name]
    model = fit_case(name, model)
    X, y = draw_case(name, POPULATION, 1)
    weights = np.exp(X.u.to_numpy()) if weighted else None
    if weighted:
        told = told | {"max_weight": np.exp(BOX[1])}
    value, hair = truth(Truth(model, X, y, weights)), HAIR if relation == "<=" else -HAIR
    limits = [limited(measure, relation, value + past) for past in (-hair, hair)]
    broken, kept = verdicts(model, X, y, limits, weights, **told)
    assert {found.kinds[0] for found in broken} == {"finite-sample"}
    return [found.passed for found in broken], [found.verdicts == ["violated"] for found in kept]


@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_certificate(name):
    report(name, *wrong_verdicts(name))


@pytest.mark.parametrize("name", ["error rate", "precision", "parity"])
def test_weighted_certificates(name):
    report(f"{name}, weighted", *wrong_verdicts(name, weighted=True))


@pytest.mark.parametrize("name", ["counterfactual KL", "log-loss"])
@pytest.mark.parametrize("model", [dl.Kernel(rank=30), dl.MLP((16,), "sigmoid")], ids=repr)
def test_ranges_of_other_models(name, model):
    report(f"{name}, {type(model).__name__}", *wrong_verdicts(name, model))


UNIT_CASES = ["error rate", "recall", "precision", "parity", "Brier", "CVaR", "squared error"]


@pytest.mark.parametrize("name", UNIT_CASES)
def test_units_of_1_to_50_correlated_rows(name):
    measure, relation, _, told = CASES[name]
    model = fit_case(name)
    X, y = customers(POPULATION, 1, "abc", 0 if "y_range" in told else 2)
    value = model.evaluate(X, y, unit="customer").values[0]  # the tests check it against pandas
    hair = HAIR if relation == "<=" else -HAIR
    limits = [limited(measure, relation, value + past) for past in (-hair, hair)]
    rows_of, rng, wrong = X.groupby("customer").indices, np.random.default_rng(0), []
    for _ in range(RUNS):
        drawn = [rows_of[customer] for customer in rng.integers(POPULATION, size=300)]
        rows, unit = np.concatenate(drawn), np.repeat(range(300), list(map(len, drawn)))
        sample = X.iloc[rows], y[rows]
        broken, kept = (model.certify(*sample, unit=unit, constraints=[c], **told) for c in limits)
        wrong.append((broken.passed, kept.verdicts == ["violated"]))
    report(f"{name}, by unit", *np.transpose(wrong))


@pytest.mark.parametrize("name", ["recall", "Brier"])
def test_rows_copied_1_to_9_times(name):
    measure, relation, truth, _ = CASES[name]
    model, (X, y) = fit_case(name), draw_case(name, 1_000_000, 1)
    value, hair = truth(Truth(model, X, y)), HAIR if relation == "<=" else -HAIR
    limits = [limited(measure, relation, value + past) for past in (-hair, hair)]
    rng, wrong = np.random.default_rng(0), []
    for _ in range(RUNS):
        rows = np.repeat(rng.integers(len(y), size=ROWS), rng.integers(1, 10, ROWS))
        broken, kept = (model.certify(X.iloc[rows], y[rows], constraints=[c]) for c in limits)
        wrong.append((broken.passed, kept.verdicts == ["violated"]))
    report(f"{name}, with copied rows", *np.transpose(wrong))


def test_the_least_overlap_that_is_found():
    rng, limits = np.random.default_rng(0), [dl.error_rate() <= 1]

    def refused(model, X):
        try:
            model.certify(X, X[:, 0] > 0)
        except ValueError:
            return True
        return False

    found = []
    for _ in range(100):
        X, fresh = rng.normal(size=(2, 10_000, 5))
        model = dl.ConstrainedClassifier(constraints=limits).fit(X, X[:, 0] > 0)
        tables = X[:500], np.r_[X[:2200], fresh[2200:]], fresh
        found.append([refused(model, table) for table in tables])
    alone, mixed, never = np.mean(found, axis=0)
    print(f"\nrefused: 500 training rows {alone}, 2,200 in 10,000 {mixed}, none {never}")
    assert min(alone, mixed) >= 0.9
    assert never == 0


def test_rows_sorted_by_their_loss():
    model, (X, y) = fit_case("Brier"), draw_case("Brier", POPULATION, 1)
    losses = (model.predict_proba(X)[:, 1] - y) ** 2
    order = np.argsort(losses)
    limits = [dl.brier() <= losses.mean() + past for past in (-HAIR, HAIR)]
    told = {"in_order": True, "random_state": np.random.default_rng(1)}
    broken, kept = verdicts(model, X.iloc[order], y[order], limits, **told)
    passed, violated = [f.passed for f in broken], [f.verdicts == ["violated"] for f in kept]
    report("Brier, with the rows sorted by it", passed, violated)


def test_the_price_of_batches():
    """The mean width of `certify`'s bounds, over that of a bet on each row."""
    rng, ratios = np.random.default_rng(0), []
    target = dl.custom_loss(lambda s, y: y + 0 * s, lambda s, _: 0 * s, range=(0, 1))
    model = dl.ConstrainedRegressor().fit([[-1.0], [-2.0]], [0.0, 1.0])
    shapes = [(1, 1), (0.3, 6), (200, 300), (0.001, 0.1), (0.03, 0.07)]
    for rows, shape, weighted in product([200, 2000, 20_000], shapes, [False, True]):
        widths = np.zeros(4)
        for _ in range(300):
            x = rng.beta(*shape, rows)
            weights = np.minimum(rng.lognormal(-3, 1, rows), 1) if weighted else None
            told = {"max_weight": 1} if weighted else {}
            found = model.certify(
                np.zeros((rows, 1)),
                x,
                weights,
                constraints=[target <= 1, target >= 0],
                confidence=1 - 2 * DELTA,
                **told,
            )
            by_row = [side(x, weights=weights, **told) for side in (betting_upper, betting_lower)]
            widths += abs(np.r_[found.bounds, by_row] - found.estimates[0])
        ratios += list(widths[:2] / widths[2:])
    print(f"\nwidths of batches: median {np.median(ratios):.3f}, most {max(ratios):.3f}")
    assert np.median(ratios) < 1.05
    assert max(ratios) < 1.15


def test_equalities():
    model, (X, y) = fit_case("Brier"), draw_case("Brier", POPULATION, 1)
    edge = model.predict_proba(X)[:, 1].mean() + 0.05
    limits = [dl.mean_prediction() == edge + past for past in (HAIR, -HAIR)]
    broken, kept = verdicts(model, X, y, limits, equality_tol=0.05)
    report("equality", [f.passed for f in broken], [f.verdicts == ["violated"] for f in kept])


def test_lines_hold_together():
    model, (X, y) = fit_case("recall"), people(POPULATION, 1, "abc")
    truths = Truth(model, X, y).by_group(model.predict(X), y == 1)
    (found,) = verdicts(model, X, y, [dl.recall(by="group") >= 0])
    report("any of three groups' recalls", [(f.bounds > truths).any() for f in found])


@pytest.mark.parametrize("tails", ["light", "heavy"])
def test_approximate_bounds(tails):
    model, (X, y) = fit_case("squared error"), draw_case("squared error", POPULATION, 1)
    if tails == "heavy":
        y = y + np.random.default_rng(2).standard_t(2.5, len(y))
    truth = np.mean((model.predict(X) - y) ** 2)
    (found,) = verdicts(model, X, y, [dl.squared_error() <= 100])
    assert not any(f.passed for f in found)
    report(f"approximate, {tails} tails", [f.bounds[0] < truth for f in found], judged=False)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error", "huber"])
def test_lower_bounds(loss):
    population, rng = Population.make(loss), np.random.default_rng(1)
    limit = population.binding_limit()
    best = population.optimum(limit)
    slack = []
    for _ in range(200):
        with warnings.catch_warnings(action="ignore"):
            model = population.estimator({1: limit}).fit(*population.draw(4000, rng))
        gap = model.duality_gap(*population.draw(4000, rng))
        assert np.linalg.norm(best.x) < gap.radius
        excess = population.losses(theta_of(model)).clip(0, gap.clip).mean() - best.fun
        slack.append((best.fun - gap.best_risk, gap.suboptimality - excess))
    floors, excesses = np.transpose(slack)
    widths = f"optimum {best.fun:.3f}, widths {floors.mean():.3f} and {excesses.mean():.3f}"
    report(f"{loss}: {widths}", floors < 0, excesses < 0)


@pytest.mark.filterwarnings("ignore::dualfit.UnmetConstraintsWarning")
@pytest.mark.parametrize("past", [-1e-6, 0.1])
def test_infeasibility(past):
    population, rng = Population.make("log_loss"), np.random.default_rng(1)
    limit = population.binding_limit()
    estimator = population.estimator({1: limit, 0: population.least_other(limit) - past})
    declared = []
    while len(declared) < 200:
        # Only a conflict in training is tested on the new rows, so only those runs count.
        if estimator.fit(*population.draw(4000, rng)).result_.status == "infeasible":
            declared.append(estimator.duality_gap(*population.draw(4000, rng)).infeasible)
    report(f"declared infeasible, {past} past the edge", declared, judged=past < 0)


def test_fits_with_confidence():
    X, y = people(2_000_000, 10**6)
    first, runs = (X.group == "a").to_numpy(), 200
    limits = [dl.recall() >= 0.8, dl.demographic_parity("group") <= 0.05]
    passed, wrong = np.zeros((2, runs), bool)
    for run in range(runs):
        model = dl.ConstrainedClassifier(constraints=limits, confidence=0.95, random_state=run)
        with warnings.catch_warnings(action="ignore", category=dl.NotCertifiedWarning):
            chosen = model.fit(*people(30_000, run)).predict(X)
        gap = abs(chosen[first].mean() - chosen[~first].mean())
        passed[run] = model.certificate_.passed
        wrong[run] = passed[run] and (chosen[y == 1].mean() < 0.8 or gap > 0.05)
    report(
        f"confidence=0.95, {y.mean():.0%} positives: certified, wrong", passed, wrong, judged=False
    )
    assert passed.mean() >= 0.85
    assert wrong.mean() <= 0.05


@pytest.mark.usefixtures("one_core")
@pytest.mark.parametrize("columns", [3, 50])
def test_speed(benchmark, card, columns):
    def table(rows, seed):
        X, y = people(rows, seed)
        noise = np.random.default_rng(seed).normal(size=(rows, columns - 3))
        return np.ascontiguousarray(np.c_[X[["u", "v", "w"]], noise]), y, None, X.group

    limits = [dl.recall() >= 0.8, dl.demographic_parity() <= 0.05]
    model = dl.ConstrainedClassifier(constraints=limits, n_jobs=1).fit(*table(5000, 0))
    rows = table(1_000_000, 1)
    ours, theirs = race(
        benchmark, lambda: model.certify(*rows), {"": lambda: model.predict(rows[0])}, 9
    )
    card.no_slower(f"certify two rates on 1,000,000 × {columns}", ours, "predict", theirs[""], 5)
    card.check()
