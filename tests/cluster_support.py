"""A real cluster of worker processes, and ways to spread a frame over it."""

import gc
import threading
import time
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd


def population(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.lognormal(10, 0.5, rows),
            "age": rng.integers(18, 80, rows),
            "debt": rng.normal(size=rows),
            "job": rng.choice(["clerk", "farmer", "nurse"], rows),
            "sex": rng.choice(["f", "m"], rows, p=[0.35, 0.65]),
        }
    )
    frame.loc[rows - 30 :, "job"] = "pilot"  # a level that only the last partition has
    score = np.log(frame.income) - 10 - frame.debt + (frame.sex == "m") - (frame.job == "clerk")
    frame["amount"] = 1000 + 50 * (score + rng.normal(size=rows))
    frame["repaid"] = np.where(score + rng.logistic(size=rows) > 0.5, "yes", "no")
    return frame


def spread(frame, shares=(0.3, 0.3, 0.4)):
    """Partitions with these shares of the rows, in order."""
    edges = np.round(np.cumsum([0, *shares]) * len(frame)).astype(int)
    parts = [dask.delayed(frame.iloc[a:b]) for a, b in pairwise(edges)]
    return dd.from_delayed(parts, meta=frame.iloc[:0], verify_meta=False)


def split(frame, target="repaid"):
    return frame.drop(columns=["amount", "repaid"]), frame[target]


def resize(client, workers):
    client.cluster.scale(workers)
    until(lambda: len(client.nthreads()) == workers)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def assert_workers_hold_nothing(client):
    def held(dask_worker):
        from dualfit import _core
        from dualfit._cluster import link, tree

        threads = [t for t in threading.enumerate() if t.name == "dualfit-shard"]
        gc.collect()
        shards = [each for each in gc.get_objects() if type(each) in (link.Link, _core.Data)]
        return list(map(str, [*dask_worker.data, *threads, *tree._RUNNING, *shards]))

    deadline = time.monotonic() + 10
    while any((found := client.run(held)).values()):
        assert time.monotonic() < deadline, found
        time.sleep(0.1)
