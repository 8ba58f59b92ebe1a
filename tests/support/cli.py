"""Runs the command line: in this process where that will do, since a new one starts slowly."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np
import pandas as pd

from dualfit._cli import main

COMMAND = [sys.executable, "-m", "dualfit"]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.out, parse_constant=refuse)


def dualfit(*arguments):
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        status = main(list(map(str, arguments)))
    return Ran(status, *(stream.buffer.getvalue().decode() for stream in streams))


def without(modules, *arguments):
    """In a new process, where `modules` cannot be imported."""
    script = (
        "import sys\n"
        "class Absent:\n"
        "    def find_spec(name, *_):\n"
        f"        if name in {modules!r}: raise ModuleNotFoundError(name, name=name)\n"
        "sys.meta_path.insert(0, Absent)\n"
        "from dualfit._cli import main; sys.exit(main())"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True
    )
    return Ran(done.returncode, done.stdout, done.stderr)


def refusal(*arguments):
    """The one line that bad input gets."""
    ran = dualfit(*arguments)
    assert ran.status == 2, ran
    (message,) = [line for line in ran.err.splitlines() if not line.startswith("Note: ")]
    return message


def loans(rows, seed=0):
    """Applicants, of whom a plain model approves fewer in the south."""
    random = np.random.default_rng(seed)
    south = random.random(rows) < 0.4
    income = random.normal(50 - 8 * south, 10).round(1)
    years = random.integers(0, 30, rows)
    job = random.choice(["clerk", "nurse", "driver"], rows)
    score = (income - 47) / 6 + (years - 15) / 10 + (job == "nurse") + random.logistic(size=rows)
    return pd.DataFrame(
        {
            "id": [f"{row:06d}" for row in range(rows)],
            "income": income,
            "years": years,
            "job": job,
            "region": np.where(south, "south", "north"),
            "repaid": np.where(score > 0, "yes", "no"),
        }
    )


def saved(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


def table(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
