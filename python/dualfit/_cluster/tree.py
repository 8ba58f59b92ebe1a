"""The workers' side. Shards form a binary tree: sums go up it, and totals come down.

They use Dask's own connections between workers. The client hears only from the root, when that has
a question or the call has ended.
"""

import asyncio
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from operator import add
from typing import Any

import cloudpickle
import distributed

from .link import Link, Message
from .placing import Pieces

# Each shard's key, worker and rows, by rank.
Shards = list[tuple[Any, str, Pieces]]

# By the call's token and the shard's rank.
_RUNNING: dict[tuple[str, int], "_Node"] = {}


class _Node:
    def __init__(self, worker: Any, token: str, rank: int, shards: Shards) -> None:
        key, _, pieces = shards[rank]
        self.address, self._worker, self._token = worker.address, worker, token
        self._children = {c: shards[c][1] for c in range(len(shards))[2 * rank + 1 :][:2]}
        self._loop, self.ended = asyncio.get_running_loop(), threading.Event()
        self._posted: asyncio.Queue[Message] = asyncio.Queue()
        self.link = Link(
            rank,
            pieces,
            worker.state.nthreads,
            partial(self._on_loop, self._posted.put_nowait),
            # The scheduler drops the keys of a client that has died, which ends the call.
            lambda: key in worker.state.tasks,
        )

    def _on_loop(self, function: Callable[..., Any], *arguments: Any) -> None:
        with suppress(RuntimeError):  # the worker has shut down
            self._loop.call_soon_threadsafe(function, *arguments)

    def run(self, job: bytes, arguments: dict[str, Any]) -> None:
        self.link.run(job, arguments)
        self.ended.set()
        self._on_loop(self._end)

    def _end(self) -> None:
        del _RUNNING[self._token, self.link.rank]
        self._posted.put_nowait(_lost(self.link.rank, self.address))

    async def step(self, reply: bytes | None) -> Message:
        """Answers the last message, if any, of this shard and those below, and joins their next."""
        below = [asyncio.create_task(self._step_child(rank, reply)) for rank in self._children]
        await asyncio.sleep(0)  # they are sent theirs before this shard's thread takes the core
        if reply is not None:
            self.link.reply(pickle.loads(reply))
        return _join([await self._posted.get(), *[await child for child in below]])

    async def _step_child(self, rank: int, reply: bytes | None) -> Message:
        child = self._worker.rpc(address := self._children[rank])
        try:
            found = await child.dualfit_step(token=self._token, rank=rank, answer=reply)
        except OSError:
            return _lost(rank, address)
        message: Message = pickle.loads(found)
        return message


def _lost(rank: int, address: str) -> Message:
    return "lost", {rank: address}


def _join(messages: list[Message]) -> Message:
    """One message for them all. A failure outranks the rest, and the first shard's the others'."""
    kinds = {kind for kind, _ in messages}
    kind = "error" if "error" in kinds else "lost" if "lost" in kinds else messages[0][0]
    parts = {rank: part for own, each in messages if own == kind for rank, part in each.items()}
    first = min(parts)
    if kind not in ("error", "lost") and (
        len(kinds) > 1 or (kind == "sum" and len({part.shape for part in parts.values()}) > 1)
    ):
        drift = "The workers have drifted apart. Give them all the same build of dualfit."
        return "error", {first: RuntimeError(drift)}
    if kind in ("gather", "done"):
        return kind, dict(sorted(parts.items()))
    return kind, {first: reduce(add, parts.values()) if kind == "sum" else parts[first]}


async def _step(worker: Any, token: str, rank: int, reply: bytes | None) -> Message:
    node = _RUNNING.get((token, rank))
    return await node.step(reply) if node else _lost(rank, worker.address)


async def start(token: str, job: bytes, shards: Shards, dask_worker: Any) -> None:
    async def serve(token: str, rank: int, answer: bytes | None) -> bytes:
        return bytes(cloudpickle.dumps(await _step(dask_worker, token, rank, answer)))

    dask_worker.handlers["dualfit_step"] = serve
    for rank, (key, address, _) in enumerate(shards):
        if address == dask_worker.address:
            arguments = dict(dask_worker.data[key])
            node = _RUNNING[token, rank] = _Node(dask_worker, token, rank, shards)
            threading.Thread(
                target=node.run, args=(job, arguments), name="dualfit-shard", daemon=True
            ).start()


def occupy(token: str, rank: int) -> None:
    """A task for as long as the shard's call, or Dask would retire its worker as idle."""
    if node := _RUNNING.get((token, rank)):
        distributed.secede()  # type: ignore[no-untyped-call]
        node.ended.wait()


async def lead(token: str, reply: bytes | None, dask_worker: Any) -> bytes:
    """Runs rounds at the root, until a message is one for the client."""
    while True:
        kind, parts = message = await _step(dask_worker, token, 0, reply)
        if kind not in ("sum", "gather"):
            return bytes(cloudpickle.dumps(message))
        reply = pickle.dumps(parts[0] if kind == "sum" else list(parts.values()))


async def close(token: str) -> None:
    for (own, _), node in list(_RUNNING.items()):
        if own == token:
            node.link.close()
