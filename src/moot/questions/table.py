"""The table that every file format is read into: its rows, size limits and cells."""

import datetime
import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple
from unicodedata import normalize

from moot.common.errors import BadInput
from moot.common.text import well_formed


class Location(NamedTuple):
    """A position in a file, for messages: "a.csv, line 3"."""

    file: str
    unit: str
    number: int
    row: int = 0
    """The row that a spreadsheet shows, which cells of several lines set apart from the line."""

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.number}"

    def error(self, message: str) -> BadInput:
        return BadInput(f"{self}: {message}")


class Row(NamedTuple):
    location: Location
    cells: dict[str, Any]


@dataclass(frozen=True)
class Table:
    source: str
    columns: tuple[str, ...]
    rows: list[Row]
    delimiter: str = ","


def unique_names(names: Iterable[str]) -> tuple[str, ...]:
    """Make column names unique, numbering each that is empty or repeated."""
    given = list(names)
    reserved = set(given)
    unique: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, original in enumerate(given, 1):
        stem = name = original or f"column_{position}"
        while name in unique or (name != original and name in reserved):
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem}_{copies[stem]}"
        unique[name] = None
    return tuple(unique)


# Larger input is refused. Each limit is far above real use.
MAX_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 4 * MAX_BYTES
MAX_ROWS = 1_000_000
MAX_CELLS = 50_000_000
MAX_QUESTION_CHARS = 1_000_000
MAX_CHOICES = 26

MAX_LABEL_CHARS = 50
"""Longer answers are not taken for labels."""


def check_bytes(size: int, limit: int = MAX_BYTES) -> None:
    """Refuse input of more than `limit` bytes."""
    if size > limit:
        raise BadInput(f"The data is over the limit of {limit >> 20:,} MiB; split it.")


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table with too many rows or cells."""
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise BadInput(
            f"The table is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells; "
            "split it, or delete the rows and columns that are not needed."
        )


NO_VALUE = {
    *("n/a", "N/A", "NA", "NaN", "nan", "null", "NULL", "-", "–", "—", "?"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
}
"""What people and spreadsheets put in a cell that has no value."""

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_PRINTED_LIST = re.compile(rf"\[\s*+(?:(?:{_QUOTED})[,\s]*+)++\]")
_PADDING = " \t\n\r\f\v\x85\xa0\u2009\u202f\u3000\u200b\ufeff"
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def json_safe(value: object) -> Any:
    """Convert a value to the types that JSON has, with dates as ISO text."""
    match value:
        case str():
            return well_formed(value)
        case None | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case list() | tuple():
            return [json_safe(item) for item in value]
        case dict():
            return {well_formed(str(key)): json_safe(item) for key, item in value.items()}
        case datetime.date() | datetime.time():
            return value.isoformat()
        case Decimal():
            return float(value) if Decimal(str(float(value))) == value else str(value)
        case bytes():
            return value.decode("utf-8", "replace")
    return str(value)


def as_text(cell: object) -> str:
    """Convert a cell to text that is the same however it was saved: no padding, CRLF or 2.0."""
    match cell:
        case str():
            return normalize("NFC", cell.strip(_PADDING).replace("\r\n", "\n"))
        case None | list() | dict() if not cell:
            return ""
        case int() if not isinstance(cell, bool):
            return str(cell)
        case float():
            # Spreadsheets show 15 digits, which hides the noise in 0.1 + 0.2.
            return format(Decimal(f"{cell:.15g}"), "f")
    return json.dumps(cell, ensure_ascii=False)


def half_width(text: str) -> str:
    """Convert the full-width letters and digits of East Asian keyboards to ASCII."""
    return text if text.isascii() else text.translate(_FULL_WIDTH)


def as_list(text: str) -> list[Any] | None:
    """Parse a list that JSON, Python or NumPy wrote into one cell. Return None for other text."""
    if not text.startswith("["):
        return None
    try:
        return list(json_safe(json.loads(text)))
    except (ValueError, RecursionError):
        if not _PRINTED_LIST.fullmatch(text):
            return None
    return [re.sub(r"\\(.)", _unescape, item[1:-1]) for item in re.findall(_QUOTED, text)]


def _unescape(escape: re.Match[str]) -> str:
    return {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}.get(escape[1], escape[0])


def is_numeric(text: str) -> bool:
    """Whether the text is a number, a date or a time."""
    return bool(re.fullmatch(r"[-+−$€£]?\d[\d.,:/ T%-]*", text))
