"""What reasons cost beside a prediction."""

import numpy as np
import pandas as pd
import pytest

import dualfit as dl
from timing import race

pytestmark = pytest.mark.usefixtures("one_core")


@pytest.mark.parametrize("model", [dl.Linear(), dl.Additive()], ids=repr)
@pytest.mark.parametrize("table", ["Adult", "20 numbers"])
def test_reasons(benchmark, card, adult, model, table):
    if table == "Adult":
        X, y, many = adult.X, adult.y, pd.concat([adult.X] * 34)[:1_000_000]
    else:
        many = np.random.default_rng(0).normal(size=(1_000_000, 20))
        X, y = many[:10_000], many[:10_000].sum(axis=1) + many[-10_000:, 0] > 0
    fitted = dl.ConstrainedClassifier(model).fit(X, y)
    peer = {"predict": lambda: fitted.predict(many)}
    ours, theirs = race(benchmark, lambda: fitted.reasons(many), peer, rounds=3)
    work = f"reasons for a million rows: {table}, {type(model).__name__}"
    card.no_slower(work, ours, "predict", theirs["predict"], at_most=5)
    card.check()
