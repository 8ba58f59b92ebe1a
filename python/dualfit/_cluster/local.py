"""A cluster of processes on this machine, which nothing outside it can reach."""

import logging
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import LocalCluster

_LOOPBACK = "127.0.0.1"
# These feed the dashboard, which is off. By default they take a few hundredths of a core in each
# process, and every pass waits for the worker that they held up most.
_UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}


def local_cluster(workers: int, threads: int | None = None) -> Any:
    with dask.config.set(_UNWATCHED):
        return LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=workers,
            threads_per_worker=threads or max(CPU_COUNT // workers, 1),
            processes=True,
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={
                "dashboard_address": f"{_LOOPBACK}:0"
            },  # its health checks, over HTTP
            memory_limit=0,  # or Dask would kill a worker for memory that it cannot spill
            silence_logs=logging.CRITICAL,
        )
