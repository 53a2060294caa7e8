"""Read the filled cells of each sheet of an .xlsx, .xls or .ods workbook."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from moot.common.errors import BadInput
from moot.common.text import brief
from moot.questions.table import (
    MAX_UNPACKED_BYTES,
    as_text,
    check_bytes,
    check_shape,
    json_safe,
)

MAX_UNWRITTEN_CELLS = 15_000_000
"""How many cells may be empty or repeats, beyond ten for each cell that the file spells out."""

_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')


@dataclass
class Sheet:
    name: str
    visible: bool
    rows: dict[int, dict[int, Any]] = field(default_factory=dict)
    """The filled cells, by row counted from 1 and then by column counted from 0."""


@dataclass
class _Size:
    """What has been read so far. A small file can stand for a huge table."""

    unwritten: int = 0
    written: int = 0
    characters: int = 0

    def add(self, sheet: Sheet, row: int, *, unwritten: int, written: int, characters: int) -> None:
        self.unwritten += unwritten
        self.written += written
        self.characters += characters
        check_unwritten(self.unwritten - 10 * self.written, sheet.name, row)
        check_shape(len(sheet.rows) - 1, 1)
        check_shape(1, self.written)
        check_bytes(self.characters)


def check_unwritten(count: int, sheet: str, row: int) -> None:
    if count > MAX_UNWRITTEN_CELLS:
        raise BadInput(
            f"The workbook passes the limit of {MAX_UNWRITTEN_CELLS:,} empty or repeated cells by "
            f"row {row:,} of the sheet {sheet!r}; delete any stray cells there."
        )


def read_sheets(path: Path) -> list[Sheet]:
    """Read every sheet. A cell that is shown as a percentage is text such as "25%"."""
    content = path.read_bytes()
    if not content:
        raise BadInput("The file is empty.")
    try:
        if not content.startswith(b"PK"):
            return list(_xls_sheets(content))
        with ZipFile(io.BytesIO(content)) as archive:
            check_bytes(sum(part.file_size for part in archive.infolist()), MAX_UNPACKED_BYTES)
            if "content.xml" in archive.namelist():
                return list(_ods_sheets(archive.open("content.xml")))
        # openpyxl warns of each feature that it would not write back.
        with warnings.catch_warnings(action="ignore"):
            return list(_xlsx_sheets(content))
    except (BadInput, MemoryError):
        raise
    except Exception as error:  # A damaged file can make the libraries raise anything.
        raise BadInput(
            f"This cannot be read as a workbook ({brief(str(error))}); save it again as .xlsx, "
            "with no password."
        ) from None


def _value(stored: Any, number_format: str) -> Any:
    if isinstance(stored, str):
        return json_safe(_ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), stored))
    if type(stored) in (int, float) and _is_percentage(number_format):
        return f"{Decimal(as_text(stored)).scaleb(2):f}%"
    # A workbook stores every number as a float, and every date with a time.
    if isinstance(stored, float) and stored.is_integer() and abs(stored) < 2**53:
        return int(stored)
    if isinstance(stored, datetime.datetime) and stored.time() == datetime.time():
        return stored.date().isoformat()
    return json_safe(stored)


@lru_cache
def _is_percentage(number_format: str) -> bool:
    return "%" in _FORMAT_LITERAL.sub("", number_format)


def _xlsx_sheets(content: bytes) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    size = _Size()
    book: Any = load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    with closing(book):
        if not book.worksheets:
            raise ValueError("it has no worksheet, or is Strict Open XML")
        for source in book.worksheets:
            sheet = Sheet(source.title, source.sheet_state == "visible")
            # The size that a sheet declares is often wrong.
            source.reset_dimensions()
            for number, row in enumerate(source.iter_rows(), 1):
                filled = [c for c in row if c.value not in (None, "") and c.data_type != "e"]
                characters = sum(len(cell.value) for cell in filled if cell.data_type == "s")
                empty = max(len(row), 1) - len(filled)
                size.add(sheet, number, unwritten=empty, written=len(filled), characters=characters)
                for cell in filled:
                    cells = sheet.rows.setdefault(cell.row, {})
                    shown_as = cell.number_format if cell.data_type == "n" else ""
                    cells[cell.column - 1] = _value(cell.value, shown_as)
            yield sheet


def _xls_sheets(content: bytes) -> Iterator[Sheet]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        shown_as = (style and style.format_str) or ""
        if cell.ctype != xlrd.XL_CELL_DATE:
            return _value(cell.value, shown_as)
        if shown_as.lower().startswith(("[h", "[m", "[s")):
            return str(datetime.timedelta(days=cell.value))
        moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
        return _value(moment.time() if cell.value < 1 else moment, "")

    for source in book.sheets():
        sheet = Sheet(source.name, not source.visibility)
        for number, row in enumerate(source.get_rows(), 1):
            filled = (
                x for x, c in enumerate(row) if c.value != "" and c.ctype != xlrd.XL_CELL_ERROR
            )
            if cells := {x: value(row[x]) for x in filled}:
                sheet.rows[number] = cells
        yield sheet


# The libraries for OpenDocument build every repeat of a cell before a limit can be checked.

_OFFICE, _TABLE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "style")
)
_ODS_TIME = re.compile(r"PT(\d+)H(\d+)M([\d.]+)S")


def _ods_sheets(content: IO[bytes]) -> Iterator[Sheet]:
    size, sheet, number = _Size(), Sheet("", True), 1
    hiding_styles = set()
    for event, element in iterparse(content, ("start", "end")):
        if event == "start":
            if element.tag == f"{_TABLE}table":
                is_visible = element.get(f"{_TABLE}style-name") not in hiding_styles
                sheet, number = Sheet(element.get(f"{_TABLE}name", ""), is_visible), 1
        elif element.tag == f"{_STYLE}style" and element.findall(f"*[@{_TABLE}display='false']"):
            hiding_styles.add(element.get(f"{_STYLE}name"))
        elif element.tag == f"{_TABLE}table-row":
            copies = _repeats(element, "rows")
            if cells := _ods_cells(element, copies, sheet, number, size):
                check_shape(len(sheet.rows) + copies - 1, 1)
                sheet.rows.update(dict.fromkeys(range(number, number + copies), cells))
            number += copies
            element.clear()
        elif element.tag == f"{_TABLE}table":
            yield sheet


def _repeats(element: Element, what: str) -> int:
    return max(1, int(element.get(f"{_TABLE}number-{what}-repeated", 1)))


def _ods_cells(row: Element, rows: int, sheet: Sheet, number: int, size: _Size) -> dict[int, Any]:
    cells: dict[int, Any] = {}
    column = 0
    for cell in row:
        columns = _repeats(cell, "columns")
        if (value := _ods_value(cell)) != "":
            copies = rows * columns
            characters = copies * len(str(value))
            size.add(sheet, number, unwritten=copies - 1, written=1, characters=characters)
            cells.update(dict.fromkeys(range(column, column + columns), value))
        column += columns
    return cells


def _ods_value(cell: Element) -> Any:
    kind = cell.get(f"{_OFFICE}value-type")
    if kind in ("float", "currency", "percentage"):
        return _value(float(cell.attrib[f"{_OFFICE}value"]), "%" if kind == "percentage" else "")
    if kind == "boolean":
        return cell.get(f"{_OFFICE}boolean-value", "").lower() == "true"
    if kind == "date":
        return cell.get(f"{_OFFICE}date-value", "")
    if kind == "time" and (time := _ODS_TIME.fullmatch(cell.get(f"{_OFFICE}time-value", ""))):
        return ":".join(time.groups())
    paragraphs = cell.findall(f"{_TEXT}p")
    check_bytes(sum(abs(int(run.get(f"{_TEXT}c", 1))) for run in cell.iter(f"{_TEXT}s")))
    return cell.get(f"{_OFFICE}string-value") or "\n".join(map(_ods_text, paragraphs))


def _ods_text(element: Element) -> str:
    if element.tag == f"{_TEXT}s":
        return " " * int(element.get(f"{_TEXT}c", 1))
    own = {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}.get(element.tag, element.text or "")
    return own + "".join(_ods_text(child) + (child.tail or "") for child in element)
