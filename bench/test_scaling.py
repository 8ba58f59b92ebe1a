"""More threads, more rows, and busy neighbours."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

import dualfit as dl
import workloads
from timing import (
    CORES,
    best_seconds,
    cores,
    duration,
    in_fresh_process,
    race,
    seconds,
    time_and_memory,
)

pytestmark = pytest.mark.filterwarnings("ignore::dualfit.UnmetConstraintsWarning")
needs_two_cores = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")

THREADED = {
    "problem A": lambda adult: partial(workloads.fit_a, adult, solver=workloads.epochs(20)),
    "the dense epoch": lambda _: partial(
        workloads.fit_groups,
        workloads.dense(200_000, 128, dtype=np.float32),
        (256, 256),
        8,
        workloads.epochs(1),
    ),
    "1,000,000 × 100": lambda _: workloads.dense(1_000_000, 100).fit,
    "`Additive`": lambda adult: partial(workloads.fit_additive, adult),
    "the kernel": lambda adult: partial(
        workloads.problem_b(adult).fit, dl.Kernel(gamma=0.02, l2=1e-4)
    ),
}


@needs_two_cores
@pytest.mark.parametrize("name", THREADED)
def test_two_threads(benchmark, card, adult, name):
    fit, square = THREADED[name](adult), np.ones((2048, 2048), "f4")

    def product(threads):
        with cores(threads):
            return min(seconds(lambda: square @ square) for _ in range(3))

    gain = product(1) / product(2)  # shown, to tell a busy machine from a slow fit
    with cores(2):
        two, theirs = race(benchmark, partial(fit, n_jobs=2), {"one": partial(fit, n_jobs=1)}, 3)
    beside = f"one thread (numpy's product gains {gain:.2f})"
    card.faster(f"Two threads on {name}", two, beside, theirs["one"], at_least=1.75)
    card.check()


def measure_fit(kind, rows):
    """In a fresh process: the whole fit's seconds over its steps, and the most bytes it adds."""
    problem = workloads.dense(rows, 50, dtype=np.float32)
    codes = problem.group.astype(np.float32)

    rows_of = {"where": {"group": 1}}
    limit = (
        dl.recall(**rows_of) >= 0.6
        if kind == "rate limit"
        else dl.log_loss(label=1, **rows_of) <= 0.55
    )

    def fit(count):
        return dl.ConstrainedClassifier(
            {"network": dl.MLP(inputs="standard"), "additive model": dl.Additive()}.get(kind),
            constraints=[limit],
            solver=dl.Stochastic(1, 256) if kind == "network" else "auto",
            n_jobs=1,
        ).fit(problem.X[:count], problem.y[:count], sensitive_features={"group": codes[:count]})

    fit(2000)
    fits = []
    taken, added = time_and_memory(lambda: fits.append(fit(rows)))
    return taken / len(fits[0].result_.history["seconds"]), added


@pytest.mark.parametrize("kind", ["linear model", "rate limit", "network", "additive model"])
def test_ten_times_the_rows(card, kind):
    (short, small), (long, large) = (in_fresh_process(measure_fit, kind, n) for n in (10**6, 10**7))
    sizes = [f"{size / 1e6:.0f} MB" for size in (large, small, 4 * 50 * 10_000_000)]
    card.no_slower(f"A step on 10,000,000 × 50, {kind}", long, "1,000,000 rows", short, 12)
    work = f"Memory that its fit adds, {kind}"
    card.add(work, sizes[0], "1,000,000 rows", sizes[1], large / small, at_most=10)
    card.add(work, sizes[0], "the float32 input", sizes[2], large / 2e9, at_most=0.5)
    card.check()


@pytest.mark.parametrize("growing", ["columns", "levels"])
def test_an_additive_model_of_ten_times_the_table(card, growing):
    def timed(factor):
        rng = np.random.default_rng(0)
        rows, columns = (20_000, 50 * factor) if growing == "columns" else (20_000 * factor, 5)
        X = {f"x{j}": rng.normal(size=rows) for j in range(columns)}
        score = sum(np.sin(x) for x in X.values()) * 3 / columns**0.5
        if growing == "levels":
            codes = rng.integers(1000 * factor, size=rows)
            X["shop"] = pd.Categorical(codes.astype(str))
            score += rng.normal(size=1000 * factor)[codes]
        y = score + rng.logistic(size=rows) > 0
        return best_seconds(lambda: dl.ConstrainedClassifier(dl.Additive(), n_jobs=1).fit(X, y), 2)

    work = {"columns": "500 columns", "levels": "10,000 levels on 200,000 rows"}[growing]
    card.no_slower(f"`Additive` on {work}", timed(10), "a tenth of that", timed(1), 15)
    card.check()


@needs_two_cores
def test_beside_a_busy_process(benchmark, card, adult):
    fit = partial(workloads.fit_a, adult, solver=workloads.epochs(20))
    with cores(2), subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            two, theirs = race(
                benchmark, partial(fit, n_jobs=2), {"one": partial(fit, n_jobs=1)}, 3
            )
        finally:
            busy.kill()
    card.no_slower(
        "Problem A on two threads, beside a busy process", two, "one thread", theirs["one"], 1.5
    )
    card.check()


@needs_two_cores
def test_inside_a_parallel_search(card, adult):
    def search(n_jobs, threads):
        estimator = dl.ConstrainedClassifier(
            dl.MLP((256,), inputs="standard"), n_jobs=threads, random_state=0
        )
        grid = GridSearchCV(
            estimator, {"model__l2": [1e-4, 1e-3]}, cv=2, refit=False, n_jobs=n_jobs
        )
        return min(seconds(lambda: grid.fit(adult.X, adult.y)) for _ in range(3))

    with cores(2):
        alone, crowded = search(1, 1), search(2, 2)
    work = "GridSearchCV(n_jobs=2), each fit on two threads"
    card.add(
        work, duration(crowded), "all on one thread", duration(alone), crowded / alone, at_most=1.5
    )
    card.check()
