"""An estimator from a model file, whoever wrote it."""

import base64
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._export.saving import SETTINGS, fitted_items, restore, settings_of
from .base import ConstrainedEstimator
from .tasks import ConstrainedClassifier, ConstrainedRegressor


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted classifier or regressor that ``save``, the command line or C++ wrote to `path`.

    Nothing in the file is executed. A damaged, foreign or newer file raises ``ValueError``.
    """
    model = _core.Model.load(os.fspath(path))
    classes = model.specification.task.classes
    estimator = ConstrainedClassifier() if classes else ConstrainedRegressor()
    try:
        described = restore(estimator, model)
        if classes:
            estimator.classes_ = _read_labels(described.get("classes"), classes)
        if "holdout_rows" in described:
            bits = np.frombuffer(base64.b64decode(described["holdout_rows"]), np.uint8)
            estimator.holdout_rows_ = np.flatnonzero(np.unpackbits(bits))
        known = estimator.get_params(deep=False)
        given = described.get("parameters", {})
        estimator.__dict__.update(_implied_parameters(estimator))
        estimator.__dict__.update({n: _read(v, estimator) for n, v in given.items() if n in known})
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(
            f"{os.fspath(path)!r} does not hold a model that can be used from Python ({error!r})."
        ) from None
    return estimator


def _read_labels(saved: dict[str, Any] | None, classes: list[Any]) -> NDArray[Any]:
    if saved is None:
        kinds = set(map(type, classes))
        if kinds == {float} and all(abs(x) <= 2**53 and x.is_integer() for x in classes):
            return np.array(classes, dtype=np.int64)
        return np.array(classes, dtype=None if kinds in ({float}, {bool}) else object)
    if "objects" in saved:
        return np.array(saved["objects"], dtype=object).reshape(len(classes))
    return np.frombuffer(bytearray.fromhex(saved["bytes"]), saved["dtype"]).reshape(len(classes))


def _implied_parameters(estimator: ConstrainedEstimator) -> dict[str, Any]:
    """Arguments that would train this model again. A file from C++ has no others."""
    specification = estimator._fitted.specification
    implied = {
        "model": settings_of(estimator._fitted.architecture),
        "objective": estimator._requirements.objective,
        "constraints": estimator._requirements.constraints or None,
        "ignore": specification.ignore or None,
        "missing": "impute" if specification.impute else "error",
        "standardize": specification.standardize,
        "solver": settings_of(estimator._fitted.solver),
        "random_state": specification.seed,
    }
    if certificate := _core.certificate_of(estimator._fitted):
        implied["confidence"] = certificate.confidence
    if specification.task.positive >= 0:
        implied["pos_label"] = estimator.classes_.tolist()[specification.task.positive]
    return implied


def _read(value: Any, estimator: ConstrainedEstimator) -> Any:
    match value:
        case list():
            return [_read(item, estimator) for item in value]
        case {"fitted": place}:
            return fitted_items(estimator)[place]
        case {"kind": kind, "with": given}:
            return SETTINGS[kind](**{name: _read(v, estimator) for name, v in given.items()})
        case {"tuple": items}:
            return tuple(_read(items, estimator))
        case {"dict": pairs}:
            return dict(_read(pairs, estimator))
    return value
