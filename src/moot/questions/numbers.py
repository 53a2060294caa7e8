"""Read known numbers that have a decimal comma, grouped thousands or a currency."""

import logging
import re

from moot.questions.rows import ParsedRow, Part
from moot.questions.table import as_text, half_width

log = logging.getLogger("moot")


_CURRENCY_AND_SPACES = re.compile(
    r"^[$€£¥] ?| ?(?:[$€£¥]|EUR|USD)$|(?<=\d)[ '’\xa0\u202f\u2009](?=\d{3}\b)"
)
_ACCOUNTING_MINUS = re.compile(r"^\((\d+(?:\.\d+)?)\)$|^([\d.,]+)-$")


def _number_pattern(point: str, group: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}|\d+"
    return re.compile(rf"[-+−]?(?:(?:{whole})(?:[{point}]\d+)?|[{point}]\d+)(?:[eE][-+]?\d+)?\s?%?")


_NUMBER_WITH_MARK = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def _bare_number(text: str) -> str:
    return _ACCOUNTING_MINUS.sub(r"-\1\2", _CURRENCY_AND_SPACES.sub("", half_width(text)))


def decimal_marks(text: str) -> str:
    """Return the decimal marks with which the text is a number: ".", ",", both or neither."""
    if len(text) >= 400:
        return ""
    if text.isdecimal():
        return ".,"
    bare = _bare_number(text)
    return "".join(mark for mark, pattern in _NUMBER_WITH_MARK.items() if pattern.fullmatch(bare))


def normalise_numbers(part: Part, mark: str | None) -> None:
    """Rewrite the answers with a decimal point and no grouping of thousands."""
    columns = part.roles.answer
    # A cell that is stored as a number is never ambiguous.
    written = [r for r in part.asked if not any(isinstance(r.cells.get(c), float) for c in columns)]
    first_rows = {text: row for row in reversed(written) for text in row.answers}
    plain = _plain_numbers(first_rows, part.table.delimiter, mark)
    for row in written:
        row.answers = tuple(plain.get(text, text) for text in row.answers)


def numbers_in(part: Part, column: str, mark: str | None) -> dict[str, str]:
    """The plain form of each number that a column holds as text."""
    written = (row for row in reversed(part.asked) if isinstance(row.cells.get(column), str))
    first_rows = {as_text(row.cells[column]): row for row in written}
    return _plain_numbers(first_rows, part.table.delimiter, mark)


def _plain_numbers(rows: dict[str, ParsedRow], delimiter: str, mark: str | None) -> dict[str, str]:
    marks = {text: decimal_marks(text) for text in rows}
    mark = mark or _find_decimal_mark(rows, marks, delimiter)
    for text, fitting in marks.items():
        if fitting and mark not in fitting:
            raise rows[text].location.error(
                f"The answer {text!r} does not use the decimal mark {mark!r} as the others do; "
                "correct it, or give --decimal or --kind."
            )
    group = "," if mark == "." else "."
    return {
        text: _bare_number(text).replace(group, "").replace(mark, ".")
        for text, fitting in marks.items()
        if fitting
    }


def _find_decimal_mark(rows: dict[str, ParsedRow], marks: dict[str, str], delimiter: str) -> str:
    """Work out the column's decimal mark. Raise BadInput if it is ambiguous."""
    unambiguous = [fitting for fitting in marks.values() if len(fitting) == 1]
    if unambiguous.count(",") > unambiguous.count("."):
        log.info("Read the answers with decimal commas (change with --decimal)")
        return ","
    if unambiguous:
        return "."
    # Semicolons come from countries that write decimal commas, and tabs from anywhere.
    ambiguous = {";": ".,", "\t": ","}.get(delimiter, "")
    for text in reversed(rows):
        if marks[text] and any(mark in text for mark in ambiguous):
            raise rows[text].location.error(
                f"The answer {text!r} could be a decimal or a number of thousands; give "
                "--decimal . or --decimal , to name the decimal mark."
            )
    return "."
