"""Predictions need nothing of other rows, so each partition is a task of its own."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any

import dask.array
import numpy as np

from .calls import portable
from .hub import current_client
from .placing import partitions

if TYPE_CHECKING:
    from .._estimators.base import ConstrainedEstimator


def _blank(estimator: ConstrainedEstimator, method: str) -> Any:
    """The prediction for no rows."""
    classes = getattr(estimator, "classes_", None)
    if classes is None or method == "predict":
        return np.empty(0) if classes is None else classes[:0]
    return np.empty((0, len(classes)) if method == "predict_proba" or len(classes) > 2 else 0)


def _predict(estimator: ConstrainedEstimator, method: str, part: Any, number: int) -> Any:
    if part.shape[0] == 0:
        return _blank(estimator, method)
    try:
        return getattr(estimator, method)(part)
    except ValueError as error:
        raise ValueError(f"Partition {number}: {error}") from None


def predict(estimator: ConstrainedEstimator, X: Any, method: str) -> Any:
    """A Dask array, with a chunk for each partition of X, that the workers start on at once.

    It is built on futures, since Dask's optimiser for arrays breaks some graphs of frames.
    """
    client, twin, blank = current_client(), portable(estimator), _blank(estimator, method)
    twin.n_jobs = twin.n_jobs or 1  # Dask runs a task on each core already
    shared, parts = client.submit(copy, twin, pure=False), client.compute(partitions(X))
    lengths = X.chunks[0] if hasattr(X, "numblocks") else [np.nan] * len(parts)
    chunks = [
        dask.array.from_delayed(  # type: ignore[no-untyped-call]
            client.submit(_predict, shared, method, part, number, pure=False),
            (rows, *blank.shape[1:]),
            meta=blank,
        )
        for number, (part, rows) in enumerate(zip(parts, lengths, strict=True))
    ]
    return dask.array.concatenate(chunks, allow_unknown_chunksizes=True)  # type: ignore[no-untyped-call]
