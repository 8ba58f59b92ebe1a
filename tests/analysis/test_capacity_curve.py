"""Risk along model size and sample size."""

import numpy as np
import pytest
from scipy.stats import beta

import dualfit as dl
from support.populations import Y_RANGE, people


def rings(rows):
    X = np.random.default_rng(0).normal(size=(rows, 2))
    return X, (X**2).sum(axis=1) < 1.4


def test_it_recommends_the_columns_that_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 60))
    y = X[:, :3].sum(axis=1) + rng.logistic(size=4000) > 0
    curve = dl.capacity_curve(dl.ConstrainedClassifier(), X, y, [1, 2, 3, 10, 60], [200, 3000])
    assert curve.recommended == 3
    optimism = curve.held_out_risks - curve.training_risks
    assert optimism[-1, 0] > 0.08 > abs(optimism[-1, 1])
    errors = np.rint(1000 * curve.held_out_risks)
    np.testing.assert_allclose(curve.held_out_bounds, beta.isf(0.005, errors + 1, 1000 - errors))
    width = np.sqrt(2 * (4 * np.log(np.e * 3000 / 4) + np.log(2 / 0.005)) / 3000)
    assert curve.uniform_bounds[2, 1] == pytest.approx(curve.training_risks[2, 1] + width)
    assert "vacuous" in repr(curve)


@pytest.mark.parametrize(
    "model", [dl.Kernel(inputs="standard"), dl.MLP(inputs="standard")], ids=repr
)
def test_too_small_a_model_is_not_recommended(model):
    estimator = dl.ConstrainedClassifier(model, random_state=0)
    curve = dl.capacity_curve(estimator, *rings(2000), [1, 32], [1500])
    assert curve.recommended == 32
    assert curve.held_out_risks[1, 0] < 0.06 < 0.2 < curve.held_out_risks[0, 0]
    assert len(curve.plot().axes) == 2


def test_a_size_that_misses_the_constraints_is_never_recommended():
    X, y = people(3000, 0, classes=0)
    estimator = dl.ConstrainedRegressor(constraints=["squared_error() <= 0.6"])
    curve = dl.capacity_curve(estimator, X, y, y_range=Y_RANGE)
    assert curve.met[:, -1].tolist() == [False, True, True, True]
    assert (curve.recommended, curve.kind) == (2, "finite-sample")
    estimator.set_params(constraints=["squared_error() <= 0.1"])
    curve = dl.capacity_curve(estimator, X, y)
    assert (curve.recommended, curve.kind) == (None, "approximate")


@pytest.mark.parametrize(
    "options",
    [{"sizes": [9]}, {"sample_sizes": [10**6]}, {"holdout": 1}, {"confidence": 2}, {"size": 3}],
    ids=str,
)
def test_bad_arguments_are_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        dl.capacity_curve(dl.ConstrainedClassifier(), *rings(200), **options)
