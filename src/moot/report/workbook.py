"""Writes cells into one sheet of a user's workbook, and copies every other part as it is.

Loading and saving a workbook with openpyxl would drop its formulas' results, text boxes and
sparklines, among other things.
"""

import io
import re
from collections.abc import Mapping
from datetime import datetime
from itertools import count
from posixpath import basename, dirname, join, normpath
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree
from lxml.etree import _Element as Element
from xlsxwriter.utility import xl_col_to_name

from moot.common.errors import BadInput
from moot.questions import as_text
from moot.questions.formats.outline import as_shown, parsed
from moot.questions.formats.pages import Page
from moot.questions.formats.xlsx import column_index, sheet_parts, style_patterns
from moot.report.spreadsheets import MAX_SHEET_COLUMNS, typed_value

_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_RANGE = re.compile(r"([A-Z]+)(\d+):([A-Z]+)(\d+)")
_CELL_TYPES: dict[type, str] = {bool: "b", float: "n", datetime: "d", str: "inlineStr"}
_COLUMN_WIDTH = "18"
_EXACT_DIGITS = 15


class WorkbookEdit:
    """Changes to a page's cells, which are addressed by row number and column name."""

    def __init__(self, page: Page) -> None:
        self._page, self._columns = page, dict(page.columns)
        self._changes: dict[int, dict[int, Any]] = {}
        self._last_row = max(page.rows)
        used = {x for n, cells in page.rows.items() if n >= page.header for x in cells}
        first = max(page.rows[page.header]) + 1
        self._free_columns = (x for x in count(first) if x not in used)

    def rename(self, name: str, new_name: str) -> None:
        self._columns[new_name] = self._columns.pop(name)
        self.put(self._page.header, {new_name: new_name})

    def put(self, number: int, cells: Mapping[str, Any]) -> None:
        """Set these cells of a row, adding any column that the sheet lacks."""
        for name, value in cells.items():
            if name not in self._columns:
                self._add_column(name)
            x = self._columns[name]
            if as_text(value) != as_text(self._page.rows.get(number, {}).get(x)):
                self._changes.setdefault(number, {})[x] = value

    def append(self, cells: Mapping[str, Any]) -> None:
        self._last_row += 1
        self.put(self._last_row, cells)

    def _add_column(self, name: str) -> None:
        self._columns[name] = next(self._free_columns)
        if self._columns[name] >= MAX_SHEET_COLUMNS:
            raise BadInput(f"{self._page.path} has no room for more columns; write it as CSV.")
        self.put(self._page.header, {name: name})

    def content(self) -> bytes:
        """The workbook with the changes made."""
        with ZipFile(self._page.path) as archive:
            part = sheet_parts(archive)[self._page.sheet]
            sheet = parsed(archive.read(part))
            tables = {name: parsed(archive.read(name)) for name in _table_parts(archive, part)}
            self._write_cells(sheet, style_patterns(archive))
            self._widen_columns(sheet)
            for root in (sheet, *tables.values()):
                self._extend_ranges(root)
            edited = {name: _xml(root) for name, root in ({part: sheet} | tables).items()}
            with ZipFile(zipped := io.BytesIO(), "w", ZIP_DEFLATED) as copy:
                for name in archive.namelist():
                    copy.writestr(name, edited.get(name) or archive.read(name))
        return zipped.getvalue()

    def _write_cells(self, sheet: Element, patterns: Mapping[str, str]) -> None:
        (data,) = sheet.iterfind("{*}sheetData")
        rows, number = {}, 0
        for row in data.iterfind("{*}row"):
            number = int(row.get("r") or number + 1)
            rows[number] = row
            row.set("r", str(number))
        if missing := sorted(self._changes.keys() - rows.keys()):
            rows |= {number: _child(data, "row", r=str(number)) for number in missing}
            data[:] = [rows[number] for number in sorted(rows)]
        last = max(self._page.rows)
        for number, values in self._changes.items():
            if number > last and not len(rows[number]):
                _copy_formats(rows[last], rows[number])
            _write_row(rows[number], values, patterns, is_header=number == self._page.header)

    def _widen_columns(self, sheet: Element) -> None:
        """Give each added column room for its name, unless the user has set its width."""
        added = set(self._columns.values()) - set(self._page.columns.values())
        widths = sheet.find("{*}cols")
        set_until = max((int(c.get("max", 0)) for c in sheet.iterfind("{*}cols/{*}col")), default=0)
        for position in sorted(str(x + 1) for x in added if x >= set_until):
            if widths is None:
                widths = _child(sheet, "cols")
                next(sheet.iterfind("{*}sheetData")).addprevious(widths)
            _child(widths, "col", min=position, max=position, width=_COLUMN_WIDTH, customWidth="1")
            widths[:] = sorted(widths, key=lambda column: int(column.get("min", 0)))

    def _extend_ranges(self, root: Element) -> None:
        """Take the new cells into a filter or a table, whose sorting would leave them behind."""
        for size in root.findall("{*}dimension"):
            bottom = max(self._last_row, *self._changes, 1)
            used = (x for cells in self._page.rows.values() for x in cells)
            size.set("ref", f"A1:{xl_col_to_name(max(*used, *self._columns.values()))}{bottom}")
        names = {x: name for name, x in self._columns.items()}
        added = names.keys() - self._page.columns.values()
        for holder in (root, *root.iterfind("{*}autoFilter")):
            area = _RANGE.fullmatch(holder.get("ref", ""))
            if not area or int(area[2]) != self._page.header:
                continue
            left, right, bottom = column_index(area[1]), column_index(area[3]), int(area[4])
            while right + 1 in added:
                right += 1
            if bottom == max(self._page.rows) and not root.get("totalsRowCount"):
                bottom = self._last_row
            holder.set("ref", f"{area[1]}{area[2]}:{xl_col_to_name(right)}{bottom}")
            for listed in holder.iterfind("{*}tableColumns"):
                self._name_table_columns(listed, range(left, right + 1))

    def _name_table_columns(self, listed: Element, span: range) -> None:
        """Excel takes a table for damaged if its columns differ from its header's cells."""
        ids = count(max(int(column.get("id", 0)) for column in listed) + 1)
        while len(listed) < len(span):
            _child(listed, "tableColumn", id=str(next(ids)))
        listed.set("count", str(len(span)))
        renamed = self._changes.get(self._page.header, {})
        for column, x in zip(listed, span, strict=True):
            if x in renamed:
                column.set("name", renamed[x])


def has_macros(page: Page) -> bool:
    with ZipFile(page.path) as archive:
        return b"macroEnabled" in archive.read("[Content_Types].xml")


def _copy_formats(model: Element, row: Element) -> None:
    for cell in model.iterfind("{*}c[@r]"):
        address = cell.get("r", "").rstrip("0123456789") + row.get("r", "")
        _child(row, "c", r=address, s=cell.get("s", "0"), t=cell.get("t", "n"))


def _write_row(
    row: Element, values: Mapping[int, Any], patterns: Mapping[str, str], *, is_header: bool
) -> None:
    cells, x = {}, -1
    for cell in row.iterfind("{*}c"):
        x = column_index(cell.get("r", "").rstrip("0123456789")) if cell.get("r") else x + 1
        cells[x] = cell
        cell.set("r", f"{xl_col_to_name(x)}{row.get('r')}")
    for x, value in sorted(values.items()):
        if x not in cells:
            cells[x] = _child(row, "c", r=f"{xl_col_to_name(x)}{row.get('r')}")
        if is_header and x - 1 in cells and (style := cells[x - 1].get("s")):
            cells[x].set("s", cells[x].get("s", style))
        # Other cells may share a formula, so one is never taken out.
        if cells[x].find("{*}f") is None:
            _write_cell(cells[x], _unpadded(value, patterns.get(cells[x].get("s", "0"), "")))
    row[:] = [*(cells[x] for x in sorted(cells)), *row.iterfind("{*}extLst")]
    if "spans" in row.attrib:
        del row.attrib["spans"]


def _unpadded(value: Any, pattern: str) -> Any:
    """The number 2134 for "02134", where the cell's own format shows it so."""
    digits = re.sub("[- ]", "", value) if pattern and isinstance(value, str) else ""
    is_number = digits.isdecimal() and len(digits) <= _EXACT_DIGITS
    return int(digits) if is_number and as_shown(int(digits), pattern) == value else value


def _write_cell(cell: Element, value: Any) -> None:
    """A cell of text stays one, and a cell with a number format can take a date or a percentage."""
    stored, pattern = typed_value(value)
    is_text = cell.get("t", "n") in ("s", "str", "inlineStr")
    has_format = cell.get("s", "0") != "0" and ("t" in cell.attrib or len(cell) > 0)
    if isinstance(value, str) and (is_text or not (has_format or pattern == "General")):
        stored = value
    del cell[:]
    cell.set("t", _CELL_TYPES[type(stored)] if stored != "" else "n")
    if isinstance(stored, datetime):
        _child(cell, "v").text = stored.isoformat()
    elif not isinstance(stored, str):
        _child(cell, "v").text = repr(stored + 0).removesuffix(".0")
    elif stored:
        text = _child(_child(cell, "is"), "t")
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        text.text = _NEEDS_ESCAPE.sub(lambda odd: f"_x{ord(odd[0]):04X}_", stored)


def _child(parent: Element, tag: str, **attributes: str) -> Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), attributes)


def _table_parts(archive: ZipFile, sheet: str) -> list[str]:
    links = join(dirname(sheet), "_rels", f"{basename(sheet)}.rels")
    return [
        normpath(join(dirname(sheet), link.get("Target", ""))).lstrip("/")
        for link in (parsed(archive.read(links)) if links in archive.namelist() else ())
        if link.get("Type", "").endswith("/table")
    ]


def _xml(root: Element) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)
