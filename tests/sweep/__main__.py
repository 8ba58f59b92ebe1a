"""Runs the sweep, and fails if a figure is missed: python -m sweep 0:1000."""

import argparse
import json
import multiprocessing
import resource
import sys
import traceback
from multiprocessing.connection import wait
from pathlib import Path

import dualfit as dl

from .figures import figures
from .recheck import examine
from .tables import PUBLIC, public_data

HANG = 120  # seconds of processor time
FIRST_DIRTY = 100_000  # from here on, every odd seed has a dirty table
FIRST_CURVES = 1_000_000  # and from here on, every fourth is one of learnt.py


def seeds(text):
    first, _, end = text.partition(":")
    return range(int(first), int(end or int(first) + 1))


def _child(seed, most_rows, pipe):
    resource.setrlimit(resource.RLIMIT_CPU, (HANG, HANG))
    try:
        dirty, curves = (
            seed % 2 == 1 and seed >= FIRST_DIRTY,
            seed % 4 == 0 and seed >= FIRST_CURVES,
        )
        pipe.send(examine(seed, most_rows, dirty, curves))
    except Exception:
        pipe.send({"seed": seed, "broken": traceback.format_exc(-2)})


def run(waiting, most_rows, jobs):
    """Each problem has a process of its own, so that a crash or a hang is counted and survived."""
    context, running = multiprocessing.get_context("fork"), {}
    dl.ConstrainedClassifier().fit([[0], [1]], [0, 1])  # imports all, once
    for name in PUBLIC:
        public_data(name)
    while waiting or running:
        while waiting and len(running) < jobs:
            seed, (ours, theirs) = waiting.pop(0), context.Pipe(duplex=False)
            running[ours] = seed, context.Process(target=_child, args=(seed, most_rows, theirs))
            running[ours][1].start()
            theirs.close()
        for pipe in wait(running):
            seed, process = running.pop(pipe)
            try:
                record = pipe.recv()
            except EOFError:
                record = None
            process.join()
            yield record or {"seed": seed, "broken": f"ended with code {process.exitcode}"}


def main():
    parser = argparse.ArgumentParser("sweep", description=__doc__)
    parser.add_argument("seeds", nargs="+", type=seeds, help="seeds, or ranges such as 0:1000")
    parser.add_argument("--rows", type=int, default=50_000, help="the most in a table")
    parser.add_argument("--jobs", type=int, default=1, help="problems to run at a time")
    parser.add_argument("--out", type=Path, default="build/sweep.jsonl", help="a line a problem")
    arguments = parser.parse_args()
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    records = []
    with arguments.out.open("w", buffering=1) as out:
        waiting = [seed for some in arguments.seeds for seed in some]
        for record in run(waiting, arguments.rows, arguments.jobs):
            records.append(record)
            print(json.dumps(record), file=out)
    found = figures(records)
    for figure in found:
        if figure.faulty and figure.allowed is not None:
            print(f"{figure.name}: see seeds", *sorted(r["seed"] for r in figure.faulty))
    print("\n| With default settings | Found | Must be |\n|---|---|---|", *found, sep="\n")
    return any(figure.missed for figure in found)


if __name__ == "__main__":
    sys.exit(main())
