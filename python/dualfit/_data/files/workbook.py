"""Read a workbook's data sheet, with calamine."""

import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import IO, Any
from xml.etree import ElementTree
from xml.parsers import expat

from .layout import HEADER_ROWS, SAMPLE_ROWS, Layout, filled
from .names import matches, suggestion
from .shared import Block, Format, Origin, show, show_some

MAX_CELLS = 50_000_000
MAX_BYTES = 4 << 30  # unpacked
_SPARSE_CELLS = 1_000_000  # a larger sheet must have a value in one cell of this many:
_SPARSEST = 50
_PERCENT_FORMATS = ("9", "10")  # those that are built in
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def _place(reference: str) -> tuple[int, int]:
    """The row and column of a cell such as B7, from 0."""
    letters, column = reference.rstrip("0123456789"), 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(reference[len(letters) :]) - 1, column - 1


class _Package:
    """What calamine does not tell of an xlsx file: its formats, and a sheet's size beforehand."""

    def __init__(self, stream: IO[bytes], origin: Origin) -> None:
        self._zip, self._origin = zipfile.ZipFile(stream), origin
        if sum(part.file_size for part in self._zip.infolist()) > MAX_BYTES:
            raise origin.error(f"unpacks to more than {MAX_BYTES >> 30} GB. Save it as CSV.")
        links = self._all("xl/_rels/workbook.xml.rels", "Relationship")
        targets = {link["Id"]: posixpath.join("/xl", link["Target"])[1:] for link in links}
        self._parts = {
            sheet["name"]: targets[next(v for k, v in sheet.items() if k.endswith("}id"))]
            for sheet in self._all("xl/workbook.xml", "sheets/{*}sheet")
        }
        self._percent: set[str] = set()
        if "xl/styles.xml" in self._zip.namelist():
            formats = dict.fromkeys(_PERCENT_FORMATS, "%")
            formats |= {
                f["numFmtId"]: f["formatCode"]
                for f in self._all("xl/styles.xml", "numFmts/{*}numFmt")
            }
            for style, given in enumerate(self._all("xl/styles.xml", "cellXfs/{*}xf")):
                code = formats.get(given.get("numFmtId", ""), "").replace("\\%", "")
                if "%" in "".join(code.split('"')[::2]):  # in quotes it scales nothing
                    self._percent.add(str(style))

    def _all(self, part: str, path: str) -> list[dict[str, str]]:
        root = ElementTree.fromstring(self._zip.read(part))
        return [element.attrib for element in root.iterfind("{*}" + path)]

    def percentages(self, sheet: str) -> list[tuple[int, int]]:
        """Its cells with a percent format. It refuses a sheet that would not fit in memory."""
        found: list[tuple[int, int]] = []
        cell: dict[str, str] = {}
        values, lowest, widest = 0, (0, "A1"), (1, "A", "A1")

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal cell, values, lowest, widest
            if (tag := tag.rpartition(":")[2]) == "c":
                cell = attributes
            elif tag in ("v", "is") and (at := cell.get("r")):
                letters, values = at.rstrip("0123456789"), values + 1
                lowest = max(lowest, (int(at[len(letters) :]), at))
                widest = max(widest, (len(letters), letters, at))
                found.extend([_place(at)] if cell.get("s") in self._percent else [])

        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        with self._zip.open(self._parts[sheet]) as part:
            parser.ParseFile(part)
        cells = lowest[0] * (_place(widest[2])[1] + 1)
        if cells > min(MAX_CELLS, max(_SPARSE_CELLS, _SPARSEST * values)):
            far = " and ".join(dict.fromkeys([lowest[1], widest[2]]))
            raise self._origin.error(
                f"sheet {show(sheet)} reaches to {far}, which makes {cells:,} cells for {values:,} "
                "values. Clear any stray cell, choose another with --sheet, or save it as CSV."
            )
        return found


def _spell(value: object, mark: str) -> str:
    """Text that reads back as the stored value in no other way."""
    if type(value) is not float:
        return str(value)
    text = repr(value).removesuffix(".0")
    return (text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text).replace(".", mark)


def _choose(sheets: dict[str, Any], wanted: Sequence[str], origin: Origin) -> str:
    """The sheet that has the wanted columns, or else the largest."""
    headers = {
        name: max(
            ([_spell(v, ".") for v in row] for row in top), key=lambda row: matches(row, wanted)
        )
        for name, sheet in sheets.items()
        if (top := sheet.to_python(nrows=HEADER_ROWS))
    }
    if not headers:
        raise origin.error("has no visible sheet with data. Export the table again.")
    best = max(
        headers, key=lambda n: (matches(headers[n], wanted), sheets[n].height * sheets[n].width)
    )
    alike = [name for name in headers if set(headers[name]) == set(headers[best])]
    if len(alike) > 1:
        raise origin.error(
            f"the sheets {show_some(alike)} have the same columns. Choose one with --sheet."
        )
    if others := [name for name in headers if name != best]:
        origin.note(f"read sheet {show(best)}, not {show_some(others)}; --sheet chooses another")
    return best


def _open(
    stream: IO[bytes], wanted: Sequence[str], stated: str | None, origin: Origin
) -> tuple[Any, list[tuple[int, int]]]:
    """The sheet, and its percentages."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise origin.error(
            "reading a workbook needs an extra: pip install 'dualfit[xlsx]'. Or save it as CSV."
        ) from None
    try:
        package = _Package(stream, origin) if stream.read(2) == b"PK" else None
        stream.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(stream)
        if stated is not None and stated not in book.sheet_names:
            raise origin.error(
                f"has no sheet {show(stated)}. {suggestion(stated, book.sheet_names)}"
            )
        shown = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
        visible = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown]
        names = visible if stated is None else [stated]
        percentages = {name: package.percentages(name) if package else [] for name in names}
        sheets = {name: book.get_sheet_by_name(name) for name in names}
    except (
        calamine.CalamineError,
        zipfile.BadZipFile,
        expat.ExpatError,
        SyntaxError,
        KeyError,
    ) as error:
        raise origin.error(
            f"is not a readable workbook ({error}). "
            "If it is a zip archive, unpack it; otherwise save it as xlsx, with no password."
        ) from None
    name = _choose(sheets, wanted, origin)
    return sheets[name], percentages[name]


class Workbook:
    def __init__(
        self, stream: IO[bytes], wanted: Sequence[str], form: Format, origin: Origin
    ) -> None:
        sheet, percentages = _open(stream, wanted, form.sheet, origin)
        origin.check_width(sheet.width)
        values, (top, left), mark = sheet.to_python(), sheet.start, form.decimal or "."
        cells = [[_spell(value, mark) for value in row] for row in values]
        for row, column in percentages:
            inside = 0 <= row - top < sheet.height and 0 <= column - left < sheet.width
            if inside and type(value := values[row - top][column - left]) is float:
                cells[row - top][column - left] = (
                    _spell(float(Decimal(repr(value)) * 100), mark) + "%"
                )
        for (first, start), (last, end) in sheet.merged_cell_ranges or []:
            if not (0 <= first - top < sheet.height and 0 <= start - left < sheet.width):
                continue
            text, alone = cells[first - top][start - left], len(filled(cells[first - top])) == 1
            if alone and end > start:
                continue  # a title or a note
            across = slice(start - left, end - left + 1)
            for merged in cells[first - top : last - top + 1]:
                merged[across] = [text] * len(merged[across])
        rows = list(enumerate(cells, start=top + 1))
        self._layout = Layout(rows[:SAMPLE_ROWS], wanted, form, origin)
        self._rows = rows[self._layout.line - top :]
        self.names = self._layout.names
        columns = enumerate(zip(*values, strict=True))
        self.declared = {p: "number" for p, column in columns if float in map(type, column)}

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        yield self._layout.block(self._rows, positions, last=True)
