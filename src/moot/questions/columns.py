"""A table's columns while their roles are found: what each holds, and which are still free."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from moot.common.errors import BadInput, unknown
from moot.common.text import brief
from moot.questions.names import name_key
from moot.questions.nested import cell_at, structured
from moot.questions.table import MAX_LABEL_CHARS, Table, as_text, is_numeric

Names = tuple[str, ...]
"""Columns, or paths to nested fields."""

_SAMPLE_ROWS = 1000
_MAX_LISTED = 8
_MAX_FIELDS = 50
_MAX_DEPTH = 8
_STAMP = re.compile(
    r"\d+[-/.]\d+[-/.]\d|[^\s@]{1,64}@|https?://"
    r"|(?:\w{2,10}[.,]? ){1,3}\d{1,4},? (?:at )?\d\d?:\d\d[\d: +-]*(?:[A-Z]{2,4}[\d +-]*){0,2}$"
    r"|(?:\w{2,10}[.,]? )?(?:\d\d?\.? \w{3,10}\.?|\w{3,10}\.? \d\d?),? \d{4}$"
)
"""The start of a date in figures, an e-mail address or a link; or a whole date with words."""
_PLAIN_NAME = re.compile(r"[^\W\d][^{}\"\\,\x00-\x1f\x7f-\x9f]*")


class Columns:
    """Each column can be claimed for one role, and is then no longer free."""

    def __init__(self, table: Table) -> None:
        self.table = table
        # What moot added to an export is an attempt at the answer, so only a flag can claim it.
        self.free = [column for column in table.columns if not column.startswith("moot_")]
        self.paths: list[str] = []
        """The nested fields that count as columns."""
        self._keys = {column: name_key(column) for column in table.columns}
        self._cells: dict[str, list[Any]] = {}

    def key(self, column: str) -> str:
        """The column's name, or a nested field's own, as `name_key` spells it."""
        return self._keys.get(column) or name_key(column.rpartition(".")[2])

    def claim(self, columns: Iterable[str]) -> Names:
        claimed = tuple(columns)
        self.free = [column for column in self.free if column not in claimed]
        return claimed

    def filled(self) -> list[str]:
        """The free columns that are not empty."""
        return [column for column in self.free if self.cells(column)]

    def matching(self, keys: Iterable[str]) -> Names:
        """The free columns with these names, in their order, and after them the nested fields."""
        by_key = {self.key(column): column for column in reversed(self.free)}
        matches = [by_key[key] for key in keys if key in by_key]
        return tuple(sorted(matches, key=self.paths.__contains__))

    def in_order(self, *columns: str) -> bool:
        """Whether the file has these columns from left to right."""
        return [column for column in self.table.columns if column in columns] == list(columns)

    def find(self, name: str) -> str | None:
        """The column with this name or position, or the path if it leads to something."""
        every = self.table.columns
        matches = [column for column in every if column == name]
        matches += [column for column in every if self.key(column) == name_key(name) != ""]
        matches += [column for n, column in enumerate(every, 1) if name in (str(n), f"column_{n}")]
        return matches[0] if matches else name if self.cells(name) else None

    def claim_named(self, flag: str, *names: str) -> Names:
        """Claim the columns or nested fields that the user named with this flag."""
        claimed = []
        for name in names:
            if (column := self.find(name)) is None:
                nested = (path for parent in self.table.columns for path in self.fields(parent))
                raise unknown(f"{flag} name", name, [*self.table.columns, *nested])
            claimed.append(column)
        self.paths += [column for column in claimed if column not in self.table.columns]
        return self.claim(claimed)

    # Nested fields

    def fields(self, column: str) -> list[str]:
        """The paths of the fields, if the column holds objects with few enough."""
        if not self.all_are(column, dict):
            return []
        names = dict.fromkeys(name for cell in self.cells(column) for name in structured(cell))
        reachable = [f"{column}.{name}" for name in names if re.fullmatch(r"[^.\[\]]+", name)]
        return reachable if len(names) <= _MAX_FIELDS else []

    def leaves(self, column: str, depth: int = _MAX_DEPTH) -> list[str]:
        """The paths to the values deep in a column, through objects and lists of one item."""
        single = self.all_are(column, list) and {*map(len, self.cells(column))} == {1}
        inner = [f"{column}.0"] if single else self.fields(column)
        if not (inner and depth):
            return [column]
        leaves = (leaf for path in inner for leaf in self.leaves(path, depth - 1))
        return list(islice(leaves, _MAX_FIELDS))

    def open(self, column: str) -> None:
        """Put a column's fields in its place."""
        fields = self.fields(column)
        self.paths += fields
        self.claim([column])
        self.free += [field for field in fields if field not in self.table.columns]

    # What a column holds

    def cells(self, column: str) -> list[Any]:
        """A sample of the column's filled cells."""
        if column not in self._cells:
            every = (cell_at(row.cells, column) for row in self.table.rows)
            self._cells[column] = list(islice(filter(as_text, every), _SAMPLE_ROWS))
        return self._cells[column]

    def texts(self, column: str) -> list[str]:
        return [as_text(cell) for cell in self.cells(column)]

    def together(self, *columns: str) -> list[list[Any]]:
        """A sample of the rows in which the first two of these columns are filled."""
        rows = ([cell_at(row.cells, column) for column in columns] for row in self.table.rows)
        return list(islice((row for row in rows if all(map(as_text, row[:2]))), _SAMPLE_ROWS))

    def pairs(self, first: str, second: str) -> list[tuple[str, str]]:
        """The same sample as text, in one case."""
        rows = self.together(first, second)
        return [(as_text(left).casefold(), as_text(right).casefold()) for left, right in rows]

    def all_are(self, column: str, kind: type) -> bool:
        cells = self.cells(column)
        return bool(cells) and all(isinstance(structured(cell), kind) for cell in cells)

    def has_gaps(self, column: str) -> bool:
        return not all(as_text(cell_at(row.cells, column)) for row in self.table.rows)

    def is_textual(self, column: str) -> bool:
        return not all(map(is_numeric, self.texts(column)))

    def is_stamped(self, column: str) -> bool:
        """Whether every cell is a date, an e-mail address or a link."""
        return all(_STAMP.match(text) and text.count(" ") < 8 for text in self.texts(column))

    def is_prose(self, column: str) -> bool:
        texts = self.texts(column)
        spaces = sum(text.count(" ") + text.count("\xa0") for text in texts)
        unspaced_script = sum(len(text) for text in texts if max(text) >= "\u0e00")
        wordy = spaces >= 2 * len(texts) or unspaced_script >= 8 * len(texts)
        return wordy and self.is_textual(column) and not self.is_stamped(column)

    def has_titles(self, column: str) -> bool:
        """Whether most cells differ and have several words, and are not names."""
        texts = self.texts(column)
        titles = {text for text in texts if " " in text and not text.istitle()}
        return 2 * len(titles) > len(texts) and self._is_plain(column)

    def has_classes(self, column: str) -> bool:
        """Whether the column holds a few short values that repeat, as labels do."""
        texts = self.texts(column)
        short = all(len(text) <= MAX_LABEL_CHARS for text in texts)
        return short and 2 <= len(set(texts)) <= 0.7 * len(texts) and self._is_plain(column)

    def _is_plain(self, column: str) -> bool:
        return not any(text[0] in "[{" or _STAMP.match(text) for text in self.texts(column))

    # Advice to the user

    def flag(self, name: str, *columns: str) -> str:
        """A flag for these columns, quoted for a shell."""
        return f"--{name} {shlex.quote(','.join(map(self._spelled, columns)))}"

    def template_flag(self, *columns: str) -> str:
        template = r"\n\n".join(f"{{{self._spelled(column)}}}" for column in columns)
        return f"--template {shlex.quote(template)}"

    def schema_flag(self, columns: Sequence[str]) -> str:
        """A flag that asks for a record with a field for each of these columns or nested fields."""
        fields = {}
        for column in columns:
            name = column if column in self.table.columns else column.rpartition(".")[2]
            fields[name] = {"type": _json_type(self.cells(column))}
        schema = {"type": "object", "properties": fields, "required": list(fields)}
        return f"--schema {shlex.quote(json.dumps(schema, separators=(',', ':')))}"

    def described(self, columns: Sequence[str]) -> str:
        """The columns, each with its first value."""
        return " or ".join(
            f"{brief(column)!r} (such as {brief(self.texts(column)[0], 30)!r})"
            for column in columns[:_MAX_LISTED]
        )

    def _spelled(self, column: str) -> str:
        """The column as a flag or a template can name it."""
        if _PLAIN_NAME.fullmatch(column) or column not in self.table.columns:
            return column
        return f"column_{self.table.columns.index(column) + 1}"


def _json_type(cells: Sequence[Any]) -> str:
    if all(isinstance(cell, bool) or cell in ("0", "1", 0, 1) for cell in cells):
        return "boolean"
    types = {int: "number", float: "number", list: "array", dict: "object"}
    return types.get(type(cells[0]), "string")


def share(outcomes: Iterable[object]) -> float:
    """The fraction of the outcomes that are true, or 0 if there are none."""
    truths = [bool(outcome) for outcome in outcomes]
    return sum(truths) / len(truths) if truths else 0.0


def listed(columns: Sequence[str]) -> str:
    more = f" and {len(columns) - _MAX_LISTED:,} more" if columns[_MAX_LISTED:] else ""
    return ", ".join(repr(brief(column)) for column in columns[:_MAX_LISTED]) + more


def ambiguous(problem: str, readings: Sequence[str], otherwise: str = "") -> BadInput:
    """The refusal of a file with several readings, with a line of flags for each."""
    lines = dict.fromkeys(filter(None, [*islice(filter(None, readings), _MAX_LISTED), otherwise]))
    return BadInput("\n  ".join([f"{problem}. Add one of these:", *lines]))
