"""An estimator's parameters as JSON, so that a loaded one shows them as they were given."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from .._fitting import Trained
from .._measure import Constraint, Measure
from .._models import FAMILIES
from .._solvers import SOLVERS, solver_from_core

_SETTINGS: dict[str, Any] = {kind.__name__: kind for kind in (*FAMILIES, *SOLVERS)}


class _NotDataError(Exception):
    """Code, or a random generator. The loaded estimator gets what the model implies."""


def write_parameters(given: dict[str, Any], trained: Trained) -> dict[str, Any]:
    fitted = {repr(item): place for place, item in enumerate(_fitted_items(trained))}

    def write(value: Any) -> Any:
        if isinstance(value, np.bool_ | np.integer | np.floating):
            return float(value) if isinstance(value, np.floating) else value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, Measure | Constraint):
            # Its text is as good an argument, where set_params has changed it since the fit.
            return {"fitted": fitted[repr(value)]} if repr(value) in fitted else repr(value)
        if type(value) in _SETTINGS.values():
            return {"kind": type(value).__name__, "with": each(value.get_params())}
        if isinstance(value, tuple):
            return {"tuple": list(map(write, value))}
        if isinstance(value, Mapping):
            return {"dict": [[write(key), write(item)] for key, item in value.items()]}
        if isinstance(value, Iterable) and not isinstance(value, bytes):
            return list(map(write, value))
        raise _NotDataError

    def each(parameters: dict[str, Any]) -> dict[str, Any]:
        written = {}
        for name, value in parameters.items():
            with suppress(_NotDataError):
                written[name] = write(value)
        return written

    return each(given)


def read_parameters(written: dict[str, Any], trained: Trained) -> dict[str, Any]:
    def read(value: Any) -> Any:
        match value:
            case list():
                return list(map(read, value))
            case {"fitted": place}:
                return _fitted_items(trained)[place]
            case {"kind": kind, "with": given}:
                return _SETTINGS[kind](**{name: read(item) for name, item in given.items()})
            case {"tuple": items}:
                return tuple(read(items))
            case {"dict": pairs}:
                return dict(read(pairs))
        return value

    return _implied(trained) | {name: read(value) for name, value in written.items()}


def _fitted_items(trained: Trained) -> list[Measure | Constraint | None]:
    return [trained.requirements.objective, *trained.requirements.constraints]


def _implied(trained: Trained) -> dict[str, Any]:
    """Arguments that would train this model again. A file from C++ has no others."""
    specification = trained.model.specification
    declared = specification.declared
    implied: dict[str, Any] = {
        "model": trained.family,
        "objective": trained.requirements.objective,
        "constraints": trained.requirements.constraints or None,
        "ignore": specification.ignore or None,
        "missing": "impute" if specification.impute else "error",
        "standardize": specification.standardize,
        "min_level_rows": specification.min_level_rows or "auto",
        "unseen": specification.unseen,
        "solver": solver_from_core(trained.model.solver),
        "random_state": specification.seed,
        "y_range": declared.y_range,
        "x_bounds": declared.x_bounds or None,
        "max_weight": declared.max_weight,
        "equality_tol": declared.equality_tol,
    }
    if (certificate := trained.certificate) is not None:
        implied["confidence"] = certificate.confidence
    if trained.classes is None:
        implied["link"] = specification.task.link
    if trained.classes is not None:
        implied["threshold"] = specification.threshold or "auto"
        implied["generalize"] = specification.generalize
    if trained.classes is not None and specification.task.positive >= 0:
        implied["pos_label"] = trained.classes.tolist()[specification.task.positive]
    return implied
