"""Every default, on real tables and one core, beside boosted trees and explainable boosting."""

import numpy as np
import pytest
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from scipy.stats import gmean
from sklearn.model_selection import train_test_split

import dualfit as dl
from real_tables import Table, add_losses
from support import datasets
from timing import best_seconds, seconds

pytestmark = [pytest.mark.usefixtures("one_core"), pytest.mark.filterwarnings("ignore")]

# The most for the mean loss, the worst table's loss and the mean time, each over LightGBM's.
TARGETS = {
    "`MLP`": (dl.MLP(), 1.00, 1.08, 1.5),
    "`Additive`": (dl.Additive(), 1.02, 1.12, 2),
    "`Additive(pairs=0)`": (dl.Additive(pairs=0), None, None, 0.7),
    "`Kernel`": (dl.Kernel(), 1.03, 1.18, 5),
}


@pytest.fixture(scope="module")
def tables():
    return {name: Table.named(name) for name in datasets.ACCURACY_TABLES}


@pytest.mark.parametrize("name", TARGETS)
def test_beside_lightgbm(card, tables, name):
    model, mean, worst, time = TARGETS[name]
    trials = [(t.trial(t.ours(model)), t.trial(t.trees())) for t in tables.values()]
    (losses, times), (their_losses, their_times) = np.transpose(trials, (1, 2, 0))
    add_losses(card, f"{name}: test loss", gmean(losses), "LightGBM", gmean(their_losses), mean)
    at = np.argmax(losses / their_losses)
    work = f"{name}: its worst table, {list(tables)[at]}"
    add_losses(card, work, losses[at], "LightGBM", their_losses[at], worst)
    card.no_slower(f"{name}: fit", gmean(times), "LightGBM", gmean(their_times), time)
    card.check()


def test_curves_beside_ebm(card, tables):
    """One bag of EBM's fourteen, which differ little without pairs, keeps this to minutes."""
    ours = gmean([t.trial(t.ours(dl.Additive(pairs=0)), 1)[0] for t in tables.values()])
    theirs = gmean([t.trial(t.ebm(interactions=0, outer_bags=1), 1)[0] for t in tables.values()])
    add_losses(
        card, "`Additive(pairs=0)`: test loss", ours, "EBM, no pairs, one bag", theirs, 1.005
    )
    card.check()


def test_speed_beside_ebm(card, tables):
    table = tables["phoneme"]  # the smallest, since EBM takes many minutes on the others
    ours, theirs = table.trial(table.ours(dl.Additive()))[1], table.trial(table.ebm(), 1)[1]
    card.faster("`Additive`: fit on phoneme", ours, "EBM", theirs, 20)
    card.check()


def test_predicting(card, tables):
    times = []
    for t in tables.values():
        fits = t.ours(dl.Additive()).fit(t.X, t.y), t.trees().fit(t.X, t.y)
        times.append([best_seconds(lambda t=t, fit=fit: t.predict(fit), 5) for fit in fits])
    ours, theirs = gmean(times)
    card.faster("`Additive`: predict", ours, "LightGBM", theirs, 5)
    card.check()


@pytest.mark.parametrize("kind", [dl.MLP, dl.Kernel])
@pytest.mark.parametrize("name", ["compas", "german", "communities"])
def test_small_tables_lose_nothing_by_learnt_inputs(card, name, kind):
    X, y = getattr(datasets, name)()
    losses = []
    for seed in range(5):
        a, b, c, d = train_test_split(X, y, test_size=1 / 3, random_state=seed)
        table = Table(datasets.Split(a, c, b, d), name == "communities")
        losses.append([table.trial(table.ours(kind(inputs=i)), 1)[0] for i in ("auto", "standard")])
    ours, before = np.mean(losses, axis=0)
    add_losses(card, f"`{kind.__name__}` on {name}", ours, '`inputs="standard"`', before, 1.01)
    card.check()


def test_parity_with_sex_hidden(card, tables):
    t = tables["adult"]
    peer = ExponentiatedGradient(t.trees(), DemographicParity(difference_bound=0.02))
    theirs = seconds(lambda: peer.fit(t.X.drop(columns="sex"), t.y, sensitive_features=t.X.sex))
    for model in dl.Additive(), dl.MLP():
        name = f"`{type(model).__name__}`, Adult, parity ≤ 0.02"
        fit = t.ours(model, constraints=[dl.demographic_parity("sex") <= 0.02], ignore="sex")
        card.faster(name, t.trial(fit)[1], "Fairlearn over LightGBM", theirs, 15)
        accuracy = fit.score(t.X_test, t.y_test)
        card.add(f"{name}: accuracy", f"{accuracy:.2%}", "the goal", "85.3%", accuracy / 0.853, 1)
    card.check()
