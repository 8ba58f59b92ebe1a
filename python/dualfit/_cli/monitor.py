"""`dualfit monitor`: adds a file of outputs to a state of sums, and says if a limit is broken."""

import base64
import hashlib
import json
import os
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from .._audit import Monitor
from .._base.atomic import atomic_write
from .._estimators import load, trained_of
from .._fitting import Trained
from .._handover import Drift
from .._report import fingerprint
from .._requirements import Requirements
from .console import DONE, NOT_MET, Console
from .facts import of_certificate
from .output_drift import Histogram, drift_from, histograms
from .paths import check_outputs
from .saved import for_read_values, schema_of
from .scored import Scored, read_scored

_LOOK_SECONDS = 0.05
_MANY_LINES = 50
_FORMAT = "dualfit monitor 1"
# The options that the state keeps. The others say how to read one file.
_KEPT = (
    *("require", "confidence", "target", "decision", "probability", "prediction", "positive"),
    *("classes", "unit", "independent", "weight", "y_range", "max_weight", "equality_tol"),
)


@dataclass
class _Record:
    """What the state keeps beside the monitor."""

    batches: list[str] = field(default_factory=list)  # their fingerprints
    first: dict[str, Histogram] = field(default_factory=dict)  # of the first one's outputs
    model: str | None = None  # its path from the state's folder


def _checksum(state: dict[str, Any]) -> str:
    """A digit that changed in a sum would otherwise change verdicts unnoticed."""
    return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()


@contextmanager
def _alone_in(folder: str) -> Iterator[None]:
    """Or two runs at once would each save the state without the other's batch."""
    while not (lock := _core.try_lock(folder)):
        time.sleep(_LOOK_SECONDS)
    try:
        yield
    finally:
        del lock


def _resume(options: Namespace) -> tuple[Monitor, _Record]:
    """`options` take the saved values."""
    try:
        state = json.loads(Path(options.state).read_bytes())
        if state.pop("checksum") != _checksum(state) or state["format"] != _FORMAT:
            raise ValueError(state["format"])
        monitor, kept = Monitor.__new__(Monitor), {name: state["options"][name] for name in _KEPT}
        settings = state["settings"] | {"constraints": kept["require"]}
        monitor.__setstate__({"settings": settings, "sums": base64.b64decode(state["sums"])})
        record = _Record(**state["record"])
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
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
    return monitor, record


def _fingerprint(path: str, scored: Scored) -> str:
    """Of the file, since two batches may by chance agree in the few columns that are read."""
    if not os.path.isfile(path):
        columns = dict(scored.given["sensitive_features"] or {})
        for name, values in scored.given.items():
            if name != "sensitive_features" and values is not None:
                columns |= {f"{name} {j}": each for j, each in enumerate(np.atleast_2d(values.T))}
        return fingerprint(columns, [])
    lines = Path(path).read_bytes().splitlines()
    # Many different lines do not come together again by chance, in whatever order.
    if len(set(lines)) >= max(_MANY_LINES, len(lines) / 2):
        lines.sort()
    return "SHA-256 " + hashlib.sha256(b"\n".join(lines)).hexdigest()


def _save(options: Namespace, monitor: Monitor, record: _Record) -> None:
    own: dict[str, Any] = monitor.__getstate__()
    state = {
        "format": _FORMAT,
        "options": {name: getattr(options, name) for name in _KEPT},
        "settings": own["settings"] | {"constraints": None},
        "record": asdict(record),
        "sums": base64.b64encode(own["sums"]).decode(),
    }
    with atomic_write(options.state) as file:
        file.write(json.dumps(state | {"checksum": _checksum(state)}).encode())


def _trained(options: Namespace, record: _Record, folder: str) -> Trained | None:
    """The model that is named now, or else the one that was named last."""
    if options.model is not None:
        record.model = os.path.relpath(os.path.realpath(options.model), folder)
    if record.model is None:
        return None
    path = options.model or os.path.join(folder, record.model)
    if not os.path.exists(path):
        raise ValueError(f"{path}: there is no such model. Give its place with --model.")
    return trained_of(load(path).set_params(n_jobs=options.jobs))


def _drift(trained: Trained | None, record: _Record, scored: Scored) -> tuple[str, Drift] | None:
    """A heading and its table. A first batch, with no model, has nothing to be compared with."""
    if trained is not None:
        reader = replace(trained, model=for_read_values(trained.model))
        return "Drift since training", Drift.of(reader.drift(scored.features))
    if not record.batches:
        return None
    return "Drift since the first batch", drift_from(record.first, scored.outputs)


def run(options: Namespace, console: Console) -> int:
    check_outputs({"STATE": options.state}, [options.data, *filter(None, [options.model])])
    with _alone_in(folder := os.path.dirname(os.path.realpath(options.state))):
        monitor, record = _resume(options) if os.path.exists(options.state) else (None, _Record())
        if not options.require:
            raise ValueError("A new monitor needs something to watch. Add --require.")
        required, trained = (
            Requirements.read(None, options.require),
            _trained(options, record, folder),
        )
        features = None if trained is None else schema_of(trained.model)
        scored = read_scored(options, required, features=features)
        if (own := _fingerprint(options.data, scored)) in record.batches:
            raise ValueError(f"{options.data}: was added already, and must not count twice.")
        options.confidence = options.confidence or 0.95
        monitor = monitor or Monitor(options.require, options.confidence, **scored.settings)
        monitor.update(**scored.given)
        drift = _drift(trained, record, scored)
        record.first = record.first or histograms(scored.outputs)
        record.batches.append(own)
        _save(options, monitor, record)
    for note in scored.notes:
        console.note(note)
    batches = len(record.batches)
    console.say(f"Added {scored.description}, as batch {batches} of {options.state}")
    if drift is not None:
        console.say(f"\n{drift[0]}\n{drift[1]}")
    console.say(f"\nOn all the batches\n{monitor}")
    found = of_certificate(monitor._found)
    console.facts |= {"violated": monitor.violated, "batches": batches}
    console.facts |= {key: found[key] for key in ("confidence", "rows", "requirements")}
    console.facts["drift"] = None if drift is None else drift[1].to_dict()
    return NOT_MET if monitor.violated else DONE
