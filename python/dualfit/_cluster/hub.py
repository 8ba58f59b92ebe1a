"""The client's side: it places the shards, starts their call, and starts again if one is lost."""

import asyncio
import pickle
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from concurrent.futures import wait as wait_for
from contextlib import suppress
from functools import partial
from typing import Any

import cloudpickle
import distributed

from . import tree
from .blame import locate
from .link import Link
from .placing import Placed, place

Job = Callable[[Link, dict[str, Any]], Any]
# Takes the number of the attempt, and a shard's question.
Answerer = Callable[[int, Any], Any]

_ATTEMPTS = 4
_LOOK_SECONDS = 0.25
_PATIENCE_SECONDS = 15  # for a first worker, or for the only one to restart


class _WorkerLostError(Exception):
    pass


def current_client() -> Any:
    try:
        return distributed.get_client()
    except ValueError:
        raise RuntimeError(
            "X is a Dask collection, but there is no Dask client. Start one, as in "
            "distributed.Client(), or bring the rows into memory with X.compute()."
        ) from None


def _live_workers(client: Any) -> list[str]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (workers := sorted(client.nthreads())):
        if time.monotonic() > deadline:
            raise RuntimeError(
                f"The Dask cluster has had no worker for {_PATIENCE_SECONDS} seconds. Start some, "
                "and call client.wait_for_workers(n) first."
            )
        time.sleep(_LOOK_SECONDS)
    return workers


class _Attempt:
    def __init__(self, client: Any) -> None:
        self.client, self.token = client, uuid.uuid4().hex
        self.workers = _live_workers(client)
        self._kept: list[Any] = []

    def keep(self, futures: list[Any]) -> list[Any]:
        self._kept += futures
        return futures

    def release(self, but: Sequence[Any] = ()) -> None:
        spared = set(map(id, but))
        for future in self._kept:
            if id(future) not in spared:
                future.release()
        self._kept = list(but)

    def _check_workers(self) -> None:
        if lost := set(self.workers) - set(self.client.nthreads()):
            raise _WorkerLostError(min(lost))

    def wait(self, futures: list[Any]) -> None:
        while True:
            with suppress(TimeoutError):
                distributed.wait(futures, timeout=_LOOK_SECONDS)  # type: ignore[no-untyped-call]
            for future in futures:
                if future.status in ("error", "cancelled"):
                    future.result()
            if all(future.status == "finished" for future in futures):
                return
            self._check_workers()

    def _send(self, workers: list[str], function: Any, *arguments: Any, **options: Any) -> Any:
        running = self.client.run(
            function, self.token, *arguments, workers=workers, asynchronous=True, **options
        )
        return asyncio.run_coroutine_threadsafe(running, self.client.loop.asyncio_loop)

    def _call(self, workers: list[str], function: Any, *arguments: Any) -> Any:
        # Dask would keep dialling a dead worker for half a minute, so the scheduler is asked too.
        pending = self._send(workers, function, *arguments)
        try:
            while not wait_for([pending], _LOOK_SECONDS).done:
                self._check_workers()
            return pending.result()
        except (OSError, KeyError) as error:
            raise _WorkerLostError(repr(error)) from None
        finally:
            pending.cancel()

    def run(self, job: bytes, placed: Placed, X: Any, answer: Callable[[Any], Any]) -> list[Any]:
        self.workers, root = sorted(set(placed.workers)), placed.workers[0]
        keys = [future.key for future in placed.futures]
        shards = list(zip(keys, placed.workers, placed.pieces, strict=True))
        try:
            self._call(self.workers, tree.start, job, shards)
            for rank, worker in enumerate(placed.workers):
                self.keep([self.client.submit(tree.occupy, self.token, rank, workers=[worker])])
            reply = None
            while True:
                kind, parts = pickle.loads(self._call([root], tree.lead, reply)[root])
                rank, content = next(iter(parts.items()))
                if kind == "done":
                    return list(parts.values())
                if kind == "error":
                    raise locate(content, placed.pieces[rank], placed.lengths, X)
                if kind == "lost":
                    raise _WorkerLostError(content)
                reply = pickle.dumps(answer(content))
        finally:
            wait_for([self._send(self.workers, tree.close, on_error="ignore")], _LOOK_SECONDS)


def run(
    job: Job, arguments: Mapping[str, Any], answer: Answerer = lambda *_: None, dealt: bool = False
) -> list[Any]:
    """What `job` returns on each shard of `arguments`. All the rows take part, or it raises."""
    client, pickled = current_client(), cloudpickle.dumps(job)
    shards = len(_live_workers(client))  # kept after a loss, so that the answer is too
    for number in range(_ATTEMPTS):
        attempt = _Attempt(client)
        try:
            placed = place(attempt, arguments, shards, dealt)
            return attempt.run(pickled, placed, arguments["X"], partial(answer, number))
        except _WorkerLostError as error:
            reason = str(error)
        except CancelledError:
            raise RuntimeError(
                "Some rows were lost with a worker, or cancelled, and Dask cannot compute them "
                "again. Read the data from files, in place of scattering it, and try again."
            ) from None
        finally:
            attempt.release()
    raise RuntimeError(
        f"A worker was lost in each of {_ATTEMPTS} attempts (last: {reason}). If they run out of "
        "memory, add workers: each needs room for its share of the rows twice over."
    )
