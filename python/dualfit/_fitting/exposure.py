"""`exposure=`: what each row's target is a total over, as a column's name or as an array."""

from numbers import Real
from typing import Any

import numpy as np

from .. import _core
from .._base.arrays import Floats
from .._base.errors import DataError
from .._data.tables import Table
from .._data.targets import as_numbers


def exposure_column(exposure: Any) -> set[str]:
    """The column of X that it names, if it does."""
    return {exposure} if isinstance(exposure, str) else set()


def by_name(exposure: Any, table: Table) -> Any:
    """A Series that is a column of X stands for that column, which is then no feature."""
    name = getattr(exposure, "name", None)
    if not isinstance(name, str) or name not in table.names or table.matrix is not None:
        return exposure
    same = np.array_equal(as_exposure(name, table), as_exposure(exposure, table))
    return name if same else exposure


def add_exposure(data: _core.Data, exposure: Any, table: Table) -> None:
    if exposure is not None:
        data.set_exposure(as_exposure(exposure, table), "".join(exposure_column(exposure)))


def as_exposure(exposure: Any, table: Table) -> Floats:
    if isinstance(exposure, str):
        if exposure not in table.names or table.matrix is not None:
            raise ValueError(f"exposure names {exposure!r}, which is no column of X.")
        exposure = table.columns[table.names.index(exposure)]
    if isinstance(exposure, Real):
        exposure = np.full(table.rows, exposure)
    amounts = as_numbers(exposure, "exposure")
    if amounts.shape != (table.rows,):
        raise ValueError(
            f"exposure has shape {amounts.shape}, but X has {table.rows} rows: give one for each."
        )
    return amounts


def totals(rates: Floats, amounts: Floats) -> Floats:
    if (wrong := ~(np.isfinite(amounts) & (amounts >= 0))).any():
        row = int(wrong.argmax())
        rule = ". It must be finite and not negative."
        raise DataError(f"exposure has {amounts[row]:g} in ", row, rule)
    return rates * amounts
