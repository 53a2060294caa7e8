"""One cell, as stored and as text."""

import datetime
import json
import math
import re
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from moot.common.text import well_formed

NO_VALUE = {
    *("n/a", "N/A", "NA", "NaN", "nan", "null", "NULL", "-", "–", "—", "?"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
}
"""What people and spreadsheets put in a cell that has no value."""

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_PRINTED_LIST = re.compile(rf"\[\s*+(?:(?:{_QUOTED})[,\s]*+)++\]")
_PADDING = " \t\n\r\f\v\x85\xa0\u2009\u202f\u3000\u200b\ufeff"
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def storable(value: object) -> Any:
    """The value in the types that JSON has, with dates as ISO text."""
    match value:
        case str():
            return well_formed(value)
        case None | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case list() | tuple():
            return [storable(item) for item in value]
        case dict():
            return {well_formed(str(key)): storable(item) for key, item in value.items()}
        case datetime.date() | datetime.time():
            return value.isoformat()
        case Decimal():
            return float(value) if Decimal(str(float(value))) == value else str(value)
        case bytes():
            return value.decode("utf-8", "replace")
    return str(value)


def as_text(cell: object) -> str:
    """The cell without what differs between ways of saving it: padding, CRLF and 2.0 for 2."""
    match cell:
        case str():
            return normalize("NFC", cell.strip(_PADDING).replace("\r\n", "\n"))
        case None | list() | dict() if not cell:
            return ""
        case float():
            # Spreadsheets show 15 digits, which hides the noise in 0.1 + 0.2.
            return format(Decimal(f"{cell:.15g}"), "f")
    return json.dumps(cell, ensure_ascii=False)


def half_width(text: str) -> str:
    """The text with the wide letters and digits of East Asian keyboards as ASCII."""
    return text if text.isascii() else text.translate(_FULL_WIDTH)


def as_list(text: str) -> list[Any] | None:
    """The items of a list that was written into one cell, by JSON, Python or NumPy."""
    if not text.startswith("["):
        return None
    try:
        return list(storable(json.loads(text)))
    except (ValueError, RecursionError):
        if not _PRINTED_LIST.fullmatch(text):
            return None
    return [re.sub(r"\\(.)", _unescaped, item[1:-1]) for item in re.findall(_QUOTED, text)]


def _unescaped(escape: re.Match[str]) -> str:
    return {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}.get(escape[1], escape[0])


def is_figure(text: str) -> bool:
    """Whether the text is a number, a date or a time, and so neither prose nor a column's name."""
    return bool(re.fullmatch(r"[-+−$€£]?\d[\d.,:/ T%-]*", text))
