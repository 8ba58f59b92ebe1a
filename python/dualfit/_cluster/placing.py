"""From Dask collections to one shard of rows on each worker."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import scipy.sparse

from .._data.columns import as_array, is_dask, is_from

# The first row in the whole, and the number of rows.
Pieces = list[tuple[int, int]]

# Each shard's share of any sorted stretch is then right to about a part in this many.
_PIECES_DEALT = 256


class Keeper(Protocol):
    """Answers for futures, which garbage collection would free too late."""

    client: Any
    workers: list[str]

    def keep(self, futures: list[Any]) -> list[Any]: ...
    def release(self, but: Sequence[Any] = ()) -> None: ...
    def wait(self, futures: list[Any]) -> None: ...


def partitions(collection: Any) -> list[Any]:
    """Unoptimised, so that X and y share the tasks, and so the row order, of a common source."""
    if not hasattr(collection, "numblocks"):
        return list(collection.to_delayed(optimize_graph=False))
    if any(blocks > 1 for blocks in collection.numblocks[1:]):
        collection = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(collection.to_delayed(optimize_graph=False).ravel())


def cut(rows: int, shards: int, dealt: bool) -> list[Pieces]:
    """Equal shares, which do not depend on the partitions: consecutive, or dealt out like cards."""
    count = shards * (max(min(_PIECES_DEALT, rows // shards), 1) if dealt else 1)
    edges = [rows * i // count for i in range(count + 1)]
    pieces = [(first, end - first) for first, end in pairwise(edges)]
    return [pieces[shard::shards] for shard in range(shards)]


def _length(part: Any) -> int:
    return int(part.shape[0])


def _within(pieces: Pieces, first: int, rows: int) -> Pieces:
    """What falls in a partition, counted from its start."""
    clipped = ((max(at - first, 0), min(at + count - first, rows)) for at, count in pieces)
    return [(start, end - start) for start, end in clipped if end > start]


def _take(part: Any, rows: int, pieces: Pieces) -> Any:
    if _length(part) != rows:
        raise RuntimeError(
            f"A partition had {rows} rows, and has {_length(part)} now that it is computed again. "
            "Write the data to files first, so that it stays the same."
        )
    part = part.tocsr() if scipy.sparse.issparse(part) else part
    indexed = getattr(part, "iloc", part)
    if len(pieces) == 1:
        return indexed[pieces[0][0] : sum(pieces[0])]
    return indexed[np.concatenate([np.arange(at, at + count) for at, count in pieces])]


def _join(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if scipy.sparse.issparse(parts[0]):
        return scipy.sparse.vstack(parts, format="csr")
    if isinstance(parts[0], np.ndarray):
        masked = any(isinstance(part, np.ma.MaskedArray) for part in parts)
        library: Any = np.ma if masked else np
        return library.concatenate(parts)
    from dask.dataframe.dispatch import concat  # which, unlike pandas, unites categories

    return concat(parts, ignore_order=True, ignore_index=True)  # type: ignore[no-untyped-call]


def _assemble(parts: dict[str, list[Any]]) -> dict[str, Any]:
    return {name: _join(each) for name, each in parts.items()}


@dataclass
class _Source:
    """An argument's partitions: futures, or else one object of the client's own."""

    parts: list[Any]
    lengths: list[int]
    remote: bool

    def overlaps(self, pieces: Pieces) -> list[tuple[Any, int, Pieces]]:
        firsts = np.cumsum([0, *self.lengths]).tolist()
        found = [
            (part, rows, within)
            for part, first, rows in zip(self.parts, firsts, self.lengths, strict=False)
            if (within := _within(pieces, first, rows))
        ]
        return found or [(self.parts[0], self.lengths[0], [(0, 0)])]


@dataclass
class Placed:
    """The shards, by rank: each one's future, worker and rows. `lengths` are X's partitions'."""

    futures: list[Any]
    workers: list[str]
    pieces: list[Pieces]
    lengths: list[int]


def _local_source(name: str, value: Any) -> _Source:
    if isinstance(value, Mapping):
        raise TypeError(f"With Dask data, give {name} as a frame or an array, not as a dict.")
    native = scipy.sparse.issparse(value) or any(
        is_from(library, value, kind)
        for library in ("pandas", "polars")
        for kind in ("Series", "DataFrame")
    )
    value = value if native else np.atleast_1d(as_array(value))
    return _Source([value], [_length(value)], remote=False)


def _sources(keeper: Keeper, arguments: Mapping[str, Any]) -> dict[str, _Source]:
    client = keeper.client
    lazy = {name: partitions(value) for name, value in arguments.items() if is_dask(value)}
    futures = keeper.keep(client.compute([part for parts in lazy.values() for part in parts]))
    lengths = keeper.keep(client.map(_length, futures, pure=False))
    keeper.wait(lengths)
    measured = iter(zip(futures, client.gather(lengths), strict=True))
    sources = {}
    for name, parts in lazy.items():
        own = [next(measured) for _ in parts]
        sources[name] = _Source([part for part, _ in own], [rows for _, rows in own], remote=True)
    return sources | {n: _local_source(n, v) for n, v in arguments.items() if n not in lazy}


def _choose_workers(
    client: Any, X: _Source, pieces: list[Pieces], workers: Sequence[str]
) -> list[str]:
    """For each shard, the one that holds most of its rows, among those with the fewest shards."""
    holders, load = client.who_has(X.parts), dict.fromkeys(workers, 0)
    chosen = []
    for own in pieces:
        held: Counter[str] = Counter()
        for part, _, within in X.overlaps(own):
            held.update(dict.fromkeys(holders.get(part.key, ()), sum(n for _, n in within)))
        chosen.append(min((load[worker], -held[worker], worker) for worker in workers)[2])
        load[chosen[-1]] += 1
    return chosen


def place(keeper: Keeper, arguments: Mapping[str, Any], shards: int, dealt: bool) -> Placed:
    """Rows are matched by position, so the arguments need not be partitioned alike."""
    client, sources = keeper.client, _sources(keeper, arguments)
    totals = {name: sum(source.lengths) for name, source in sources.items()}
    rows = totals["X"]
    if rows == 0:
        raise ValueError("X has no rows: at least one is needed.")
    for name, total in totals.items():
        if total != rows and name != "X_unlabeled":
            raise ValueError(
                f"{name} has {total} rows, but X has {rows}. Rows are matched by position, so "
                "their numbers must be equal."
            )
    cuts = {name: cut(total, min(shards, rows), dealt) for name, total in totals.items()}
    chosen = _choose_workers(client, sources["X"], cuts["X"], keeper.workers)
    futures = []
    for rank, worker in enumerate(chosen):
        parts = {
            name: [
                client.submit(_take, *overlap, pure=False)
                if source.remote
                else client.scatter([_take(*overlap)], workers=[worker], hash=False)[0]
                for overlap in source.overlaps(cuts[name][rank])
            ]
            for name, source in sources.items()
        }
        keeper.keep([future for each in parts.values() for future in each])
        futures += keeper.keep([client.submit(_assemble, parts, workers=[worker], pure=False)])
    keeper.release(but=futures)  # so that Dask frees each partition once its rows are taken
    keeper.wait(futures)
    return Placed(futures, chosen, cuts["X"], sources["X"].lengths)


def whole_rows(pieces: Pieces, own: Any) -> Any:
    """The numbers, in the whole, of a shard's rows."""
    firsts, counts = np.array(pieces, dtype=np.int64).T
    ends = np.cumsum(counts)
    piece = np.searchsorted(ends, own, side="right")
    return own + (firsts - (ends - counts))[piece]
