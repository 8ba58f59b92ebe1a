"""Read the rows of a workbook's data sheet, with calamine."""

from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING

import numpy as np

from .layout import HEADER_ROWS, SAMPLE_ROWS
from .names import matches, suggestion
from .numbers import spell
from .shared import BLOCK_CELLS, Origin, Row, Rows, show, show_some

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


def _texts(row: Sequence[object]) -> Row:
    return [spell(cell) if type(cell) is float else str(cell).replace("\0", "") for cell in row]


def _choose(book: "CalamineWorkbook", wanted: Sequence[str], origin: Origin) -> "CalamineSheet":
    """The visible sheet that has the wanted columns, or else the largest."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = {
        about.name: book.get_sheet_by_name(about.name)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    }
    headers = {
        name: max(map(_texts, top), key=lambda row: matches(row, wanted))
        for name, sheet in sheets.items()
        if (top := sheet.to_python(nrows=HEADER_ROWS))
    }
    if not headers:
        raise origin.error("has no visible sheet with data. Export the table again.")
    best = max(
        headers,
        key=lambda name: (matches(headers[name], wanted), sheets[name].height * sheets[name].width),
    )
    alike = [name for name in headers if set(headers[name]) == set(headers[best])]
    if len(alike) > 1:
        raise origin.error(
            f"the sheets {show_some(alike)} have the same columns. Choose one with --sheet."
        )
    if others := [name for name in headers if name != best]:
        origin.note(f"read sheet {show(best)}, not {show_some(others)}; --sheet chooses another")
    return sheets[best]


def read_rows(
    stream: IO[bytes], stated: str | None, wanted: Sequence[str], origin: Origin
) -> Iterator[Rows]:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise origin.error(
            "reading a workbook needs an extra: pip install 'dualfit[xlsx]'. Or save it as CSV."
        ) from None
    try:
        book = CalamineWorkbook.from_filelike(stream)
        if stated is not None and stated not in book.sheet_names:
            raise origin.error(
                f"has no sheet {show(stated)}. {suggestion(stated, book.sheet_names)}"
            )
        sheet = _choose(book, wanted, origin) if stated is None else book.get_sheet_by_name(stated)
    except CalamineError as error:
        raise origin.error(
            f"is not a readable workbook ({error}). "
            "If it is a zip archive, unpack it; otherwise save it again, with no password."
        ) from None
    if sheet.start is None:
        return
    origin.check_width(sheet.width)
    cells = sheet.to_python()
    step = max(SAMPLE_ROWS, BLOCK_CELLS // sheet.width)
    for start in range(0, len(cells), step):
        rows = list(map(_texts, cells[start : start + step]))
        yield Rows(rows, sheet.start[0] + start + 1 + np.arange(len(rows), dtype=np.int64))
