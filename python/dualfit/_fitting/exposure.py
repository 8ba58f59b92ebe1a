"""`exposure=`: what each row's target is a total over, as a column's name or as an array."""

from numbers import Real
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.errors import DataError
from .._data.tables import Table
from .._data.targets import as_numbers


def exposure_column(exposure: Any) -> set[str]:
    """The column of X that it names, if it does."""
    return {exposure} if isinstance(exposure, str) else set()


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
