"""What is needed to reproduce a model."""

import hashlib
import json
import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from .._data.columns import Column, TextColumn, as_column
from .._data.tables import as_table
from .._version import __version__
from .groups import ranked


def _bytes(column: Column) -> list[Any]:
    if isinstance(column, TextColumn):
        codes, levels = ranked(column)
        return [json.dumps(levels).encode(), codes.astype("<i4")]
    return [np.where(np.isnan(column), np.nan, column + 0.0).astype("<f8")]  # one NaN, one zero


def fingerprint(X: Any, y: Any, *others: Any) -> str:
    """SHA-256 of the values, row by row: the same for any file format or order of named columns."""
    table = as_table(X)
    digest = hashlib.sha256(json.dumps([table.rows, sorted(table.names)]).encode())
    if hasattr(table.matrix, "indptr"):
        columns = [table.matrix.indptr, table.matrix.indices, table.matrix.data]
    elif table.matrix is not None:
        columns = list(table.matrix.T)
    else:
        columns = [table.columns[place] for place in np.argsort(table.names)]
    for values in (*columns, y, *others):
        for part in _bytes(as_column(values, "X", feature=False)):
            digest.update(part)
    return f"SHA-256 {digest.hexdigest()}"


def versions() -> str:
    libraries = [f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn")]
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    return ", ".join([f"dualfit {__version__}", *libraries, system])
