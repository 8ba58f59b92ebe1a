"""The report on a model's distance from the best one, against optima that SciPy finds."""

import math
import pickle

import numpy as np
import pytest

import dualfit as dl
from dualfit._duality import minorants
from support.optima import LOSSES, Population, dual_convergence, slope, theta_of
from support.populations import people


@pytest.mark.parametrize(
    ("loss", "looseness"), [("log_loss", 0.04), ("squared_error", 0.08), ("huber", 0.15)]
)
def test_the_lower_bound_is_under_the_true_optimum_and_near_it(loss, looseness):
    population, rng = Population.make(loss), np.random.default_rng(1)
    limit = population.binding_limit()
    best = population.optimum(limit)
    model = population.estimator({1: limit}).fit(*population.draw(5000, rng))
    assert model.result_.multipliers[0] > 0.05
    # Copies count once, and these draws hold about 19,000 different rows.
    gap = model.duality_gap(*population.draw(60_000, rng), confidence=0.99)
    assert (
        np.linalg.norm(best.x)
        < gap.radius
        == pytest.approx(2 * np.linalg.norm(theta_of(model)), rel=0.01)
    )
    assert best.fun * (1 - looseness) < gap.best_risk < best.fun
    excess = population.losses(theta_of(model)).clip(0, gap.clip).mean() - best.fun
    assert excess < gap.suboptimality < excess + looseness * best.fun
    assert gap.statuses["best_risk"] == gap.statuses["suboptimality"] == "proved"
    assert gap.dual_value == model.result_.dual_bound


def test_a_poor_model_is_not_called_nearly_the_best():
    population, rng = Population.make("log_loss"), np.random.default_rng(1)
    model = population.estimator({1: 5}).set_params(model__l2=1).fit(*population.draw(2000, rng))
    best, held = population.optimum(5), population.draw(20_000, rng)
    excess = population.risk(theta_of(model)) - best.fun
    assert 0.04 < excess < model.duality_gap(*held, radius=5).suboptimality
    # The best model is outside a small ball, and the bound follows the ball.
    assert model.duality_gap(*held, radius=0.1).best_risk > best.fun + 0.03


@pytest.mark.parametrize("name", ["log_loss", "squared_error", "chord"])
def test_minorants_are_convex_and_below_the_log_wealth(name):
    rng = np.random.default_rng(0)
    for _ in range(30):
        bet, weight, reach = 10 ** rng.uniform([-3, -1, -1], [0.5, 1, 1.7])
        scores = np.linspace(-reach, reach, 401)
        y = weight * LOSSES["log_loss" if name == "chord" else name](scores, 0)
        offset, top = np.full_like(y, rng.uniform(-0.9, 2) / bet), np.full_like(y, y.max())
        minorant = minorants.minorant(name, bet, offset, top, np.full_like(y, weight))
        values, slopes = minorant(y)
        assert np.all(values <= np.log1p(bet * (y + offset)) + 1e-12)
        assert np.diff(values, 2).min() > -1e-12
        step = 1e-6 * (y + 1e-3)
        sloped = y > 1e-3
        differences = (minorant(y + step)[0] - minorant((y - step).clip(0))[0]) / (2 * step)
        np.testing.assert_allclose(slopes[sloped], differences[sloped], rtol=1e-3)


@pytest.mark.parametrize(
    ("model", "objective", "classes"),
    [
        (dl.Kernel(rank=15), None, 2),
        (None, None, 3),
        (None, dl.hinge(), 2),
        (None, dl.pinball(0.8), 0),
    ],
    ids=["kernel", "three classes", "hinge", "pinball"],
)
def test_the_bound_is_under_a_fit_on_many_rows(model, objective, classes):
    kind = dl.ConstrainedClassifier if classes else dl.ConstrainedRegressor
    fitted = kind(model, objective, random_state=0).fit(*people(3000, 0, classes=classes))
    risk = fitted.evaluate(*people(100_000, 2, classes=classes)).objective
    gap = fitted.duality_gap(*people(10_000, 1, classes=classes))
    assert 0.75 * risk < gap.best_risk < risk


@pytest.mark.filterwarnings("ignore::dualfit.UnmetConstraintsWarning")
def test_infeasibility_in_the_population_needs_more_than_a_conflict_in_training():
    population, rng = Population.make("log_loss"), np.random.default_rng(1)
    limit = population.binding_limit()
    edge = population.least_other(limit)
    model = population.estimator({1: limit, 0: edge - 0.06}).fit(*population.draw(5000, rng))
    gap = model.duality_gap(*population.draw(20_000, rng))
    assert gap.infeasible
    assert 0 < gap.least_violation < 0.06
    assert gap.best_risk is None

    feasible = population.estimator({1: limit, 0: edge + 0.001})
    unlucky = next(
        feasible
        for _ in range(20)
        if feasible.fit(*population.draw(500, rng)).result_.status == "infeasible"
    )
    gap = unlucky.duality_gap(*population.draw(20_000, rng), radius=10)
    assert not gap.infeasible
    assert gap.statuses["least_violation"] == "not shown"


def test_the_theorems_terms_are_the_formulas():
    model = dl.ConstrainedClassifier(constraints=[dl.log_loss(label=1) <= 0.6]).fit(
        *people(20_000, 0)
    )
    gap = model.duality_gap(*people(100, 1), epsilon=0.01, loss_range=3)
    price, group = model.result_.multipliers[0], model.result_.rows[0]

    def zeta(n):
        return 3 * math.sqrt(2 * (5 * math.log(math.e * n / 5) + math.log(4 / 0.05)) / n)

    assert gap.empirical_term == pytest.approx(zeta(20_000) + price * zeta(group))
    assert gap.parameterization_term == pytest.approx((1 + price) * 0.01)
    assert gap.corrected_bound == pytest.approx(gap.empirical_term + gap.parameterization_term)
    published = 6 * math.sqrt((1 + math.log(80) + 5 * math.log(40_000)) / 20_000)
    assert gap.published_bound == pytest.approx(published + gap.parameterization_term)
    assert gap.statuses["published_bound"] == "diagnostic"


@pytest.mark.parametrize("model", [dl.Additive(), dl.Kernel(rank=20)], ids=repr)
def test_counting_says_nothing_of_a_class_that_the_labels_chose(model):
    fitted = dl.ConstrainedClassifier(model, constraints=["log_loss(label=1) <= 0.6"])
    gap = fitted.fit(*people(2000, 0)).duality_gap(*people(4000, 1))
    assert gap.statuses["corrected_bound"] == "unavailable"
    assert "labels chose" in gap.explanations["corrected_bound"]
    assert 0 < gap.best_risk < fitted.evaluate(*people(20_000, 2)).objective


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_a_network_gets_vacuous_and_unavailable_lines_with_reasons(activation):
    model = dl.ConstrainedClassifier(
        dl.MLP((32,), activation, inputs="standard"), constraints=["recall() >= 0.7"]
    )
    gap = model.set_params(random_state=0).fit(*people(1000, 0)).duality_gap(*people(500, 1))
    assert gap.statuses["corrected_bound"] == "vacuous"
    assert gap.dual_value is gap.best_risk is gap.parameterization_term is None
    assert "a network" in gap.explanations["best_risk"]
    assert "vacuous" in repr(gap)


def test_limits_that_the_bound_cannot_use_are_named_and_weights_are_not_taken():
    model = dl.ConstrainedClassifier(constraints=["recall() >= 0.9"]).fit(*people(2000, 0))
    X, y = people(3000, 1)
    assert "no use of recall()" in model.duality_gap(X, y).explanations["best_risk"]
    assert "unweighted" in model.duality_gap(X, y, 1 + y).explanations["best_risk"]


def test_a_saved_model_gives_the_same_reports(tmp_path):
    limits = [
        "cvar(log_loss(), 0.2) <= 2",
        "log_loss(label=1) <= 0.7",
        "demographic_parity('group') <= 0.3",
    ]
    model = dl.ConstrainedClassifier(constraints=limits, confidence=0.9, random_state=0)
    with pytest.warns(dl.NotCertifiedWarning):
        model.fit(*people(4000, 0))
    model.save(tmp_path / "m.dualfit")
    new = people(2000, 1)
    for twin in (dl.load(tmp_path / "m.dualfit"), pickle.loads(pickle.dumps(model))):
        assert repr(twin.certificate_) == repr(model.certificate_)
        assert repr(twin.certify(*new, x_bounds=(-2, 2))) == repr(
            model.certify(*new, x_bounds=(-2, 2))
        )
        assert repr(twin.duality_gap(*new)) == repr(model.duality_gap(*new))
        for method in (twin.certify, twin.duality_gap):
            with pytest.raises(ValueError, match="training rows"):
                method(*people(4000, 0))


@pytest.mark.parametrize("name", ["confidence", "epsilon", "radius", "loss_range"])
def test_bad_arguments_are_named(name):
    model = dl.ConstrainedClassifier().fit(*people(200, 0))
    with pytest.raises(ValueError, match=name):
        model.duality_gap(*people(200, 1), **{name: -1})


def test_constrained_logistic_regression_on_adult_is_within_0_035_of_the_best(adult):
    positives, women = {"label": ">50K"}, {"where": {"sex": "Female"}}
    limits = [dl.log_loss(**positives) <= 0.5, dl.log_loss(**positives, **women) <= 0.55]
    model = dl.ConstrainedClassifier(constraints=limits).fit(adult.X, adult.y)
    assert 0 < model.duality_gap(adult.X_test, adult.y_test).suboptimality <= 0.035


def test_the_empirical_dual_closes_in_like_the_root_of_the_rows():
    sizes = [100, 1000, 10_000, 100_000]
    gaps, bounds = dual_convergence(sizes, runs=10)
    assert -0.65 < slope(sizes, gaps.mean(axis=1)) < -0.35
    assert (gaps < bounds).all()
