"""Predictions need nothing of other rows, so each partition is a task of its own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array
import numpy as np
from dask.delayed import delayed

from .._fitting import Trained
from .hub import current_client
from .placing import partitions

Method = Callable[[Trained, Any], Any]


def _blank(trained: Trained, method: Method) -> Any:
    """The prediction for no rows."""
    classes = trained.classes
    if classes is None or method is Trained.predict:
        return np.empty(0) if classes is None else classes[:0]
    return np.empty((0, len(classes)) if method is Trained.predict_proba or len(classes) > 2 else 0)


def _predict(trained: Trained, method: Method, part: Any, number: int) -> Any:
    if part.shape[0] == 0:
        return _blank(trained, method)
    try:
        return method(trained, part)
    except ValueError as error:
        raise ValueError(f"Partition {number}: {error}") from None


class _Keeper:
    """Dask keeps only the key of a future in a graph, and so forgets the result once the array is
    gone, as when it becomes a frame's column. It does keep a task's other arguments."""

    def __init__(self, future: Any) -> None:
        self._future = future

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


def _first(chunk: Any, _: Any) -> Any:
    return chunk


def predict(trained: Trained, method: Method, X: Any) -> Any:
    """A Dask array, with a chunk for each partition of X, that the workers start on at once.

    It is built on futures, since Dask's optimiser for arrays breaks some graphs of frames.
    """
    client, blank = current_client(), _blank(trained, method)
    n_jobs = trained.n_jobs or 1  # Dask runs a task on each core already
    shared = client.submit(partial(replace, trained, n_jobs=n_jobs), pure=False)
    parts = client.compute(partitions(X))
    lengths = X.chunks[0] if hasattr(X, "numblocks") else [np.nan] * len(parts)
    futures = [
        client.submit(_predict, shared, method, part, number, pure=False)
        for number, part in enumerate(parts)
    ]
    chunks = [
        dask.array.from_delayed(  # type: ignore[no-untyped-call]
            delayed(_first, pure=False)(future, _Keeper(future)),
            (rows, *blank.shape[1:]),
            meta=blank,
        )
        for future, rows in zip(futures, lengths, strict=True)
    ]
    return dask.array.concatenate(chunks, allow_unknown_chunksizes=True)  # type: ignore[no-untyped-call]
