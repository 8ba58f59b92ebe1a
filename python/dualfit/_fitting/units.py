"""`unit=`: who or what each row belongs to, as a column's name or as an array."""

from numbers import Integral
from typing import Any

import numpy as np

from .. import _core
from .._data.columns import TextColumn, as_column, stack


def unit_column(unit: Any) -> set[str]:
    """The column of X that it names, if it does."""
    return {str(unit)} if isinstance(unit, str | Integral) else set()


def add_unit(data: _core.Data, unit: Any, unlabeled: int = 0) -> None:
    """An array has no values for the unlabelled rows, so each of those stands alone."""
    if unit is None:
        return
    if named := unit_column(unit):
        return data.set_unit(*named)
    rows = data.rows - unlabeled
    if np.shape(unit) != (rows,):
        raise ValueError(
            f"unit has shape {np.shape(unit)}, but X has {rows} rows. Give one value for each "
            "row, or the name of one column."
        )
    column = as_column(unit, "unit", feature=False)
    if unlabeled:
        column = stack(column, np.full(unlabeled, np.nan), "unit")
    if isinstance(column, TextColumn):
        data.add_text(_core.UNNAMED_UNIT, *column, False)
    else:
        data.add_numbers(_core.UNNAMED_UNIT, column, False)
    data.set_unit(_core.UNNAMED_UNIT)
