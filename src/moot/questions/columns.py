"""A table's columns while their roles are found: what each holds, and which are still free."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from moot.common.errors import BadInput, unknown
from moot.common.text import brief
from moot.questions.names import name_key
from moot.questions.nested import cell_at, structured
from moot.questions.table import MAX_LABEL_CHARS, Table, as_text, is_numeric

_SAMPLE_ROWS = 1000
_MAX_LISTED = 8
_MAX_OPENED_FIELDS = 50
_MAX_DEPTH = 8
STAMP = re.compile(r"\d+[-/.]\d+[-/.]\d|[^\s@]{1,64}@|https?://")
"""The start of a date, an e-mail address or a link."""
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

    def cells(self, column: str) -> list[Any]:
        """A sample of the column's filled cells."""
        if column not in self._cells:
            every = (cell_at(row.cells, column) for row in self.table.rows)
            self._cells[column] = list(islice(filter(as_text, every), _SAMPLE_ROWS))
        return self._cells[column]

    def texts(self, column: str) -> list[str]:
        return [as_text(cell) for cell in self.cells(column)]

    def together(self, *columns: str) -> Iterator[list[Any]]:
        """A sample of the rows in which the first two of these columns are filled."""
        rows = ([cell_at(row.cells, column) for column in columns] for row in self.table.rows)
        return islice((row for row in rows if all(map(as_text, row[:2]))), _SAMPLE_ROWS)

    def fields(self, column: str) -> list[str]:
        """The paths of the fields, if the column holds objects with few enough."""
        cells = self.cells(column)
        if not cells or not all(isinstance(structured(cell), dict) for cell in cells):
            return []
        names = dict.fromkeys(name for cell in cells for name in structured(cell))
        reachable = [f"{column}.{name}" for name in names if re.fullmatch(r"[^.\[\]]+", name)]
        return reachable if len(names) <= _MAX_OPENED_FIELDS else []

    def leaves(self, column: str, depth: int = _MAX_DEPTH) -> list[str]:
        """The paths to the values deep in a column, through objects and lists of one item."""
        cells = self.cells(column)
        single = cells and all(isinstance(cell, list) and len(cell) == 1 for cell in cells)
        inner = [f"{column}.0"] if single else self.fields(column)
        if not (inner and depth):
            return [column]
        found = (leaf for path in inner for leaf in self.leaves(path, depth - 1))
        return list(islice(found, _MAX_OPENED_FIELDS))

    def open(self, column: str) -> None:
        """Put a column's fields in its place."""
        fields = self.fields(column)
        self.paths += fields
        self.claim([column])
        self.free += [field for field in fields if field not in self.table.columns]

    def key(self, column: str) -> str:
        """The column's name, or a nested field's own, as `name_key` spells it."""
        return self._keys.get(column) or name_key(column.rpartition(".")[2])

    def claim(self, columns: Iterable[str]) -> tuple[str, ...]:
        claimed = tuple(columns)
        self.free = [column for column in self.free if column not in claimed]
        return claimed

    def matching(self, keys: Iterable[str]) -> list[str]:
        """The free columns with these names, in their order, and after them the nested fields."""
        by_key = {self.key(column): column for column in reversed(self.free)}
        found = [by_key[key] for key in keys if key in by_key]
        return sorted(found, key=self.paths.__contains__)

    def each_of(self, keys: Iterable[str]) -> tuple[str, ...]:
        return self.claim(self.matching(keys))

    def first_of(self, keys: Iterable[str]) -> tuple[str, ...]:
        return self.claim(self.matching(keys)[:1])

    def find(self, name: str) -> str | None:
        """The column with this name or position, or the path if it leads to something."""
        every = self.table.columns
        found = [column for column in every if column == name]
        found += [column for column in every if name_key(column) == name_key(name) != ""]
        found += [c for n, c in enumerate(every, 1) if name in (str(n), f"column_{n}")]
        return found[0] if found else name if self.cells(name) else None

    def named(self, name: str, flag: str) -> str:
        """Claim the column or nested field that the user named. `flag` is named in the error."""
        if (found := self.find(name)) is None:
            nested = (path for column in self.table.columns for path in self.fields(column))
            raise unknown(f"{flag} name", name, [*self.table.columns, *nested])
        if found not in self.table.columns:
            self.paths.append(found)
        return self.claim([found])[0]

    def all_named(self, wanted: Iterable[str], flag: str) -> tuple[str, ...]:
        """Claim the columns with these names. "none" means that there is no such column."""
        skipped = {"", "none"} - set(self.table.columns)
        return tuple(self.named(name, flag) for name in wanted if name not in skipped)

    # What a column holds

    def is_textual(self, column: str) -> bool:
        return not all(map(is_numeric, self.texts(column)))

    def is_prose(self, column: str) -> bool:
        texts = self.texts(column)
        spaces = sum(text.count(" ") for text in texts)
        unspaced_script = sum(len(text) for text in texts if max(text) >= "\u0e00")
        wordy = spaces >= 2 * len(texts) or unspaced_script >= 8 * len(texts)
        return wordy and self.is_textual(column)

    def has_phrases(self, column: str) -> bool:
        """Whether most cells differ and have several words, as titles do, and are not names."""
        texts = self.texts(column)
        phrases = {t for t in texts if " " in t and not (t.istitle() or STAMP.match(t))}
        return 2 * len(phrases) > len(texts) and not any(text[0] in "[{" for text in phrases)

    def has_classes(self, column: str) -> bool:
        """Whether the column holds a few short values that repeat, as labels do."""
        texts = self.texts(column)
        distinct = set(texts)
        short = all(len(text) <= MAX_LABEL_CHARS and text[0] not in "[{" for text in distinct)
        return (
            short and not any(map(STAMP.match, distinct)) and 2 <= len(distinct) <= 0.7 * len(texts)
        )

    # Advice to the user

    def spelled(self, column: str) -> str:
        """The column as a flag or a template can name it."""
        if _PLAIN_NAME.fullmatch(column) or column not in self.table.columns:
            return column
        return f"column_{self.table.columns.index(column) + 1}"

    def flag(self, name: str, *columns: str) -> str:
        """A flag for these columns, quoted for a shell."""
        return f"--{name} {shlex.quote(','.join(map(self.spelled, columns)))}"

    def template_flag(self, columns: Sequence[str]) -> str:
        template = r"\n\n".join(f"{{{self.spelled(column)}}}" for column in columns)
        return f"--template {shlex.quote(template)}"

    def schema_flag(self, columns: Sequence[str]) -> str:
        """A flag that asks for a record with a field for each of these columns or nested fields."""
        fields = {
            column if column in self.table.columns else column.rpartition(".")[2]: (
                {"type": _json_type(self.cells(column))}
            )
            for column in columns
        }
        schema = {"type": "object", "properties": fields, "required": list(fields)}
        return f"--schema {shlex.quote(json.dumps(schema, separators=(',', ':')))}"

    def described(self, columns: Sequence[str]) -> str:
        """The columns, each with its first value."""
        return " or ".join(
            f"{brief(column)!r} (such as {brief(self.texts(column)[0], 30)!r})"
            for column in columns[:_MAX_LISTED]
        )


def _json_type(cells: Sequence[Any]) -> str:
    if all(isinstance(cell, bool) or cell in ("0", "1", 0, 1) for cell in cells):
        return "boolean"
    types = {int: "number", float: "number", list: "array", dict: "object"}
    return types.get(type(cells[0]), "string")


def listed(columns: Sequence[str]) -> str:
    more = f" and {len(columns) - _MAX_LISTED:,} more" if columns[_MAX_LISTED:] else ""
    return ", ".join(repr(brief(column)) for column in columns[:_MAX_LISTED]) + more


def ambiguous(problem: str, readings: Sequence[str], otherwise: str = "") -> BadInput:
    """The refusal of a file with several readings, with a line of flags for each."""
    lines = dict.fromkeys(filter(None, [*islice(filter(None, readings), _MAX_LISTED), otherwise]))
    return BadInput("\n  ".join([f"{problem}. Add one of these:", *lines]))
