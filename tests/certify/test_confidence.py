"""Fitting with confidence=: the split, the path and the certificate."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, binom
from sklearn.base import clone

import dualfit as dl
from dualfit import _core
from support.populations import people

LIMITS = [dl.recall() >= 0.8, dl.demographic_parity("group") <= 0.05]


def classifier(constraints=LIMITS, **options):
    return dl.ConstrainedClassifier(
        constraints=constraints, **{"confidence": 0.95, "random_state": 0} | options
    )


def test_the_returned_model_is_the_certified_one():
    X, y = people(30_000, 0)
    model = classifier().fit(X, y)
    held = model.holdout_rows_
    assert len(set(held)) == 15_000
    assert model.certificate_.passed
    again = model.evaluate(X.iloc[held], y[held])
    np.testing.assert_array_equal(again.values, model.certificate_.estimates)

    trained = np.setdiff1d(np.arange(len(y)), held)
    result = model.result_
    np.testing.assert_allclose(model.evaluate(X.iloc[trained], y[trained]).values, result.values)
    assert result.status == "feasible"
    assert result.limits.tolist() == [0.8, 0.05]
    np.testing.assert_allclose(result.slacks, [result.values[0] - 0.8, 0.05 - result.values[1]])
    for rows in np.arange(len(y)), trained, held, held[:1000]:
        with pytest.raises(ValueError, match="training rows"):
            model.certify(X.iloc[rows], y[rows])


@pytest.mark.filterwarnings("ignore::dualfit.NotCertifiedWarning")
@pytest.mark.parametrize("architecture", [dl.Linear(), dl.Kernel(rank=30), dl.MLP((8,))], ids=repr)
def test_held_out_rows_only_choose_a_place_on_a_path_that_training_fixed(architecture):
    X, y = people(2000, 0)
    first = classifier(LIMITS[:1], model=architecture).fit(X, y)
    scores, held = [first.decision_function(X)], first.holdout_rows_
    for shift in 0.1, 0.2, 0.3:
        changed = X.copy()
        changed.iloc[held, 0] -= shift
        scores.append(clone(first).fit(changed, y).decision_function(X))
    sizes = np.linalg.svd([each - each.mean() for each in scores], compute_uv=False)
    assert not np.array_equal(scores[0], scores[-1])
    assert sizes[2] < 1e-5 * sizes[0]  # they are all mixes of two sets of scores


@pytest.mark.parametrize("ignore", [None, "group"])
def test_the_chosen_model_only_just_passes_and_prints_the_limit(ignore):
    X, y = people(20_000, 0)
    model = classifier([dl.recall(by="group") >= 0.8], ignore=ignore).fit(X, y)
    found, hits = model.certificate_, model.certificate_.estimates * model.certificate_.rows
    delta = 0.82 * 0.05 if ignore else 0.025  # one path for both groups, or one for each
    plain = beta.ppf(delta, hits, found.rows - hits + 1)
    assert found.passed
    assert plain.min() >= 0.8
    assert (plain.min() if ignore else plain.max()) < 0.805
    assert found.bounds.min() == 0.8
    assert (found.bounds <= plain).all()


@pytest.mark.parametrize(
    "limit", ["false_positive_rate(by=3) <= 0.05", "recall(by=3, of=0) >= 0.95"]
)
def test_a_column_of_two_numbers_gives_each_group_its_own_path(limit):
    X, y = people(6000, 0)
    model = classifier([limit]).fit(X.assign(group=X.group.cat.codes * 4 + 3).to_numpy(), y)
    assert model.certificate_.passed
    assert "each group's intercept" in repr(model.certificate_)


@pytest.mark.parametrize(("rates", "limit"), [((0.3, 0.2), 0.1), ((0.5, 0.45), 0.05)])
def test_the_exact_test_of_a_gap_is_wrong_no_more_often_than_it_says(rates, limit):
    """Every outcome of two samples is weighed, with the true gap on the limit."""
    outcomes = [range(61), range(91)]
    chances = np.outer(*map(binom.pmf, outcomes, (60, 90), rates))
    passes = [_core.difference_is_below(a, 60, b, 90, limit, 0.05) for a, b in product(*outcomes)]
    assert 0.02 < chances.ravel() @ passes <= 0.05


def test_a_limit_with_room_to_spare_costs_nothing():
    model = classifier([dl.error_rate() <= 0.45]).fit(*people(4000, 0))
    assert model.certificate_.passed
    assert not any("keeps inside" in n for n in model.result_.notes)


def test_most_fits_are_certified_and_the_certified_ones_are_right():
    population = people(300_000, 999)
    passed = wrong = 0
    for seed in range(20):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", dl.NotCertifiedWarning)
            model = classifier(random_state=seed).fit(*people(30_000, seed))
        chosen, labels, first = (
            model.predict(population[0]),
            population[1],
            population[0].group == "a",
        )
        holds = (
            chosen[labels == 1].mean() >= 0.8
            and abs(chosen[first].mean() - chosen[~first].mean()) <= 0.05
        )
        passed += model.certificate_.passed
        wrong += model.certificate_.passed and not holds
    assert passed >= 19
    assert wrong <= 1


@pytest.mark.filterwarnings("ignore::dualfit.NotCertifiedWarning")
def test_the_path_allows_for_a_model_that_overfits():
    def passed(seed):
        X, y = people(6000, seed)
        noise = np.random.default_rng(seed).normal(size=(6000, 250))
        model = classifier(LIMITS[:1], random_state=seed).fit(np.c_[X[["u", "v"]], noise], y)
        return model.certificate_.passed

    assert sum(map(passed, range(5))) == 5


def test_too_few_rows_warn_and_say_what_would_help():
    with pytest.warns(dl.NotCertifiedWarning, match=r"About [\d,]+ rows would"):
        model = classifier().fit(*people(600, 0))
    assert not model.certificate_.passed
    assert model.result_.met.all()


def test_unlabelled_and_weightless_rows_are_never_held_out():
    X, y = people(6000, 0)
    weights = np.arange(6000) % 3 > 0
    model = classifier([dl.positive_rate() <= 0.15], holdout=0.25)
    model.fit(X, y, weights, X_unlabeled=people(5000, 1)[0])
    assert weights[model.holdout_rows_].all()
    assert model.certificate_.rows.tolist() == [1000]
    assert model.result_.rows.tolist() == [8000]


def test_a_fit_without_confidence_forgets_the_certificate():
    X, y = people(3000, 0)
    model = classifier([dl.recall() >= 0.1]).fit(X, y).set_params(confidence=None).fit(X, y)
    assert not hasattr(model, "certificate_")
    assert not hasattr(model, "holdout_rows_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 1.0}, "such as 0.95"),
        ({"confidence": "high"}, "must be a number"),
        ({"holdout": 1.5}, "share between 0 and 1"),
        ({"holdout": "half"}, "share between 0 and 1"),
        ({"holdout": 0.001}, "none to certify on"),
        ({"constraints": []}, "there are none"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        classifier(**options).fit(*people(200, 0))


def test_the_papers_network_is_certified_on_adult(adult):
    kl = dl.counterfactual_kl("sex", "Male", "Female")
    model = dl.ConstrainedClassifier(
        dl.MLP((256,), "sigmoid"), constraints=[kl <= 8e-4], random_state=0
    )
    found = model.fit(adult.X, adult.y).certify(
        adult.X_test, adult.y_test, constraints=[kl <= 1e-3]
    )
    assert found.kinds == ["finite-sample"]
    assert found.passed


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("limit", ["recall() >= 0.7", "false_negative_rate(of=0) <= 0.3"])
def test_a_model_that_overfits_still_reaches_a_cut_off_that_passes(seed, limit):
    rng = np.random.default_rng(seed)
    X = {f"code{j}": rng.integers(45, size=30_000).astype(str) for j in range(6)}
    X["u"] = rng.normal(size=30_000)
    y = (X["u"] / 2 + rng.logistic(size=30_000) > 2).astype(int)
    y = y if limit.startswith("recall") else 1 - y
    rows = pd.DataFrame(X)
    model = classifier([limit]).fit(rows[:8000], y[:8000])
    assert model.certificate_.passed
    assert 0 < model.evaluate(rows[8000:], y[8000:]).slacks[0] < 0.15


@pytest.mark.parametrize("more", ["", "+ demographic_parity('side')"])
def test_a_comparison_of_one_group_is_not_certified(more):
    X, y = people(2000, 0)
    with warnings.catch_warnings(action="ignore"):
        model = classifier([f"demographic_parity('group') {more} <= 0.5"])
        found = model.fit(X.assign(group="a", side=X.w > 0), y).certificate_
    assert found.verdicts == ["undecided"]
    assert "a group besides" in found.advice[0]
