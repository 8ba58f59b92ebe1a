"""A cluster of processes on this machine, which nothing outside it can reach."""

import logging
from typing import Any

from dask.system import CPU_COUNT
from distributed import LocalCluster

_LOOPBACK = "127.0.0.1"


def local_cluster(workers: int, threads: int | None = None) -> Any:
    return LocalCluster(  # type: ignore[no-untyped-call]
        n_workers=workers,
        threads_per_worker=threads or max(CPU_COUNT // workers, 1),
        processes=True,
        host=_LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},  # its health checks, over HTTP
        memory_limit=0,  # or Dask would kill a worker for the core's memory, which it cannot spill
        silence_logs=logging.CRITICAL,
    )
