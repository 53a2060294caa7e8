"""Read a file's cells where they stand, titles and all, for writing back into the same places."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from moot.common.errors import BadInput
from moot.common.text import encoding_of
from moot.questions.formats import _reader_for, read_file
from moot.questions.formats.delimited import read_delimited
from moot.questions.formats.grid import Hints
from moot.questions.formats.sheets import read_sheets
from moot.questions.formats.text import read_text
from moot.questions.formats.workbook import read_workbook
from moot.questions.names import name_key
from moot.questions.question import Dataset
from moot.questions.table import MAX_BYTES, as_text, check_bytes, unique_names

Cells = dict[int, Any]
"""A row's filled cells by column, counted from 0."""


@dataclass(frozen=True)
class Page:
    """A sheet of a workbook, or the whole of any other file."""

    path: Path
    sheet: str
    rows: dict[int, Cells]
    """By the row's number as a spreadsheet shows it. Blank rows are left out."""
    header: int
    """The number of the row that names the columns; 0 where each record names its own."""
    columns: dict[str, int]
    unit: str = "row"

    def named(self, number: int) -> dict[str, Any]:
        return {name: self.rows.get(number, {}).get(x) for name, x in self.columns.items()}

    def column(self, name: str) -> str | None:
        """The column of this name, which a person may have spelled as "Moot Answer"."""
        alike = (column for column in self.columns if name_key(column) == name_key(name))
        return name if name in self.columns else next(alike, None)

    def spelled_as(self, names: Collection[str]) -> "Page":
        """The page with these spellings of its columns' names."""
        new = {self.column(name): name for name in names if name not in self.columns}
        new = {old: name for old, name in new.items() if old not in names}
        return replace(self, columns={new.get(old, old): x for old, x in self.columns.items()})

    def body(self) -> list[int]:
        return [number for number in self.rows if number > self.header]

    def titles(self) -> list[list[Any]]:
        """The rows above the header, blank ones included."""
        return [_listed(self.rows.get(number, {})) for number in range(1, self.header)]


def pages_with(path: Path, *names: str) -> Iterator[Page]:
    """The file's pages that have a column with one of these names."""
    for page in _pages(path):
        if any(map(page.column, names)):
            yield page
        elif not page.columns and (headed := _headed_by(page, names)):
            yield headed
            if not page.sheet:
                return


def source_page(dataset: Dataset) -> Page | None:
    """The page that the data was read from, if it has a header and still holds the same rows."""
    path = Path(dataset.source).expanduser()
    if not dataset.row_numbers or not path.is_file():
        return None
    rows = {dataset.row_numbers[question.id]: question.row for question in dataset.questions}
    for page in _pages(path):
        used = sorted({x for cells in page.rows.values() for x in cells})
        # The reader closes the gap between a table and a stray cell far from it.
        for places in (range(len(dataset.columns)), used):
            columns = dict(zip(dataset.columns, places, strict=False))
            header = _header_above(min(rows), page, columns)
            placed = Page(path, page.sheet, page.rows, header, columns)
            if header and all(_alike(placed.named(n), row) for n, row in rows.items()):
                return placed
    return None


def _alike(cells: dict[str, Any], row: dict[str, Any]) -> bool:
    return all(as_text(cells.get(name)) == as_text(value) for name, value in row.items())


def _header_above(first: int, page: Page, columns: dict[str, int]) -> int:
    matches = {
        number: sum(as_text(cells.get(x)) == name for name, x in columns.items())
        for number, cells in page.rows.items()
        if number < first
    }
    return max((n for n in matches if matches[n]), key=matches.__getitem__, default=0)


def _headed_by(page: Page, wanted: Iterable[str]) -> Page | None:
    keys = set(map(name_key, wanted))
    for number, cells in page.rows.items():
        texts = (cell for cell in cells.values() if isinstance(cell, str))
        # Under a wrong delimiter, the whole header is one cell.
        if len(cells) > 1 and any(len(text) < 40 and name_key(text) in keys for text in texts):
            used = {x for n, row in page.rows.items() if n >= number for x in row}
            names = unique_names(as_text(cells.get(x)) for x in range(max(used) + 1))
            columns = {column: x for x, column in enumerate(names) if x in used}
            return Page(page.path, page.sheet, page.rows, number, columns, page.unit)
    return None


def _pages(path: Path) -> Iterator[Page]:
    """Each sheet of a workbook, or each way of splitting a delimited file."""
    try:
        check_bytes(path.stat().st_size)
        reader = _reader_for(path)
        if reader is read_workbook:
            yield from (Page(path, sheet.name, sheet.rows, 0, {}) for sheet in read_sheets(path))
        elif reader is read_delimited:
            yield from _delimited_pages(path)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    if reader not in (read_workbook, read_delimited):
        table = read_file(path, Hints(()))
        columns = {name: x for x, name in enumerate(table.columns)}
        rows = {
            location.number: {columns[name]: cell for name, cell in cells.items()}
            for location, cells in table.rows
        }
        yield Page(path, "", rows, 0, columns, "line")


def _delimited_pages(path: Path) -> Iterator[Page]:
    text = read_text(path, encoding_of(path.read_bytes()))
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    # With NUL, which no text file holds, no row is split.
    for delimiter in (*(mark for mark in ",;\t|" if mark in text), "\0"):
        lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = {n: cells for n, line in enumerate(lines, 1) if (cells := _filled(line))}
        yield Page(path, "", rows, 0, {})


def _filled(line: Iterable[Any]) -> Cells:
    return {x: cell for x, cell in enumerate(line) if cell not in (None, "")}


def _listed(cells: Cells) -> list[Any]:
    return [cells.get(x) for x in range(max(cells, default=-1) + 1)]
