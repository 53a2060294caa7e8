"""Read the table of questions in a workbook."""

import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from moot.common.errors import unknown
from moot.questions.columns import ambiguous
from moot.questions.formats.grid import (
    Hints,
    Line,
    find_header_row,
    sample_texts,
    to_table,
)
from moot.questions.table import Location, Table, as_text

if TYPE_CHECKING:
    from moot.questions.formats.sheets import Sheet

log = logging.getLogger("moot")


def read_workbook(path: Path, hints: Hints) -> Table:
    from moot.questions.formats.sheets import read_sheets  # Loads the XML libraries.

    sheets = read_sheets(path)
    if hints.sheet:
        return to_table(str(path), _lines(path, _sheet_named(hints.sheet, sheets)), hints)
    shown = {sheet.name: _lines(path, sheet) for sheet in sheets if sheet.visible}
    return to_table(str(path), _choose(path, shown, hints), hints)


def _sheet_named(wanted: str, sheets: list["Sheet"]) -> "Sheet":
    by_spelling = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    by_spelling |= {sheet.name.strip().casefold(): sheet for sheet in sheets}
    if sheet := by_spelling.get(wanted.strip().casefold()):
        return sheet
    raise unknown("--sheet", wanted, [sheet.name for sheet in sheets])


def _lines(path: Path, sheet: "Sheet") -> list[Line]:
    file = str(path)
    return [
        Line(Location(file, "row", number), [*map(cells.get, sheet.columns)])
        for number, cells in sheet.rows.items()
        if any(map(as_text, cells.values()))
    ]


def _choose(path: Path, sheets: dict[str, list[Line]], hints: Hints) -> list[Line]:
    """The first sheet with a known header, or else the longest."""
    filled = [name for name, lines in sheets.items() if lines]
    headers = {}
    for name in filled:
        texts = sample_texts(sheets[name])
        if (row := find_header_row(texts, hints.names)) is not None:
            headers[name] = texts[row]
    if not filled:
        return []
    chosen = next(iter(headers), max(filled, key=lambda name: len(sheets[name])))
    # A short sheet of another shape in front may only say what the labels mean.
    longer = (name for name in headers if len(sheets[name]) > len(sheets[chosen]))
    if any(headers[name] != headers[chosen] for name in longer):
        flags = [f"--sheet {shlex.quote(name)}" for name in headers]
        raise ambiguous("The questions could be on several sheets", flags)
    if others := ", ".join(repr(name) for name in filled if name != chosen):
        level = logging.INFO if len(headers) == 1 else logging.WARNING
        log.log(
            level, "%s: read the sheet %r and not %s (change with --sheet)", path, chosen, others
        )
    return sheets[chosen]
