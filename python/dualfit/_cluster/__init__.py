"""Estimators on a Dask cluster.

Each worker holds a shard of the rows and makes the very call that one process would. Whenever the
core needs a sum over all rows, the workers add up their parts among themselves.
"""

try:
    import distributed  # noqa: F401
except ImportError:
    raise ImportError("Dask data needs a cluster: pip install 'dualfit[dask]'") from None

from .calls import RemoteProblem, call
from .predicting import predict
from .scoring import score

__all__ = ["RemoteProblem", "call", "predict", "score"]
