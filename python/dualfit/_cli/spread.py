"""Where many files are read: the cluster that `--scheduler` or `--workers` asks for."""

import glob
import os
import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .._data.files.source import in_order, parts_of
from .._data.files.writing import is_parquet

_TABLE = re.compile(r"\.(csv|tsv|parquet|pq)(\.gz)?$", re.IGNORECASE)


def _many(data: str) -> bool:
    return os.path.isdir(data) or (not os.path.exists(data) and glob.escape(data) != data)


def files_of(options: Namespace) -> list[str]:
    """In order of name. On a cluster the paths are absolute, since workers have other folders."""
    data = options.data
    if options.scheduler is None and options.workers is None:
        parts = parts_of(data) if os.path.isdir(data) else []
        if parts and all(map(is_parquet, parts)):
            return parts
        if _many(data):
            raise ValueError(
                f"{data}: is a folder or a pattern. Add --workers N to read its files on this "
                "machine, or --scheduler ADDRESS to read them on a Dask cluster."
            )
        return [data]
    if data == "-":
        raise ValueError("Workers cannot read standard input. Name a file, a folder or a pattern.")
    if os.path.isdir(data):
        paths = [path for path in parts_of(data) if _TABLE.search(path)]
    elif _many(data):
        paths = list(filter(os.path.isfile, glob.glob(data, recursive=True)))
    else:
        os.stat(data)  # so that a slip is found before a cluster starts
        paths = [data]
    if not paths:
        raise ValueError(f"{data}: has no CSV or Parquet files. Check the name.")
    return in_order(map(os.path.abspath, paths))


@contextmanager
def connected(options: Namespace) -> Iterator[Any]:
    """The Dask client, or None for a command that runs in this process."""
    if options.scheduler is None and options.workers is None:
        yield None
        return
    try:
        from .._cluster.local import local_cluster
    except ImportError as error:
        raise ValueError(str(error)) from None
    from distributed import Client

    with ExitStack() as stack:
        address = options.scheduler or stack.enter_context(
            local_cluster(options.workers, options.jobs)
        )
        try:
            yield stack.enter_context(Client(address))  # type: ignore[no-untyped-call]
        except RuntimeError as error:  # the cluster's failures, which explain themselves
            raise OSError(str(error)) from None
