"""Runs the command line: in this process where that will do, since a new one starts slowly."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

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
        f"import sys; sys.modules.update(dict.fromkeys({modules!r}));"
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
