"""Read the table of questions in a workbook."""

import logging
import shlex
from pathlib import Path

from moot.common.errors import unknown
from moot.questions.columns import ambiguous
from moot.questions.formats.grid import (
    Hints,
    Line,
    find_header_row,
    non_blank,
    sample_texts,
    to_table,
)
from moot.questions.formats.sheets import Sheet, check_unwritten, read_sheets
from moot.questions.table import Location, Table

log = logging.getLogger("moot")

_MAX_KEPT_EMPTY_CELLS = 5_000_000
"""With more, a sheet is read without the empty columns that lead up to a stray cell."""


def read_workbook(path: Path, hints: Hints) -> Table:
    sheets = read_sheets(path)
    if hints.sheet:
        return to_table(str(path), _lines(path, _sheet_named(hints.sheet, sheets)), hints)
    shown = {sheet.name: _lines(path, sheet) for sheet in sheets if sheet.visible}
    return to_table(str(path), _choose(path, shown, hints), hints)


def _sheet_named(wanted: str, sheets: list[Sheet]) -> Sheet:
    by_spelling = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    by_spelling |= {sheet.name.strip().casefold(): sheet for sheet in sheets}
    if sheet := by_spelling.get(wanted.strip().casefold()):
        return sheet
    raise unknown("--sheet", wanted, [sheet.name for sheet in sheets])


def _lines(path: Path, sheet: Sheet) -> list[Line]:
    used = sorted({column for cells in sheet.rows.values() for column in cells})
    height, width = max(sheet.rows, default=0), max(used, default=-1) + 1
    allowance = 11 * sum(map(len, sheet.rows.values()))
    columns = used if height * width - allowance > _MAX_KEPT_EMPTY_CELLS else range(width)
    check_unwritten(len(sheet.rows) * len(columns) - allowance, sheet.name, height)
    lines = [
        Line(Location(str(path), "row", number), [*map(sheet.rows[number].get, columns)])
        for number in sorted(sheet.rows)
    ]
    return non_blank(lines)


def _choose(path: Path, sheets: dict[str, list[Line]], hints: Hints) -> list[Line]:
    """The first sheet with a known header, or else the first, unless a later such one is longer."""
    filled = [name for name, lines in sheets.items() if lines]
    if not filled:
        return []
    headed = [
        n for n in filled if find_header_row(sample_texts(sheets[n]), hints.names) is not None
    ]
    first, *rivals = candidates = headed or filled
    if any(len(sheets[rival]) > len(sheets[first]) for rival in rivals):
        flags = [f"--sheet {shlex.quote(name)}" for name in candidates]
        raise ambiguous("The questions could be on several sheets", flags)
    if others := ", ".join(repr(name) for name in filled if name != first):
        level = logging.WARNING if rivals and headed else logging.INFO
        log.log(
            level, "%s: read the sheet %r and not %s (change with --sheet)", path, first, others
        )
    return sheets[first]
