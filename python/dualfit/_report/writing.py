"""A report from Python, where the rows may or may not be held out."""

import os
from contextlib import suppress
from typing import Any

from .. import _core
from .._base.atomic import atomic_write
from .._estimators.assessed import Assessed
from .evidence import gather
from .page import render
from .rates import Rows


def write_report(
    model: Assessed,
    path: str | os.PathLike[str],
    rows: Rows | None,
    confidence: float,
    declared: dict[str, Any],
) -> None:
    certificate, held_out = getattr(model, "certificate_", None), False
    if rows is not None:
        with suppress(_core.TrainingRowsError):
            certificate, held_out = model.certify(*rows, confidence=confidence, **declared), True
    elif declared:
        raise TypeError(f"report takes {next(iter(declared))} only together with X and y.")
    page = render(gather(model, certificate, rows, held_out, confidence))
    with atomic_write(path) as stream:
        stream.write(page)
