"""Rows of named cells: what every file format is read into."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from moot.common.errors import BadInput


class Place(NamedTuple):
    file: str
    unit: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.number}"

    def error(self, message: str) -> BadInput:
        return BadInput(f"{self}: {message}")


class Row(NamedTuple):
    place: Place
    cells: dict[str, Any]


@dataclass(frozen=True)
class Table:
    source: str
    columns: tuple[str, ...]
    rows: list[Row]
    delimiter: str = ","


def unique_names(names: Iterable[str]) -> tuple[str, ...]:
    """The names, with one made up for each that is empty or repeated."""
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
