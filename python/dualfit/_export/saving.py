"""A trained model into and out of the core's model file, and the state of a pickle.

The core's model says what was learnt. What only Python knows (the labels' type, the columns that
the model ignored, the constructor's arguments as they were given) rides in its metadata, as JSON.
"""

import base64
import json
import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.tables import Table
from .._fitting import Trained
from .._requirements import Requirements
from .parameters import read_parameters, write_parameters

_KEY = "dualfit.python"


def save(trained: Trained, parameters: dict[str, Any], path: str | os.PathLike[str]) -> None:
    noted: dict[str, Any] = {"parameters": write_parameters(parameters, trained)}
    if trained.classes is not None:
        noted["classes"] = _write_labels(trained.classes)
    if trained.holdout_rows is not None:
        bits = np.packbits(np.bincount(trained.holdout_rows))
        noted["holdout_rows"] = base64.b64encode(bits.tobytes()).decode()
    _annotated(trained, noted).save(os.fspath(path))


def read(path: str | os.PathLike[str]) -> tuple[Trained, dict[str, Any]]:
    """The model that anyone saved there, and its estimator's parameters."""
    model = _core.Model.load(os.fspath(path))
    try:
        noted, classes, holdout_rows = _notes(model), None, None
        if labels := model.specification.task.classes:
            classes = _read_labels(noted.get("classes"), labels)
        if "holdout_rows" in noted:
            bits = np.frombuffer(base64.b64decode(noted["holdout_rows"]), np.uint8)
            holdout_rows = np.flatnonzero(np.unpackbits(bits))
        requirements = Requirements.of(model.specification)
        trained = Trained(model, _schema(model), requirements, classes, holdout_rows)
        return trained, read_parameters(noted.get("parameters", {}), trained)
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(
            f"{os.fspath(path)!r} does not hold a model that can be used from Python ({error!r})."
        ) from None


def to_state(trained: Trained) -> dict[str, Any]:
    """For a pickle. It leaves all that it can to the model file, whose form lasts."""
    state = {
        "_model_file": _annotated(trained, {}).to_bytes(),
        "_requirements": trained.requirements if trained.requirements.calls_python() else None,
        "classes_": trained.classes,
        "holdout_rows_": trained.holdout_rows,
    }
    return {name: value for name, value in state.items() if value is not None}


def take_from_state(state: dict[str, Any]) -> Trained | None:
    """Removes what `to_state` gave. None if the estimator was not fitted."""
    if "_model_file" not in state:
        return None
    model = _core.Model.from_bytes(state.pop("_model_file"))
    if requirements := state.pop("_requirements", None):
        model = model.with_custom_losses(*requirements.to_core())
    requirements = requirements or Requirements.of(model.specification)
    classes, holdout_rows = state.pop("classes_", None), state.pop("holdout_rows_", None)
    return Trained(model, _schema(model), requirements, classes, holdout_rows)


def _annotated(trained: Trained, noted: dict[str, Any]) -> _core.Model:
    columns = {"columns": trained.schema.names, "has_names": trained.schema.has_names}
    columns["is_frame"] = trained.schema.is_frame
    model = trained.model
    return model.with_metadata(model.metadata | {_KEY: json.dumps(noted | columns)})


def _notes(model: _core.Model) -> dict[str, Any]:
    noted: dict[str, Any] = json.loads(model.metadata.get(_KEY, "{}"))
    return noted


def _schema(model: _core.Model) -> Table:
    noted = _notes(model)
    unread = model.specification.ignore + model.specification.unused
    names = list(dict.fromkeys(model.columns + unread))
    positions = list(map(str, range(len(names))))
    has_names = set(names) != set(positions)
    names = list(map(str, noted.get("columns", names if has_names else positions)))
    has_names, is_frame = noted.get("has_names", has_names), noted.get("is_frame", False)
    return Table(0, names, has_names=has_names, is_frame=is_frame)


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


def _read_labels(saved: dict[str, Any] | None, classes: list[Any]) -> NDArray[Any]:
    if saved is None:
        kinds = set(map(type, classes))
        if kinds == {float} and all(abs(x) <= 2**53 and x.is_integer() for x in classes):
            return np.array(classes, dtype=np.int64)
        return np.array(classes, dtype=None if kinds in ({float}, {bool}) else object)
    if "objects" in saved:
        return np.array(saved["objects"], dtype=object).reshape(len(classes))
    return np.frombuffer(bytearray.fromhex(saved["bytes"]), saved["dtype"]).reshape(len(classes))
