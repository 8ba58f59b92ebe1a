"""Monotone models beside monotone boosted trees, and beside their own free fits."""

import pytest

import dualfit as dl
from real_tables import Table, add_losses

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
