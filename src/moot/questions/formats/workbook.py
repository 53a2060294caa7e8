"""Read Excel and OpenDocument workbooks."""

import logging
import zipfile
import zlib
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.parsers.expat import ExpatError

from moot.common.errors import BadInput, unknown
from moot.questions.formats.grid import (
    Hints,
    Line,
    find_header_row,
    non_blank,
    sample_texts,
    to_table,
)
from moot.questions.formats.survey import Survey, survey_workbook
from moot.questions.table import Location, Table, as_text, check_shape, json_safe

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

log = logging.getLogger("moot")


def read_workbook(path: Path, hints: Hints) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        file, surveys = survey_workbook(path)
        with CalamineWorkbook.from_filelike(file) as book:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            names = [_sheet_named(hints.sheet, book.sheet_names)] if hints.sheet else shown
            sheets = {
                name: non_blank(
                    [*_lines(str(path), book.get_sheet_by_name(name), surveys.get(name, Survey()))]
                )
                for name in names
            }
    except BadInput:
        raise
    except (
        *(CalamineError, ExpatError, zipfile.BadZipFile, zlib.error),
        *(EOFError, LookupError, RuntimeError, ValueError),
    ) as error:
        raise BadInput(
            f"This cannot be read as a workbook ({error}); save it again as .xlsx, with no "
            "password."
        ) from None
    lines = _choose_sheet(path, {name: its for name, its in sheets.items() if its}, hints)
    if not surveys and any(isinstance(cell, float) for line in lines for cell in line.cells):
        log.warning(
            "%s: in this format a cell shown as 25%% is read as 0.25; if it has percentages, save "
            "it as .xlsx",
            path,
        )
    return to_table(str(path), lines, hints)


def _sheet_named(wanted: str, names: list[str]) -> str:
    by_spelling = {str(number): name for number, name in enumerate(names, 1)}
    by_spelling |= {name.strip().casefold(): name for name in names}
    if name := by_spelling.get(wanted.strip().casefold()):
        return name
    raise unknown("--sheet", wanted, names)


def _lines(file: str, sheet: "CalamineSheet", survey: Survey) -> Iterator[Line]:
    # iter_rows starts at the first row, but at the first column that is in use.
    margin = [None] * (sheet.start or (0, 0))[1]
    filled = ((y, row) for y, row in enumerate(sheet.iter_rows()) if row.count("") < len(row))
    for count, (y, row) in enumerate(filled):
        check_shape(count, len(row))
        cells = [*margin, *map(_cell, row)]
        if survey.percentages:
            shown = (((survey.row(y), survey.column(x)), cell) for x, cell in enumerate(cells))
            cells = [_percentage(cell) if at in survey.percentages else cell for at, cell in shown]
        yield Line(Location(file, "row", survey.row(y) + 1), cells)


def _percentage(cell: Any) -> Any:
    return f"{Decimal(as_text(cell)).scaleb(2):f}%" if type(cell) in (int, float) else cell


def _cell(value: object) -> Any:
    # A workbook stores every number as a float.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return None if value == "" else json_safe(value)


def _choose_sheet(path: Path, sheets: dict[str, list[Line]], hints: Hints) -> list[Line]:
    """Choose the first sheet with a known header, or else the longest."""
    if len(sheets) < 2:
        return next(iter(sheets.values()), [])
    headed = (
        n for n in sheets if find_header_row(sample_texts(sheets[n]), hints.names) is not None
    )
    name = next(headed, max(sheets, key=lambda name: len(sheets[name])))
    others = ", ".join(repr(other) for other in sheets if other != name)
    log.warning("%s: read the sheet %r and not %s (change with --sheet)", path, name, others)
    return sheets[name]
