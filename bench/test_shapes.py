"""Monotone models beside monotone boosted trees, and beside their own free fits."""

import pytest
from glum import GeneralizedLinearRegressor
from pygam import PoissonGAM, s
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import train_test_split

import dualfit as dl
from real_tables import Table, add_losses
from support import datasets
from timing import best_seconds, seconds

pytestmark = [pytest.mark.usefixtures("one_core"), pytest.mark.filterwarnings("ignore")]

# Each column's direction, and the groups for a limit on parity.
SENSIBLE = {
    "hmda": (
        {
            "loan_to_value_ratio_std": 1,
            "debt_to_income_ratio_std": 1,
            "income_std": -1,
            "property_value_std": -1,
        },
        "sex",
    ),
    "adult": ({"education_num": 1, "hours_per_week": 1, "capital_gain": 1}, "sex"),
    "bank": ({"balance": 1, "campaign": -1, "previous": 1}, "marital"),
}


@pytest.mark.parametrize("kind", [dl.Additive, dl.MLP])
@pytest.mark.parametrize("name", SENSIBLE)
def test_monotone(card, name, kind):
    table, (signs, groups), work = (
        Table.named(name),
        SENSIBLE[name],
        f"Monotone `{kind.__name__}`, {name}",
    )
    shapes = [(dl.increasing if sign > 0 else dl.decreasing)(c) for c, sign in signs.items()]
    trees = table.trees(monotone_constraints=[signs.get(c, 0) for c in table.X])
    loss, taken = table.trial(table.ours(kind(), constraints=shapes))
    add_losses(
        card, f"{work}: test loss", loss, "monotone LightGBM", table.trial(trees, 1)[0], 1.015
    )
    card.no_slower(f"{work}: fit", taken, "its free fit", table.trial(table.ours(kind()))[1], 2)
    parity = [dl.demographic_parity(groups) <= 0.05]
    both, alone = (
        table.trial(table.ours(kind(), constraints=c), 2)[1] for c in (shapes + parity, parity)
    )
    card.no_slower(f"{work}, with parity: fit", both, "parity alone", alone, 2)
    card.check()


def test_a_monotone_tariff(card):
    """Claims rise with the bonus-malus level and the car's power."""
    X, exposure, claims, _ = datasets.motor_table("bemtpl97")
    X = X[["bm", "power", "ageph", "agec", "long", "lat"]].astype(float)
    X, X_test, y, y_test, exposure, tested = train_test_split(X, claims, exposure, random_state=0)
    X_test = X_test.clip(X.min(), X.max(), axis=1)  # glum's splines refuse what lies outside
    shapes = [dl.increasing("bm"), dl.increasing("power")]
    ours = dl.ConstrainedRegressor(dl.Additive(), dl.poisson(), shapes, n_jobs=1)
    rising = s(0, constraints="monotonic_inc") + s(1, constraints="monotonic_inc")
    gam = PoissonGAM(rising + s(2) + s(3) + s(4) + s(5))
    glm = GeneralizedLinearRegressor(
        family="poisson",
        alpha=1e-6,
        formula=" + ".join(f"bs({column}, df=8)" for column in X),
        monotonic_constraints=dict.fromkeys(["bm", "power"], "increasing"),
    )
    taken = best_seconds(lambda: ours.fit(X, y, exposure=exposure), 2)
    theirs, name, peer = min(
        (seconds(lambda: gam.fit(X, y.to_numpy(), exposure.to_numpy())), "pyGAM", gam),
        (seconds(lambda: glm.fit(X, y / exposure, sample_weight=exposure)), "glum", glm),
    )
    work = "Monotone Poisson `Additive`, bemtpl97"
    card.faster(f"{work}: fit", taken, f"{name}, the faster of glum and pyGAM", theirs, 3)
    own, other = (
        mean_poisson_deviance(y_test / tested, fit.predict(X_test), sample_weight=tested)
        for fit in (ours, peer)
    )
    add_losses(card, f"{work}: test deviance", own, name, other, 1)
    card.check()
