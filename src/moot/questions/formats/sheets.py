"""Read the filled cells of each sheet of a workbook. calamine gives the values in every format."""

import io
import logging
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from zipfile import ZipFile

from moot.common.errors import BadInput
from moot.common.text import brief
from moot.questions.formats.ods import outline_ods
from moot.questions.formats.outline import Outline, as_shown, pattern_of
from moot.questions.formats.xlsx import outline_xlsx
from moot.questions.table import MAX_UNPACKED_BYTES, check_bytes, check_shape, json_safe

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

log = logging.getLogger("moot")


class Sheet(NamedTuple):
    name: str
    visible: bool
    rows: dict[int, dict[int, Any]]
    """The filled cells, by row counted from 1 and then by column counted from 0."""
    columns: Sequence[int]
    """The columns up to the last filled one, less the empty ones before a far-off stray cell."""


def read_sheets(path: Path) -> list[Sheet]:
    """Read every sheet. A number that is shown as 25% or as 02134 is that text."""
    content = path.read_bytes()
    if not content:
        raise BadInput("The file is empty.")
    try:
        content, outlines = _outlined(content)
        sheets = list(_sheets(content, {outline.name: outline for outline in outlines}))
    except (BadInput, MemoryError):
        raise
    except Exception as error:  # A damaged file can make the libraries raise anything.
        raise BadInput(
            f"This cannot be read as a workbook ({brief(str(error))}); save it again as .xlsx, "
            "with no password."
        ) from None
    cells = (cell for sheet in sheets for row in sheet.rows.values() for cell in row.values())
    if not outlines and any(isinstance(cell, float) for cell in cells):
        log.warning("%s: in .xlsb a cell shown as 25%% is read as 0.25; .xlsx keeps it", path)
    return sheets


def _outlined(content: bytes) -> tuple[bytes, list[Outline]]:
    """Return the workbook as calamine can safely read it, with its outlines. An .xlsb has none."""
    if not content.startswith(b"PK"):
        return content, list(_outline_xls(content))
    with ZipFile(io.BytesIO(content)) as archive:
        check_bytes(sum(part.file_size for part in archive.infolist()), MAX_UNPACKED_BYTES)
        parts = archive.namelist()
        if "xl/workbook.bin" in parts:
            return content, []
        outlines, edits = outline_ods(archive) if "content.xml" in parts else outline_xlsx(archive)
        check_shape(1, sum(outline.written for outline in outlines))
        check_bytes(sum(outline.characters for outline in outlines))
        if not edits:
            return content, outlines
        with ZipFile(edited := io.BytesIO(), "w") as copy:
            for part in parts:
                copy.writestr(part, edits.get(part) or archive.read(part))
    return edited.getvalue(), outlines


def _outline_xls(content: bytes) -> Iterator[Outline]:
    """Only the number formats, since a sheet of this format is small."""
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content,
        ignore_workbook_corruption=True,
        formatting_info=True,
        ragged_rows=True,
        logfile=io.StringIO(),
    )
    formats = (book.format_map.get(style.format_key) for style in book.xf_list)
    by_style = [pattern_of((shown and shown.format_str) or "") for shown in formats]
    for sheet in book.sheets():
        places = ((y, x) for y in range(sheet.nrows) for x in range(sheet.row_len(y)))
        patterns = {at: pattern for at in places if (pattern := by_style[sheet.cell_xf_index(*at)])}
        yield Outline(sheet.name, patterns=patterns)


def _sheets(content: bytes, outlines: dict[str, Outline]) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        for about in book.sheets_metadata:
            is_visible = about.visible == SheetVisibleEnum.Visible
            if about.typ != SheetTypeEnum.WorkSheet:
                yield Sheet(about.name, is_visible, {}, ())
                continue
            source = book.get_sheet_by_name(about.name)
            outline = outlines.get(about.name, Outline(about.name))
            width = source.end[1] + 1 if source.end else 0
            columns = sorted(outline.columns)[:width] if outline.closed_up else range(width)
            yield Sheet(about.name, is_visible, _rows(source, columns, outline), columns)


def _rows(
    source: "CalamineSheet", columns: Sequence[int], outline: Outline
) -> dict[int, dict[int, Any]]:
    if not source.start:
        return {}
    # iter_rows starts at the first row, but at the first column that is in use.
    columns = columns[source.start[1] :]
    places = sorted(outline.rows) if outline.closed_up else count()
    rows = {}
    for y, row in zip(places, source.iter_rows(), strict=False):
        if cells := {x: _value(cell) for x, cell in zip(columns, row, strict=False) if cell != ""}:
            rows[y + 1] = cells
    for (y, x), pattern in outline.patterns.items():
        if type(number := rows.get(y + 1, {}).get(x)) in (int, float):
            rows[y + 1][x] = as_shown(number, pattern)
    return rows


def _value(stored: Any) -> Any:
    if isinstance(stored, str):
        return stored
    # A workbook stores every number as a float.
    if isinstance(stored, float) and stored.is_integer() and abs(stored) < 2**53:
        return int(stored)
    return json_safe(stored)
