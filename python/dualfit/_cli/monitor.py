"""`dualfit monitor`: adds a file of outputs to a state of sums, and says if a limit is broken."""

import base64
import fcntl
import hashlib
import json
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .._audit import Monitor
from .._base.atomic import atomic_write
from .._report import fingerprint
from .._requirements import Requirements
from .console import DONE, NOT_MET, Console
from .facts import of_certificate
from .paths import check_outputs
from .scored import Scored, read_scored

_FORMAT = "dualfit monitor 1"
# The options that the state keeps. The others say how to read one file.
_KEPT = (
    *("require", "confidence", "target", "decision", "probability", "prediction", "positive"),
    *("classes", "unit", "independent", "weight", "y_range", "max_weight", "equality_tol"),
)


@contextmanager
def _alone_in(folder: str) -> Iterator[None]:
    """Or two runs at once would each save the state without the other's batch."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _resume(options: Namespace) -> tuple[Monitor, list[str]]:
    """The saved monitor and its batches' fingerprints. `options` take the saved values."""
    try:
        state = json.loads(Path(options.state).read_bytes())
        if state["format"] != _FORMAT:
            raise ValueError(state["format"])
        monitor, kept = Monitor.__new__(Monitor), {name: state["options"][name] for name in _KEPT}
        settings = state["settings"] | {"constraints": kept["require"]}
        monitor.__setstate__({"settings": settings, "sums": base64.b64decode(state["sums"])})
        batches = list(state["batches"])
    except (LookupError, RecursionError, TypeError, ValueError):
        raise ValueError(
            f"{options.state}: is not a monitor's state, or is damaged. The state comes before the "
            "data; to start afresh, name a new file."
        ) from None
    for name, value in kept.items():
        if getattr(options, name) not in (None, [], False, value):
            raise ValueError(
                f"{options.state}: was started with another --{name.replace('_', '-')}. Leave the "
                "option out, or name a new state."
            )
        setattr(options, name, value)
    return monitor, batches


def _fingerprint(path: str, scored: Scored) -> str:
    """Of the file, since two batches may by chance agree in the few columns that are read."""
    if not os.path.isfile(path):
        columns = dict(scored.given["sensitive_features"] or {})
        for name, values in scored.given.items():
            if name != "sensitive_features" and values is not None:
                columns |= {f"{name} {j}": each for j, each in enumerate(np.atleast_2d(values.T))}
        return fingerprint(columns, [])
    with open(path, "rb") as file:
        return f"SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()}"


def _save(options: Namespace, monitor: Monitor, batches: list[str]) -> None:
    own: dict[str, Any] = monitor.__getstate__()
    state = {
        "format": _FORMAT,
        "options": {name: getattr(options, name) for name in _KEPT},
        "settings": own["settings"] | {"constraints": None},
        "batches": batches,
        "sums": base64.b64encode(own["sums"]).decode(),
    }
    with atomic_write(options.state) as file:
        file.write(json.dumps(state, indent=1).encode())


def run(options: Namespace, console: Console) -> int:
    check_outputs({"STATE": options.state}, [options.data])
    with _alone_in(os.path.dirname(os.path.realpath(options.state))):
        monitor, batches = _resume(options) if os.path.exists(options.state) else (None, [])
        if not options.require:
            raise ValueError("A new monitor needs something to watch. Add --require.")
        scored = read_scored(options, Requirements.read(None, options.require))
        if (own := _fingerprint(options.data, scored)) in batches:
            raise ValueError(f"{options.data}: was added already, and must not count twice.")
        options.confidence = options.confidence or 0.95
        monitor = monitor or Monitor(options.require, options.confidence, **scored.settings)
        _save(options, monitor.update(**scored.given), [*batches, own])
    for note in scored.notes:
        console.note(note)
    console.say(
        f"Added {scored.description}, as batch {len(batches) + 1} of {options.state}\n{monitor}"
    )
    found = of_certificate(monitor._found)
    console.facts |= {"violated": monitor.violated, "batches": len(batches) + 1}
    console.facts |= {key: found[key] for key in ("confidence", "rows", "requirements")}
    return NOT_MET if monitor.violated else DONE
