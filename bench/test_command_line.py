"""The command line's start-up time, its memory on a long file, and its reading of CSV."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import dualfit as dl
from dualfit._data.files import read_training
from support import datasets
from timing import race

pytestmark = pytest.mark.usefixtures("one_core")

DUALFIT = [sys.executable, "-m", "dualfit"]
# A child's peak starts from its parent's size, so the parent has to be a small process.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout


def test_help_starts_quickly(benchmark, card):
    peer = {"import numpy": lambda: run(sys.executable, "-c", "import numpy")}
    ours, theirs = race(benchmark, lambda: run(*DUALFIT, "--help"), peer)
    card.no_slower("dualfit --help", ours, "import numpy", theirs["import numpy"], at_most=2)
    card.check()


def test_predict_needs_no_more_memory_for_more_rows(card, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=100_000).round(2)
    frame = pd.DataFrame({"x": x, "g": random.choice(["a", "b"], len(x))})
    frame.assign(y=x > random.normal(size=len(x))).to_csv(tmp_path / "train.csv", index=False)
    model, new, out = (tmp_path / name for name in ("model", "new.csv", "out.csv"))
    run(*DUALFIT, "fit", tmp_path / "train.csv", "--target", "y", "-o", model)
    piece = frame.to_csv(index=False, header=False)

    def peak(rows):
        with open(new, "w") as file:
            file.writelines(["x,g\n", *[piece] * (rows // len(frame))])
        used = int(run(sys.executable, "-c", PEAK, *DUALFIT, "predict", model, new, "-o", out))
        with open(out, "rb") as file:
            assert sum(1 for _ in file) == rows + 1
        out.unlink()
        return used / 1024

    few, many = peak(1_000_000), peak(10_000_000)
    work = "memory of dualfit predict, 10 million rows"
    card.add(work, f"{many:.0f} MB", "1 million rows", f"{few:.0f} MB", many / few, at_most=1.5)
    card.check()


@pytest.fixture
def long_adult(tmp_path):
    header, rows = (datasets.folder() / "adult-train.csv").read_text().split("\n", 1)
    (tmp_path / "long.csv").write_text(f"{header}\n{rows * 30}")
    return tmp_path / "long.csv"


def test_reading_csv(benchmark, card, long_adult):
    peer = {"pandas": lambda: pd.read_csv(long_adult)}
    ours, theirs = race(benchmark, lambda: read_training(long_adult), peer, rounds=3)
    card.no_slower("reading Adult thirty times over", ours, "pandas", theirs["pandas"], at_most=1)
    found = read_training(long_adult).table["fnlwgt"]
    assert np.array_equal(found, pd.read_csv(long_adult).fnlwgt)
    card.check()


def test_predict_from_file_to_file(benchmark, card, long_adult, tmp_path):
    """The command pays for starting Python, and its peer does not."""
    model, out, theirs_out = (tmp_path / name for name in ("model", "ours.csv", "theirs.csv"))
    run(*DUALFIT, "fit", datasets.folder() / "adult-train.csv", "--target", "income", "-o", model)
    loaded = dl.load(model)

    def by_hand():
        probabilities = loaded.predict_proba(pd.read_csv(long_adult))
        pd.DataFrame(probabilities).to_csv(theirs_out, index=False)

    command = *DUALFIT, "predict", model, long_adult, "-o", out
    ours, theirs = race(benchmark, lambda: run(*command), {"pandas": by_hand}, rounds=2)
    peer = "read_csv, predict_proba, to_csv"
    card.no_slower("dualfit predict, a million rows", ours, peer, theirs["pandas"], at_most=0.5)
    assert np.array_equal(pd.read_csv(out).iloc[:, 1:], pd.read_csv(theirs_out))
    card.check()
