"""Ten times the groups, limits or classes; and the work that follows a fit. All on one core."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import dualfit as dl
import workloads
from timing import best_seconds, duration, in_fresh_process, time_and_memory

pytestmark = [pytest.mark.usefixtures("one_core"), pytest.mark.filterwarnings("ignore")]

ROWS, COLUMNS = 10_000, 10


def grouped(groups, rows=ROWS, seed=0):
    """The group is a column like any other, and moves the score."""
    truth, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    slopes, shifts = truth.normal(size=COLUMNS) / 2, truth.normal(size=groups) / 2
    X = pd.DataFrame(rng.normal(size=(rows, COLUMNS))).add_prefix("x")
    codes = rng.integers(groups, size=rows)
    y = X.to_numpy() @ slopes + shifts[codes] + rng.logistic(size=rows) > 0
    return X.assign(g=pd.Categorical(codes.astype(str))), y


def by_group(count, rows=ROWS):
    return count, [dl.recall(by="g") >= 0.85], None, rows


def one_by_one(count):
    limits = [dl.log_loss(where={"g": str(k)}) <= 0.9 for k in range(count)]
    return count, limits, "g", ROWS


def fit_and_certify(groups, constraints, ignore, rows):
    (X, y), fresh = grouped(groups, rows), grouped(groups, rows, seed=1)
    model = dl.ConstrainedClassifier(constraints=constraints, ignore=ignore, n_jobs=1)
    return model, partial(model.fit, X, y), partial(model.certify, *fresh)


@pytest.mark.parametrize(
    ("kind", "few", "noun"), [(by_group, 40, "groups"), (one_by_one, 100, "limits")]
)
def test_ten_times_the_limits(card, kind, few, noun):
    times = []
    for count in few, 10 * few:
        model, *calls = fit_and_certify(*kind(count))
        times.append([best_seconds(call, 3) for call in calls])
        assert model.result_.status in ("optimal", "feasible")
    for call, short, long in zip(["fit", "certify"], *times, strict=True):
        card.no_slower(f"`{call}` with {10 * few:,} {noun}", long, f"{few} {noun}", short, 15)
    card.check()


def test_ten_times_the_classes(card):
    def timed(classes):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(ROWS, 20))
        y = np.argmax(X @ rng.normal(size=(20, classes)) / 3 + rng.gumbel(size=(ROWS, classes)), 1)
        free = dl.ConstrainedClassifier().fit(X, y).predict_proba(X)
        limit = -0.8 * np.log(free[y == 0, 0]).mean()
        model = dl.ConstrainedClassifier(constraints=[dl.log_loss(label=0) <= limit], n_jobs=1)
        taken = best_seconds(lambda: model.fit(X, y), 3)
        assert model.result_.status == "optimal"
        return taken

    card.no_slower("`fit` with 50 classes", timed(50), "5 classes", timed(5), 15)
    card.check()


def many_groups(rows):
    model, fit, certify = fit_and_certify(*by_group(rows // 200, rows))
    taken, added = time_and_memory(lambda: (fit(), certify()))
    assert model.result_.status == "feasible"
    return taken, added


def test_five_thousand_groups(card):
    (short, small), (long, large) = (in_fresh_process(many_groups, n) for n in (10**5, 10**6))
    work = "`fit` and `certify`, 5,000 groups on 1,000,000 rows"
    card.add(work, duration(long), "a tenth of both", duration(short), long / short)
    sizes = [f"{size / 1e6:.0f} MB" for size in (large, small)]
    card.add(
        "Memory that they add", sizes[0], "a tenth of both", sizes[1], large / small, at_most=15
    )
    card.check()


@pytest.mark.parametrize("kind", [dl.Linear, dl.Additive, dl.Kernel, dl.MLP])
def test_a_report_costs_no_more_than_the_fit(card, kind, tmp_path):
    (X, y), fresh = grouped(4), grouped(4, seed=1)
    limits = [dl.log_loss(label=True) <= 0.4]
    model = dl.ConstrainedClassifier(kind(), constraints=limits, n_jobs=1, random_state=0)
    fit = best_seconds(lambda: model.fit(X, y), 2)
    report = best_seconds(lambda: model.report(tmp_path / "report.html", *fresh), 2)
    beside = "its fit, or a second if that is longer"
    card.no_slower(f"`report` of `{kind.__name__}`", report, beside, max(fit, 1), 1)
    card.check()


def test_the_repair_costs_a_fraction_of_training(card, adult):
    def timed(repair):
        solver = dl.Stochastic(10, repair=repair)
        return best_seconds(lambda: workloads.fit_a(adult, solver=solver), 5)

    card.no_slower(
        "Problem A for ten epochs, with repair", timed(True), "without", timed(False), 1.3
    )
    card.check()
