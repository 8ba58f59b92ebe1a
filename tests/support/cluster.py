"""A real cluster of worker processes, and ways to spread a frame over it."""

import gc
import threading
import time
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
from distributed.comm.tcp import TCP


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


def made_on_workers(client, rows, columns=3):
    """X, y and weights, of which each worker makes its own share."""

    def make(seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(share, columns))
        return np.c_[X, X[:, :3].sum(1) + rng.logistic(size=share) > 1, rng.uniform(0.5, 1, share)]

    workers = client.nthreads()
    share = rows // len(workers)
    parts = [client.submit(make, rows + i, workers=[w]) for i, w in enumerate(workers)]
    distributed.wait(parts)
    table = da.concatenate([da.from_delayed(part, (share, columns + 2), float) for part in parts])
    return table[:, :-2], table[:, -2], table[:, -1]


def bytes_sent(client, call):
    """What all the processes write to their sockets, but for heartbeats."""

    def start():
        async def write(comm, message, *arguments, **options):
            size = await plain(comm, message, *arguments, **options)
            if not (isinstance(message, dict) and message.get("op") == "heartbeat_worker"):
                write.total += size
            return size

        plain = write.plain = TCP.write
        write.total, TCP.write = 0, write

    def stop():
        counted, TCP.write = TCP.write, TCP.write.plain
        return counted.total

    stealing = client.cluster.scheduler.extensions["stealing"]  # which moves rows, by chance
    client.sync(stealing.stop), client.run(start), start()
    try:
        call()
    finally:
        total = stop() + sum(client.run(stop).values())
        client.sync(stealing.start)
    return total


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

    gc.collect()  # an earlier test may have left its own futures in a cycle
    deadline = time.monotonic() + 10
    while any((found := client.run(held)).values()):
        assert time.monotonic() < deadline, found
        time.sleep(0.1)
