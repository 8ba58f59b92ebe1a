"""Estimators into the core's model file, and into and out of pickles.

The core's model says what was learnt. What only Python knows (the labels' type, the columns that
the model ignored, the constructor's arguments as they were given) rides in its metadata, as JSON.
"""

import base64
import inspect
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.tables import Table
from .._estimators.fitted import Fitted
from .._measure.tree import Between, Constraint, Custom, Measure
from .._models import MLP, Kernel, Linear
from .._requirements import Requirements
from .._result import SIGNS, to_result
from .._solvers import Exact, Stochastic

_KEY = "dualfit.python"
SETTINGS = {kind.__name__: kind for kind in (Linear, Kernel, MLP, Exact, Stochastic)}
# A pickle leaves these to the model file, whose form is stable from release to release.
_RESTORED = ("_fitted", "_schema", "result_", "n_features_in_", "feature_names_in_")


def save(estimator: Fitted, path: str | os.PathLike[str]) -> None:
    described: dict[str, Any] = {"parameters": _write_parameters(estimator)}
    if hasattr(estimator, "classes_"):
        described["classes"] = _write_labels(estimator.classes_)
    if hasattr(estimator, "holdout_rows_"):
        bits = np.packbits(np.bincount(estimator.holdout_rows_))
        described["holdout_rows"] = base64.b64encode(bits.tobytes()).decode()
    _annotated(estimator, described).save(os.fspath(path))


def pickled_state(estimator: Fitted) -> dict[str, Any]:
    state = {name: value for name, value in estimator.__dict__.items() if name not in _RESTORED}
    if hasattr(estimator, "_fitted"):
        state["_model_file"] = _annotated(estimator, {}).to_bytes()
        if not estimator._requirements.calls_python():
            del state["_requirements"]
    return state


def restore_pickled(estimator: Fitted, state: dict[str, Any]) -> None:
    if "_model_file" in state:
        model = _core.Model.from_bytes(state["_model_file"])
        if "_requirements" in state:
            model = model.with_custom_losses(*state["_requirements"].to_core())
        restore(estimator, model)
    estimator.__dict__.update(
        {name: value for name, value in state.items() if name != "_model_file"}
    )


def _annotated(estimator: Fitted, described: dict[str, Any]) -> _core.Model:
    schema = estimator._schema
    columns = {"columns": schema.names, "has_names": schema.has_names}
    model = estimator._fitted
    return model.with_metadata(model.metadata | {_KEY: json.dumps(described | columns)})


def restore(estimator: Fitted, model: _core.Model) -> dict[str, Any]:
    """Sets the fitted attributes, and returns what Python noted in the file."""
    described: dict[str, Any] = json.loads(model.metadata.get(_KEY, "{}"))
    specification = model.specification
    names = list(dict.fromkeys(model.columns + specification.ignore))
    positions = list(map(str, range(len(names))))
    has_names = set(names) != set(positions)
    names = list(map(str, described.get("columns", names if has_names else positions)))
    estimator._remember_columns(Table(0, names, has_names=described.get("has_names", has_names)))
    estimator._requirements = Requirements(
        None if specification.objective is None else _measure(specification.objective),
        [
            Constraint(_measure(c.measure), SIGNS[c.relation], c.limit)
            for c in specification.constraints
        ],
    )
    estimator._adopt(model)
    if (result := model.result) is not None:
        estimator.result_ = to_result(result)
    return described


def settings_of(given: object) -> Any:
    """The Python form of the core's model or solver."""
    if given is None:
        return "auto"
    kind = SETTINGS[type(given).__name__]
    names = [name for name in inspect.signature(kind).parameters if name != "callback"]
    return kind(**{name: getattr(given, name) for name in names})


def _measure(tree: _core.Measure) -> Measure:
    loss = tree.custom
    return Measure(
        tree.name,
        tuple(map(_measure, tree.operands)),
        tuple(tree.weights),
        tree.number,
        tree.column,
        tuple(tree.views),
        None if loss is None else Custom(_absent, _absent, loss.name, loss.convex, loss.range),
        tuple(
            (c.column, Between(*c.between) if c.between else tuple(c.values))
            for c in tree.conditions
        ),
        tree.label,
        tree.of,
        tuple(tree.by),
    )


def _absent(scores: object, y: object) -> NoReturn:
    raise ValueError(
        "A custom loss is code, which a model file does not hold. The loaded model predicts, and "
        "result_ has the recorded values. To keep the code as well, pickle the estimator."
    )


def _write_labels(classes: NDArray[Any]) -> dict[str, Any]:
    if classes.dtype.kind in "biufSUMm":
        return {"dtype": classes.dtype.str, "bytes": classes.tobytes().hex()}
    labels = classes.tolist()
    if not all(isinstance(label, str | int) for label in labels):
        warnings.warn(
            f"Labels such as {labels[0]!r} are saved as text. Pickle keeps their type.",
            stacklevel=4,
        )
    return {"objects": [label if isinstance(label, int) else str(label) for label in labels]}


class _NotDataError(Exception):
    """Code, or a random generator. The loaded estimator gets what the model implies."""


def _write_parameters(estimator: Fitted) -> dict[str, Any]:
    fitted = {repr(item): place for place, item in enumerate(fitted_items(estimator))}

    def write(value: Any) -> Any:
        if isinstance(value, np.bool_ | np.integer | np.floating):
            return float(value) if isinstance(value, np.floating) else value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, Measure | Constraint):
            # Its text is as good an argument, where set_params has changed it since the fit.
            return {"fitted": fitted[repr(value)]} if repr(value) in fitted else repr(value)
        if type(value) in SETTINGS.values():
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

    return each(estimator.get_params(deep=False))


def fitted_items(estimator: Fitted) -> list[Measure | Constraint | None]:
    return [estimator._requirements.objective, *estimator._requirements.constraints]
