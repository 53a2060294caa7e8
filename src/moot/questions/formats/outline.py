"""What must be known of a sheet before calamine reads its values.

calamine builds every cell up to the last one, each with its own copy of its text, and aborts the
process when memory runs out. It also does not say how a number is shown.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import IO, Any

from lxml import etree
from lxml.etree import _Element as Element

from moot.common.errors import BadInput
from moot.questions.table import as_text, check_bytes

MAX_UNWRITTEN_CELLS = 15_000_000
"""How many cells may be empty or repeats, beyond ten for each cell that the file spells out."""

_MAX_KEPT_EMPTY_CELLS = 5_000_000
_MAX_ROW_BYTES = 32 * 2**20
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
_PADDED = re.compile(r"0[-0 ]*0")


@dataclass
class Outline:
    """Where a sheet's filled cells are. Rows and columns are counted from 0."""

    name: str
    rows: set[int] = field(default_factory=set)
    columns: set[int] = field(default_factory=set)
    written: int = 0
    characters: int = 0
    patterns: dict[tuple[int, int], str] = field(default_factory=dict)
    """By row and column, the `pattern_of` each number format that has one."""
    closed_up: bool = False
    """Whether calamine gets the sheet without its empty rows and columns."""

    def unwritten(self, height: int, width: int) -> int:
        return height * width - 11 * self.written

    @property
    def sparseness(self) -> int:
        """What `unwritten` is once the sheet is closed up."""
        return self.unwritten(len(self.rows), len(self.columns))

    def check_unwritten(self, count: int, last_row: int) -> None:
        if count > MAX_UNWRITTEN_CELLS:
            raise BadInput(
                f"The workbook passes the limit of {MAX_UNWRITTEN_CELLS:,} empty or repeated cells "
                f"by row {last_row:,} of the sheet {self.name!r}; delete any stray cells there."
            )

    def finish(self, sheets: int) -> None:
        """Close up a sheet that a stray cell makes huge, and refuse it if it is still so."""
        height, width = max(self.rows, default=-1) + 1, max(self.columns, default=-1) + 1
        self.closed_up = sheets * self.unwritten(height, width) > _MAX_KEPT_EMPTY_CELLS
        self.check_unwritten(self.sparseness, height)


@lru_cache
def pattern_of(number_format: str) -> str:
    """Return "%" for a percentage, digits such as "00000" for a padded number, or else ""."""
    if "%" in _FORMAT_LITERAL.sub("", number_format):
        return "%"
    digits = re.sub(r'\[[^]]*]|["\\]|;.*', "", number_format)
    return digits if _PADDED.fullmatch(digits) else ""


def as_shown(number: Any, pattern: str) -> Any:
    """The text that the pattern makes of a number, or the number if that says the same."""
    if pattern == "%":
        return f"{Decimal(as_text(number)).scaleb(2):f}%"
    digits = str(number).zfill(pattern.count("0"))
    if not digits.isdecimal() or len(digits) > pattern.count("0"):
        return number
    following = iter(digits)
    shown = re.sub("0", lambda _: next(following), pattern)
    return number if shown == str(number) else shown


def streamed(part: IO[bytes], *tags: str) -> Iterator[Element]:
    """Yield the elements with these tags as each closes, and then free their memory."""
    parser: Any = etree.XMLPullParser(tag=tags, resolve_entities=False)
    pending = 0
    while chunk := part.read(2**16):
        pending += len(chunk)
        check_bytes(pending, _MAX_ROW_BYTES)
        parser.feed(chunk)
        for _, element in parser.read_events():
            yield element
            pending = 0
            element.clear()
            if (previous := element.getprevious()) is not None:
                element.getparent().remove(previous)
    parser.close()


def parsed(part: bytes) -> Element:
    return etree.fromstring(part, etree.XMLParser(resolve_entities=False))
