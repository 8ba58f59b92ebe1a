"""A worker's side: a call runs in a thread, which pauses whenever it needs the other shards."""

import asyncio
import pickle
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from .placing import Pieces

# A kind ("sum", "gather", "ask", "done" or "error") and what goes with it.
Message = tuple[str, Any]

_LOOK_SECONDS = 1.0
_CLOSED = object()
# By the call's token and the worker's address. Only the worker's event loop touches it.
_RUNNING: dict[tuple[str, str], list["Link"]] = {}


class _ClosedError(Exception):
    """The client has gone, or wants no more."""


class Link:
    """What a shard's call knows of the others."""

    def __init__(self, rank: int, pieces: Pieces, threads: int, wanted: Callable[[], bool]) -> None:
        self.rank, self.pieces, self.threads = rank, pieces, threads
        self._wanted = wanted
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self.message: Future[Message] = Future()
        self.ended: Future[None] = Future()

    def sum(self, values: NDArray[np.float64]) -> Any:
        return self._post("sum", values)

    def gather(self, value: Any) -> Any:
        return self._post("gather", value)

    def ask(self, question: Any) -> Any:
        """The client's answer to the first shard's question."""
        return self._post("ask", question)

    def _post(self, kind: str, content: Any) -> Any:
        self.message.set_result((kind, content))
        while self._wanted():
            try:
                reply = self._replies.get(timeout=_LOOK_SECONDS)
            except Empty:
                continue
            if reply is _CLOSED:
                break
            return reply
        raise _ClosedError

    def reply(self, reply: Any) -> None:
        if reply is not _CLOSED:
            self.message = Future()
        self._replies.put(reply)

    def run(self, job: bytes, arguments: dict[str, Any]) -> None:
        try:
            last = "done", pickle.loads(job)(self, arguments)
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # they hold the rows
            last = "error", _portable(error)
        arguments.clear()
        if not self.message.done():
            self.message.set_result(last)
        self.ended.set_result(None)


def _portable(error: BaseException) -> BaseException:
    try:
        copy: BaseException = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
    return copy.with_traceback(None)


async def _messages(links: list[Link]) -> bytes:
    found = {link.rank: await asyncio.wrap_future(link.message) for link in links}
    return bytes(cloudpickle.dumps(found))


async def start(
    token: str, job: bytes, shards: list[tuple[Any, str, Pieces]], dask_worker: Any
) -> bytes:
    """`shards` has each one's key, worker and rows."""
    worker, loop = dask_worker, asyncio.get_running_loop()
    links = _RUNNING[token, worker.address] = []
    for rank, (key, address, pieces) in enumerate(shards):
        if address != worker.address:
            continue
        # The scheduler drops the keys of a client that has died, which ends the call.
        link = Link(rank, pieces, worker.state.nthreads, _holds(worker, key))
        arguments = dict(worker.data[key])
        links.append(link)
        threading.Thread(
            target=link.run, args=(job, arguments), name="dualfit-shard", daemon=True
        ).start()
    ended = asyncio.gather(*(asyncio.wrap_future(link.ended, loop=loop) for link in links))
    ended.add_done_callback(lambda _: _RUNNING.pop((token, worker.address), None))
    return await _messages(links)


def _holds(worker: Any, key: Any) -> Callable[[], bool]:
    return lambda: key in worker.state.tasks


async def resume(token: str, reply: bytes, dask_worker: Any) -> bytes:
    links = _RUNNING[token, dask_worker.address]
    for link in links:
        link.reply(pickle.loads(reply))
    return await _messages(links)


async def close(token: str, dask_worker: Any) -> None:
    """A call in the middle of a pass ends when that pass does."""
    for link in _RUNNING.get((token, dask_worker.address), []):
        link.reply(_CLOSED)
