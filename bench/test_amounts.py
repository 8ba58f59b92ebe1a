"""Poisson and Tweedie regression on two motor tables, beside glum."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from glum import GeneralizedLinearRegressor, TweedieDistribution
from sklearn.metrics import mean_tweedie_deviance

import dualfit as dl
from support import datasets
from timing import race

pytestmark = pytest.mark.usefixtures("one_core")

L2 = 1e-4


@pytest.mark.parametrize("power", [1, 1.5])
@pytest.mark.parametrize("name", datasets.MOTOR_TABLES)
def test_beside_glum(benchmark, card, name, power):
    """Both get scaled numbers and categories. glum's tolerance is the loosest that agrees."""
    X, exposure, counts, amounts = datasets.motor_table(name)
    y = counts if power == 1 else amounts
    numbers = X.select_dtypes("number")
    X = pd.concat(
        [
            (numbers - numbers.mean()) / numbers.std(),
            X.drop(columns=numbers.columns).astype("category"),
        ],
        axis=1,
    )
    X = X.apply(
        lambda c: c.cat.codes.astype(float) if c.dtype == "category" and c.nunique() == 2 else c
    )
    ours = dl.ConstrainedRegressor(
        dl.Linear(L2), dl.tweedie(power), standardize=False, min_level_rows=1
    )
    fit = partial(ours.fit, X, y, exposure=exposure)

    def deviance(model):
        return mean_tweedie_deviance(
            y / exposure, model.predict(X), sample_weight=exposure, power=power
        )

    own = deviance(fit())
    for tolerance in 10.0 ** -np.arange(3, 10):
        peer = GeneralizedLinearRegressor(
            family=TweedieDistribution(power), alpha=L2 / 2, l1_ratio=0, gradient_tol=tolerance
        )
        theirs = partial(peer.fit, X, y / exposure, sample_weight=exposure)
        if (difference := abs(deviance(theirs()) / own - 1)) <= 1e-6:
            break
    work = f"{'Poisson' if power == 1 else 'Tweedie'} on {name}"
    card.add(
        f"{work}: deviance", f"{own:.7g}", "glum", f"{deviance(peer):.7g}", difference, at_most=1e-6
    )
    ours_took, peers = race(benchmark, fit, {"glum": theirs}, rounds=3)
    card.faster(work, ours_took, "glum", peers["glum"], at_least=1.5)
    card.check()
