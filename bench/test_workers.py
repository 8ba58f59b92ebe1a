"""Two one-thread workers beside two threads. DUALFIT_CLUSTER_ROWS shrinks it, for a trial."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor

import dask.array as da
import distributed
import numpy as np
import pytest

import dualfit as dl
from dualfit._cluster import hub
from dualfit._cluster.local import local_cluster
from timing import duration, memory, seconds

ROWS, COLUMNS = int(os.environ.get("DUALFIT_CLUSTER_ROWS", 10_000_000)), 50
L2 = 1e-4
LIMITS = [dl.log_loss(label=1) <= 0.5]


def features(half, out=None):
    return np.random.default_rng(half).standard_normal((ROWS // 2, COLUMNS), np.float32, out)


def labels(X):
    score = X @ np.linspace(-0.35, 0.35, COLUMNS, dtype=np.float32) - 1
    return (score + np.random.default_rng(int(abs(X[0, 0]) * 1e6)).logistic(size=len(X)) > 0) * 1


def fit(X, y, constraints, n_jobs):
    model = dl.ConstrainedClassifier(dl.Linear(L2), None, constraints, standardize=False)
    return model.set_params(n_jobs=n_jobs).fit(X, y).result_.objective


def least(function):
    return min(seconds(function) for _ in range(5))


def in_one_process():
    X = np.empty((2, ROWS // 2, COLUMNS), np.float32)
    y = np.concatenate([labels(features(half, X[half])) for half in range(2)])
    X = X.reshape(-1, COLUMNS)
    return fit(X, y, LIMITS, 2), least(lambda: fit(X, y, LIMITS, 2))


def on_workers(client):
    halves = [client.submit(features, i, workers=[w]) for i, w in enumerate(client.nthreads())]
    ys = client.map(labels, halves)
    distributed.wait(ys)
    return (
        da.concatenate([da.from_delayed(h, (ROWS // 2, COLUMNS), np.float32) for h in halves]),
        da.concatenate([da.from_delayed(y, (ROWS // 2,), int) for y in ys]),
    )


def sum_rounds(link, rows, count=200):
    link.sum(np.zeros(1))
    start = time.perf_counter()
    for _ in range(count):
        link.sum(np.zeros(64 * 64))
    return (time.perf_counter() - start) / count


def on_two_workers():
    with local_cluster(2, threads=1) as cluster, distributed.Client(cluster) as client:
        X, y = on_workers(client)
        objective = fit(X, y, LIMITS, 1)
        taken = least(lambda: fit(X, y, LIMITS, 1))
        a_round = hub.run(sum_rounds, {"X": X})[0]
        idle = least(lambda: hub.run(lambda *_: None, {"X": X, "y": y}))
    return objective, taken, a_round, idle, memory("VmHWM") / 2**20


def beside_dask_ml():
    from dask_ml.linear_model import LogisticRegression

    with local_cluster(2, threads=1) as cluster, distributed.Client(cluster) as client:
        X, y = on_workers(client)
        best, ours = fit(X, y, None, 1), seconds(lambda: fit(X, y, None, 1))
        peer = LogisticRegression(solver="lbfgs", C=1 / (L2 * ROWS), tol=1e-6)
        theirs = seconds(lambda: peer.fit(X, y))
        scores = X @ peer.coef_ + peer.intercept_
        loss = (da.logaddexp(0, scores) - y * scores).mean().compute()
    return ours, theirs, loss + L2 / 2 * peer.coef_ @ peer.coef_ - best


def apart(function):
    """In a new process, whose peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function).result()


def test_two_workers(card):
    objective, taken, a_round, idle, megabytes = apart(on_two_workers)
    expected, threads = apart(in_one_process)
    assert objective == pytest.approx(expected, abs=1e-9)
    work = f"{ROWS:,} × {COLUMNS}, two workers"
    card.no_slower(work, taken, "two threads", threads, at_most=1.3)
    card.add("the client's memory", f"{megabytes:.0f} MB", "", "500 MB", megabytes / 500, at_most=1)
    card.add("a round of sums", duration(a_round), "the fit", duration(taken), a_round / taken)
    card.add("a call with no work", duration(idle), "the fit", duration(taken), idle / taken)
    card.check()


def test_beside_dask_ml(card):
    pytest.importorskip("dask_ml")
    ours, theirs, excess = apart(beside_dask_ml)
    assert excess > -1e-8  # our objective is at least as low
    card.faster(f"{ROWS:,} × {COLUMNS}, unconstrained", ours, "dask-ml", theirs, at_least=1)
    card.check()
