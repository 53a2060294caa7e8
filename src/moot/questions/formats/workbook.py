"""Read Excel and OpenDocument workbooks."""

import logging
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from moot.common.errors import BadInput, unknown
from moot.questions.formats.grid import (
    Hints,
    Line,
    find_header_row,
    non_blank,
    sample_texts,
    to_table,
)
from moot.questions.table import (
    MAX_UNPACKED_BYTES,
    Location,
    Table,
    check_bytes,
    check_shape,
    json_safe,
)

log = logging.getLogger("moot")

_LAST_CELL = re.compile(rb'<dimension ref="\w+:(?P<column>[A-Z]{1,3})(?P<row>\d{1,7})"')


def read_workbook(path: Path, hints: Hints) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            names = [_sheet_named(hints.sheet, book.sheet_names)] if hints.sheet else shown
            grids = {n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in names}
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise BadInput(
            f"This cannot be read as a workbook ({error}); save it again as .xlsx, with no "
            "password."
        ) from None
    sheets = {name: lines for name, grid in grids.items() if (lines := _lines(path, grid))}
    return to_table(str(path), _choose_sheet(path, sheets, hints), hints)


def _check_size(path: Path) -> None:
    """Refuse a workbook that unpacks to a huge size, or whose one far-off cell makes it huge."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(part.file_size for part in archive.infolist()), MAX_UNPACKED_BYTES)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as sheet:
                    last = _LAST_CELL.search(sheet.read(4096))
                if last:
                    digits = enumerate(reversed(last["column"]))
                    columns = sum((letter - ord("A") + 1) * 26**n for n, letter in digits)
                    # Formatting alone can stretch a sheet to its last row, so only area counts.
                    check_shape(1, int(last["row"]) * columns)


def _sheet_named(wanted: str, names: list[str]) -> str:
    by_spelling = {str(number): name for number, name in enumerate(names, 1)}
    by_spelling |= {name.strip().casefold(): name for name in names}
    if name := by_spelling.get(wanted.strip().casefold()):
        return name
    raise unknown("--sheet", wanted, names)


def _lines(path: Path, grid: list[list[Any]]) -> list[Line]:
    file = str(path)
    rows = enumerate(grid, 1)
    return non_blank([Line(Location(file, "row", n), [*map(_cell, cells)]) for n, cells in rows])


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
