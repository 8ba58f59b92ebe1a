"""Fair timing: contenders take turns in one run, on the same cores, and each keeps its best."""

import ctypes
import json
import multiprocessing
import os
import time
from contextlib import contextmanager
from pathlib import Path

from threadpoolctl import threadpool_limits

from dualfit import _core

RESULTS = Path(__file__).parent.parent / "build" / "bench"
CORES = sorted(os.sched_getaffinity(0))


@contextmanager
def cores(count):
    """Confines every thread of this process, a peer's own pool included."""

    def confine(allowed):
        for thread in os.listdir("/proc/self/task"):
            try:
                os.sched_setaffinity(int(thread), allowed)
            except ProcessLookupError:
                continue

    confine(CORES[:count])
    try:
        with threadpool_limits(count):
            yield
    finally:
        confine(CORES)


def memory(field):
    """Bytes, by /proc's name. Unlike getrusage's peak, VmHWM is not inherited from a parent."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def time_and_memory(function):
    """Its seconds, and the most bytes that it adds."""
    ctypes.CDLL(None).malloc_trim(0)  # or it reuses freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # forgets earlier peaks
    before = memory("VmRSS")
    return seconds(function), memory("VmHWM") - before


def in_fresh_process(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def best_seconds(function, rounds):
    return min(seconds(function) for _ in range(rounds))


def race(benchmark, ours, peers, rounds=5, patience=4.0):
    """The best time of `ours` and of each peer. A peer rests once it has had `patience` seconds."""
    times = {name: [] for name in peers}

    def peers_turn():
        for name, peer in peers.items():
            if sum(times[name]) < patience:
                times[name].append(seconds(peer))

    benchmark.pedantic(ours, setup=peers_turn, rounds=rounds)
    return benchmark.stats.stats.min, {name: min(taken) for name, taken in times.items()}


class Scorecard:
    """Records each figure for the docs, and remembers the targets that were missed."""

    def __init__(self, topic, name):
        self.topic = topic
        self.path = RESULTS / _core.instruction_set() / f"{name}.json"
        self.rows = []

    def add(self, work, ours, beside, theirs, ratio, at_least=None, at_most=None, speedup=False):
        met, target = True, ""
        if at_least is not None:
            met, target = ratio >= at_least, f"≥ {at_least:.4g}"
        elif at_most is not None:
            met, target = ratio <= at_most, f"≤ {at_most:.4g}"
        self.rows.append(
            {"work": work, "ours": ours, "beside": beside, "theirs": theirs}
            | {"ratio": ratio, "target": target, "met": bool(met), "speedup": speedup}
        )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(
            json.dumps({"at": time.time(), "topic": self.topic, "rows": self.rows})
        )

    def faster(self, work, ours, beside, theirs, at_least=None):
        self.add(
            work, duration(ours), beside, duration(theirs), theirs / ours, at_least, speedup=True
        )

    def no_slower(self, work, ours, beside, theirs, at_most):
        self.add(work, duration(ours), beside, duration(theirs), ours / theirs, at_most=at_most)

    def check(self):
        missed = [row for row in self.rows if not row["met"]]
        assert not missed, "\n".join(map(str, missed))


def duration(value):
    return f"{value:.3g} s" if value >= 0.9995 else f"{1000 * value:.3g} ms"
