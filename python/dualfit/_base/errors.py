"""Errors that say where in the data they arose."""

from typing import Self


class DataError(ValueError):
    """Bad input at a `row` or in a `column`. Either may be None.

    The message is `before`, then `row_name`, which is by default "row 7", and then `after`.
    """

    def __init__(
        self,
        before: str,
        row: int | None,
        after: str,
        column: str | None = None,
        row_name: str | None = None,
    ) -> None:
        super().__init__(before + (f"row {row}" if row_name is None else row_name) + after)
        self._parts = before, row, after, column, row_name
        self.row, self.column = row, column

    def moved(self, row: int | None, row_name: str | None = None, remark: str = "") -> Self:
        """The same fault, for one who counts the rows in another way."""
        before, _, after, column, _ = self._parts
        return type(self)(before, row, after + remark, column, row_name)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), self._parts
