"""One set of defaults meets a binding limit on each group's loss, on four public data sets."""

import warnings

import pytest

import dualfit as dl
from support import datasets
from support.generated import by_group, kind, row_losses


def least_worst_loss(fit, measure, free, proofs):
    """The least that any fit reached: by bisection on proofs, or by asking a network for 0."""
    with warnings.catch_warnings(action="ignore", category=dl.UnmetConstraintsWarning):
        if not proofs:
            return fit(measure <= 0)[1]
        low, high = 0, free
        while high - low > 0.05 * (free - high) + 1e-6:
            result, worst = fit(measure <= (low + high) / 2)
            low, high = (low, worst) if result.met.all() else ((low + high) / 2, high)
        return high


@pytest.mark.parametrize(
    "model", [dl.MLP(hidden=(256,), activation="sigmoid"), dl.Linear()], ids=kind
)
@pytest.mark.parametrize(
    ("name", "by"),
    [("compas", "race"), ("german", "sex"), ("communities", "black_share"), ("drug", "gender")],
)
def test_a_limit_halfway_to_the_least_is_met(name, by, model):
    X, y = getattr(datasets, name)()
    regression = name == "communities"
    estimator = dl.ConstrainedRegressor if regression else dl.ConstrainedClassifier
    loss = dl.squared_error if regression else dl.log_loss

    def fit(*constraints):
        fitted = estimator(model, constraints=constraints, random_state=0).fit(X, y)
        return fitted.result_, by_group(row_losses(fitted, X, y), X[by]).max()

    _, free = fit()
    least = least_worst_loss(fit, loss(by=by), free, proofs=isinstance(model, dl.Linear))
    assert least < 0.9999 * free
    limit = (free + least) / 2
    result, worst = fit(loss(by=by) <= limit)
    assert result.status == ("optimal" if isinstance(model, dl.Linear) else "feasible")
    assert worst <= limit * (1 + 1e-6)
    assert result.values.max() == pytest.approx(worst, rel=1e-9)
