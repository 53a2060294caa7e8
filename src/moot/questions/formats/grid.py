"""Turn the lines of a sheet or a delimited file into a table with named columns."""

import logging
from collections.abc import Collection, Sequence
from itertools import zip_longest
from statistics import median_high
from string import ascii_uppercase
from typing import Any, NamedTuple

from moot.common.text import brief, counted
from moot.questions.names import name_key
from moot.questions.table import (
    NO_VALUE,
    Location,
    Row,
    Table,
    as_text,
    check_shape,
    is_numeric,
    unique_names,
)

log = logging.getLogger("moot")

SAMPLE_ROWS = 200


class Line(NamedTuple):
    location: Location
    cells: list[Any]


class Hints(NamedTuple):
    """What helps to find the table in a file."""

    names: Collection[str]
    """The usual column names and those that the user gave, as `name_key` spells them."""
    header: bool | None = None
    sheet: str = ""
    encoding: str = ""
    delimiter: str = ""


def sample_texts(lines: list[Line]) -> list[list[str]]:
    return [[as_text(cell) for cell in line.cells] for line in lines[:SAMPLE_ROWS]]


def to_table(source: str, lines: list[Line], hints: Hints, delimiter: str = ",") -> Table:
    """Build a table from lines, finding its header and skipping any title rows and blank ones."""
    if not (lines := [line for line in lines if any(map(as_text, line.cells))]):
        return Table(source, (), [])
    start, has_header = _find_start(lines, hints)
    if start:
        log.info("%s: skipped %s above the table", source, counted(start, "title row"))
    top = sample_texts(lines[start:])
    names = top[0] if has_header else _implied_names(top)
    extra = _subheadings(top) if has_header and hints.header is None else 0
    if extra:
        names = [next(filter(None, column), "") for column in _columns_of(top[: extra + 1])]
        log.warning(
            "%s: read %s under the column names as part of the header (--header makes a question "
            "of every row but the first)",
            lines[start + 1].location,
            counted(extra, "row"),
        )
    body = lines[start + has_header + extra :]
    if has_header:
        # Files that were joined end to end repeat their header.
        body = [line for line in body if len(names) < 2 or line.cells != lines[start].cells]
    width = max(map(_used_width, [names, *(line.cells for line in body)]))
    check_shape(len(body), width)
    expected = len(names) if has_header else median_high(len(line.cells) for line in body)
    if width > expected and (has_header or expected > 1):
        long = next(line for line in body if _used_width(line.cells) > expected)
        raise long.location.error(
            f"This row has {len(long.cells)} cells where the table has {expected}; put quotes "
            f"around any cell that holds {delimiter!r}, or name the extra column."
        )
    columns = unique_names([*names, *[""] * width][:width])
    rows = [Row(location, dict(zip_longest(columns, cells[:width]))) for location, cells in body]
    return Table(source, columns, rows, delimiter)


def _find_start(lines: list[Line], hints: Hints) -> tuple[int, bool]:
    """Return the index of the table's first line, and whether that line is a header."""
    texts = sample_texts(lines)
    if hints.header is not False and (named := find_header_row(texts, hints.names)) is not None:
        return named, True
    start = _first_full_row(texts)
    location, shown = lines[start].location, brief(" | ".join(texts[start]), 60)
    has_header = _looks_like_header(texts[start:]) if hints.header is None else hints.header
    if has_header is None:
        raise location.error(
            f"{shown!r} could be column names or a question; say which with --header or "
            "--no-header."
        )
    if has_header and hints.header is None:
        log.info("%s: read %r as column names (change with --no-header)", location, shown)
    if start and not has_header:
        set_apart = location.number > lines[start - 1].location.number + 1
        set_apart |= all(row[0].startswith("# ") for row in texts[:start])
        # With no header, a short first row may be a question whose answer is missing.
        if not set_apart and len(texts[start]) <= 2:
            return 0, False
    return start, has_header


def _used_width(cells: list[Any]) -> int:
    width = len(cells)
    while width and not as_text(cells[width - 1]):
        width -= 1
    return width


# Finding the header

Texts = Sequence[Sequence[str]]

_MAX_TITLE_ROWS = 30
_MAX_SUBHEADINGS = 2
_MAX_TITLE_ROWS_OVER_ONE_COLUMN = 4


def _filled_count(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _columns_of(rows: Texts) -> list[tuple[str, ...]]:
    return list(zip_longest(*rows, fillvalue=""))


def find_header_row(rows: Texts, names: Collection[str]) -> int | None:
    """Find the row with the most known column names, among those with only narrower rows above."""
    scores = {}
    widest = 0
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        width = _filled_count(row)
        if width > widest or (widest == 1 and index <= _MAX_TITLE_ROWS_OVER_ONE_COLUMN):
            if _is_headerless_mmlu(rows[index:]):
                break
            known = [n for n, cell in enumerate(row) if name_key(cell) in names]
            # A name that comes again beside other cells is a label, as "question" may be.
            below = [other for other in rows[index + 1 :] if other != row]
            known = [n for n in known if not any(other[n : n + 1] == [row[n]] for other in below)]
            if known and (width > 1 or not _heads_a_table(below)):
                scores[index] = (len(known), width)
        widest = max(widest, width)
    return max(scores, key=scores.__getitem__, default=None)


def _heads_a_table(rows: Texts) -> bool:
    """Whether the rows start with a header of their own, so that the line above is a title."""
    return bool(rows) and _filled_count(rows[0]) > 1 and _looks_like_header(rows) is True


def _first_full_row(rows: Texts) -> int:
    """Find the first row that is too wide to be a title."""
    usual = median_high(map(_filled_count, rows))
    least = max(min(usual, 2), usual // 2 + 1 if usual > 3 else 0)
    return next(index for index, row in enumerate(rows) if _filled_count(row) >= least)


def _subheadings(rows: Texts) -> int:
    """Count the rows under the first that describe the columns too, as in a survey's export.

    Such a row has no number or date in the several columns that hold nothing else further down.
    """
    for count in range(_MAX_SUBHEADINGS, 0, -1):
        typed = [
            column[: count + 1]
            for column in _columns_of(rows)
            if len(column) > count + 2 and all(map(is_numeric, column[count + 1 :]))
        ]
        cells = [cell for column in typed for cell in column]
        if len(typed) < 2 or any(is_numeric(cell) or cell in NO_VALUE for cell in cells):
            continue
        # A row that leaves them empty may be a question with its numbers missing.
        if all(
            all(column[n] for column in typed)
            or (len(typed) > 2 and not any(map(_is_sentence, rows[n])))
            for n in range(1, count + 1)
        ):
            return count
    return 0


def _looks_like_header(rows: Texts) -> bool | None:
    """Whether the first row is unlike the rest, or None if that is unclear."""
    if _subheadings(rows):
        return True
    columns = [(top, [*filter(None, rest)]) for top, *rest in _columns_of(rows) if top]
    if _is_headerless_mmlu(rows) or any(is_numeric(top) or top in rest for top, rest in columns):
        return False
    if any(top in NO_VALUE for top, _ in columns):
        return False
    if any(len(rest) > 1 and all(map(is_numeric, rest)) for _, rest in columns):
        # "It broke at once." beside a stray word could be a row with a mistyped answer.
        return None if any(_is_statement(top) for top, _ in columns) else True
    if any(_is_sentence(top) for top, _ in columns):
        return False
    prose = any(rest and all(map(_is_sentence, rest[:3])) for _, rest in columns)
    numeric = any(rest and all(map(is_numeric, rest)) for _, rest in columns)
    one_word = all(" " not in top for top, _ in columns)
    return True if numeric or (prose and (one_word or len(columns) > 1)) else None


def _implied_names(rows: Texts) -> list[str]:
    """Name the columns of a table with no header, where their contents show what they are."""
    columns = _columns_of(rows)
    used = [n for n, column in enumerate(columns) if any(column)]
    names = {}
    if _is_headerless_mmlu(rows):
        letters = ascii_uppercase[: len(used) - 2]
        names = dict(zip(used, ("question", *letters, "answer"), strict=True))
    elif len(used) == 1:
        names = {used[0]: "question"}
    elif len(used) == 2:
        first, second = (columns[n] for n in used)
        shorter = sum(map(len, first)) < sum(map(len, second))
        if shorter and len(set(first)) < len(first):
            names = {used[0]: "answer", used[1]: "question"}
        elif not shorter or all(text.endswith("?") for text in first):
            names = {used[0]: "question", used[1]: "answer"}
    return [names.get(n, "") for n in range(len(columns))]


def _is_headerless_mmlu(rows: Texts) -> bool:
    """Whether each row is a question, its options and a letter, as in MMLU."""
    used = [column for column in _columns_of(rows) if any(column)]
    if not 4 <= len(used) <= len(ascii_uppercase) + 2 or not used[-1][0]:
        return False
    return {cell.upper() for cell in used[-1]} <= {"", *ascii_uppercase[: len(used) - 2]}


def _is_statement(text: str) -> bool:
    return text.count(" ") >= 2 and text.endswith((".", "!"))


def _is_sentence(text: str) -> bool:
    return text.count(" ") >= 3 or len(text) > 30 or text.endswith((*".?!。？！",))
