"""JSON and JSON Lines. Either is read under either name, since people mix them up."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from moot.questions.cells import as_text, storable
from moot.questions.formats.grid import Hints, Line, non_blank, to_table
from moot.questions.formats.text import read_text
from moot.questions.limits import check_shape
from moot.questions.names import QUESTION, name_key
from moot.questions.table import Place, Row, Table, unique_names

_NEXT_VALUE = re.compile(r"[^\s,\ufeff]")
_WRAPPERS = ("examples", "questions", "data", "rows", "items", "records", "test")


def read_json(path: Path, hints: Hints) -> Table:
    file = str(path)
    values = list(_values(file, read_text(path)))
    if len(values) == 1 and (inner := _unwrapped(values[0][1], hints)) is not None:
        values = [(Place(file, "item", n), item) for n, item in enumerate(inner, 1)]
    if all(isinstance(value, list) for _, value in values):
        return to_table(file, non_blank([Line(*value) for value in values]), hints)
    return from_records(file, values)


def from_records(source: str, records: Iterable[tuple[Place, Any]]) -> Table:
    rows = []
    for place, record in records:
        cells = {"question": record} if isinstance(record, str | None) else record
        if not isinstance(cells, dict):
            raise place.error('This should be an object such as {"question": "..."}.')
        if any(map(as_text, cells.values())):
            rows.append(Row(place, cells))
    columns = tuple(dict.fromkeys(name for row in rows for name in row.cells))
    check_shape(len(rows), len(columns))
    return Table(source, columns, rows)


def _values(file: str, text: str) -> Iterator[tuple[Place, Any]]:
    check_shape(text.count("\n{"), 1)
    decoder = json.JSONDecoder(object_pairs_hook=_keeping_repeats)
    line, counted_to, end, count = 1, 0, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", counted_to, found.start())
        counted_to, count = found.start(), count + 1
        check_shape(count, 1)
        place = Place(file, "line", line)
        try:
            value, end = decoder.raw_decode(text, found.start())
            value = storable(value)
        except json.JSONDecodeError as error:
            # In JSON Lines, a line that stops short is noticed only on the next.
            at = place if count > 1 else Place(file, "line", error.lineno)
            raise at.error(f"This is not valid JSON ({error.msg.removesuffix(' at')}).") from None
        except (ValueError, RecursionError):
            raise place.error("This JSON nests too deeply or holds too long a number.") from None
        yield place, value


def _keeping_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) == len(pairs) and "" not in record:
        return record
    names = unique_names(name for name, _ in pairs)
    return {name: value for name, (_, value) in zip(names, pairs, strict=True)}


def _unwrapped(document: Any, hints: Hints) -> list[Any] | None:
    """The records of a whole-file document, or None if it is itself one record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    by_key = {name_key(name): value for name, value in document.items()}
    asked = [by_key[name] for name in QUESTION if name in by_key and name != "description"]
    for name in _WRAPPERS:
        if _holds_records(by_key.get(name)):
            return list(by_key[name])
    if any(isinstance(value, str) for value in asked):
        return None
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):
        if not any(name in hints.names for name in by_key):
            return [{"id": name, **record} for name, record in document.items()]
        # One object per column, keyed by row, is what pandas writes by default.
        keys = dict.fromkeys(key for column in values for key in column)
        return [{name: column.get(key) for name, column in document.items()} for key in keys]
    if asked and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
    lists = [value for value in values if _holds_records(value)]
    return list(lists[0]) if len(lists) == 1 else None


def _holds_records(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)
