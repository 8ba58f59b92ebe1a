"""A shard's call runs in a thread, which pauses whenever it needs the other shards."""

import pickle
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from .placing import Pieces

# A kind ("sum", "gather", "ask", "done", "error" or "lost"), and what goes with it, by rank.
Message = tuple[str, dict[int, Any]]

_LOOK_SECONDS = 1.0
_CLOSED = object()


class _ClosedError(Exception):
    """The client has gone, or wants no more."""


class Link:
    """What a shard's call knows of the others."""

    def __init__(
        self,
        rank: int,
        pieces: Pieces,
        threads: int,
        send: Callable[[Message], None],
        wanted: Callable[[], bool],
    ) -> None:
        self.rank, self.pieces, self.threads = rank, pieces, threads
        self._send, self._wanted = send, wanted
        self._replies: SimpleQueue[Any] = SimpleQueue()

    def sum(self, values: NDArray[np.float64]) -> Any:
        return self._post("sum", values)

    def gather(self, value: Any) -> Any:
        return self._post("gather", value)

    def ask(self, question: Any) -> Any:
        """The client's answer to the first shard's question."""
        return self._post("ask", question)

    def _post(self, kind: str, content: Any) -> Any:
        self._send((kind, {self.rank: content}))
        while self._wanted():
            with suppress(Empty):
                if (reply := self._replies.get(timeout=_LOOK_SECONDS)) is _CLOSED:
                    break
                return reply
        raise _ClosedError

    def reply(self, reply: Any) -> None:
        self._replies.put(reply)

    def close(self) -> None:
        """A call in the middle of a pass ends when that pass does."""
        self._wanted = lambda: False
        self._replies.put(_CLOSED)

    def run(self, job: bytes, arguments: dict[str, Any]) -> None:
        """Returns once the link is closed, so that its last message waits to be fetched."""
        try:
            last = "done", pickle.loads(job)(self, arguments)
        except _ClosedError:
            return
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # they hold the rows
            last = "error", _portable(error)
        arguments.clear()
        with suppress(_ClosedError):
            self._post(*last)


def _portable(error: BaseException) -> BaseException:
    try:
        copy: BaseException = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
    return copy.with_traceback(None)
