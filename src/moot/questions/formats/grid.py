"""From the lines of a sheet or a delimited file to a table with named columns."""

import logging
from collections.abc import Collection
from itertools import zip_longest
from statistics import median_high
from typing import Any, NamedTuple

from moot.common.text import brief, counted
from moot.questions.cells import as_text
from moot.questions.formats.header import (
    first_full_row,
    implied_names,
    looks_like_header,
    named_row,
)
from moot.questions.limits import check_shape
from moot.questions.table import Place, Row, Table, unique_names

log = logging.getLogger("moot")

SAMPLE_ROWS = 200


class Line(NamedTuple):
    place: Place
    cells: list[Any]


class Hints(NamedTuple):
    """What helps to find the table in a file."""

    names: Collection[str]
    """The keys of the usual column names and of those that the user gave."""
    header: bool | None
    sheet: str


def sample_texts(lines: list[Line]) -> list[list[str]]:
    return [[as_text(cell) for cell in line.cells] for line in lines[:SAMPLE_ROWS]]


def non_blank(lines: list[Line]) -> list[Line]:
    return [line for line in lines if any(map(as_text, line.cells))]


def to_table(source: str, lines: list[Line], hints: Hints, delimiter: str = ",") -> Table:
    """The table that these lines hold, none of which is blank."""
    if not lines:
        return Table(source, (), [])
    start, headed = _find_start(lines, hints)
    if start:
        log.info("%s: skipped %s above the table", source, counted(start, "title row"))
    top = sample_texts(lines[start:])
    names = top[0] if headed else implied_names(top)
    body = lines[start + headed :]
    if headed:
        # Files that were joined end to end repeat their header.
        body = [line for line in body if len(names) < 2 or line.cells != lines[start].cells]
    width = max(map(_used_width, [names, *(line.cells for line in body)]))
    check_shape(len(body), width)
    expected = len(names) if headed else median_high(len(line.cells) for line in body)
    if width > expected and (headed or expected > 1):
        _check_overflow(body, expected, delimiter)
    columns = unique_names([*names, *[""] * width][:width])
    rows = [Row(place, dict(zip_longest(columns, cells[:width]))) for place, cells in body]
    return Table(source, columns, rows, delimiter)


def _find_start(lines: list[Line], hints: Hints) -> tuple[int, bool]:
    """The index of the table's first line, and whether that line is a header."""
    texts = sample_texts(lines)
    if hints.header is not False and (named := named_row(texts, hints.names)) is not None:
        return named, True
    start = first_full_row(texts)
    place, shown = lines[start].place, brief(" | ".join(texts[start]), 60)
    headed = looks_like_header(texts[start:]) if hints.header is None else hints.header
    if headed is None:
        raise place.error(
            f"{shown!r} could be column names or a question; say which with --header or "
            "--no-header."
        )
    if headed and hints.header is None:
        log.info("%s: read %r as column names (--no-header says otherwise)", place, shown)
    if start and not headed:
        set_apart = place.number > lines[start - 1].place.number + 1
        set_apart |= all(row[0].startswith("# ") for row in texts[:start])
        # With no header, a short first row may be a question whose answer is missing.
        if not set_apart and len(texts[start]) <= 2:
            return 0, False
    return start, headed


def _used_width(cells: list[Any]) -> int:
    width = len(cells)
    while width and not as_text(cells[width - 1]):
        width -= 1
    return width


def _check_overflow(body: list[Line], expected: int, delimiter: str) -> None:
    """Extra cells in some rows only are a cell that was split at its delimiter."""
    long = next(line for line in body if _used_width(line.cells) > expected)
    if len(body) == 1 or any(len(line.cells) != len(long.cells) for line in body):
        raise long.place.error(
            f"This row has {len(long.cells)} cells where the table has {expected}; put quotes "
            f"around any cell that holds {delimiter!r}, or name the extra column."
        )
    log.warning("%s: every row has more cells than the header has names", long.place.file)
