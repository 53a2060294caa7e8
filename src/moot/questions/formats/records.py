"""Read files of records: JSON, JSON Lines and Parquet."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from moot.common.errors import BadInput
from moot.common.text import brief
from moot.questions.conversation import is_conversation
from moot.questions.formats.grid import Hints, Line, to_table
from moot.questions.formats.text import read_text
from moot.questions.names import QUESTION_NAMES, name_key
from moot.questions.table import (
    MAX_ROWS,
    Location,
    Row,
    Table,
    as_text,
    check_shape,
    json_safe,
    unique_names,
)

_NEXT_VALUE = re.compile(r"[^\s,\ufeff]")
_NEXT_TOKEN = re.compile(r"[^\s,:]")
_MAX_WRAPPER_KEYS = 100
_WRAPPERS = ("examples", "questions", "data", "rows", "items", "records", "test")


def read_json(path: Path, hints: Hints) -> Table:
    """Read JSON or JSON Lines. Either is accepted under either ending, since people mix them up."""
    file = str(path)
    values = list(_values(file, read_text(path, hints.encoding)))
    if len(values) == 1 and (inner := _records_in(values[0][1], hints)) is not None:
        values = [(Location(file, "item", n), item) for n, item in enumerate(inner, 1)]
    if all(isinstance(value, list) for _, value in values):
        return to_table(file, [Line(*value) for value in values], hints)
    return from_records(file, values)


def from_records(source: str, records: Iterable[tuple[Location, Any]]) -> Table:
    rows = []
    for location, record in records:
        cells = {"question": record} if isinstance(record, str | None) else record
        if not isinstance(cells, dict):
            raise location.error('This should be an object such as {"question": "..."}.')
        if any(map(as_text, cells.values())):
            rows.append(Row(location, cells))
    columns = tuple(dict.fromkeys(name for row in rows for name in row.cells))
    check_shape(len(rows), len(columns))
    return Table(source, columns, rows)


def _values(file: str, text: str) -> Iterator[tuple[Location, Any]]:
    check_shape(text.count("\n{"), 1)
    decoder = json.JSONDecoder(object_pairs_hook=_with_unique_keys)
    line, counted_to, end, count = 1, 0, 0, 0
    while start := _NEXT_VALUE.search(text, end):
        line += text.count("\n", counted_to, start.start())
        counted_to, count = start.start(), count + 1
        check_shape(count, 1)
        location = Location(file, "line", line)
        try:
            if count == 1 and text.count(",") >= MAX_ROWS:
                _check_lengths(text)
            value, end = decoder.raw_decode(text, start.start())
            value = json_safe(value)
        except json.JSONDecodeError as error:
            # In JSON Lines, a line that stops short is noticed only on the next.
            at = location if count > 1 else Location(file, "line", error.lineno)
            raise at.error(f"This is not valid JSON ({error.msg.removesuffix(' at')}).") from None
        except BadInput:
            raise
        except (ValueError, RecursionError):
            raise location.error("This JSON nests too deeply or holds too long a number.") from None
        yield location, value


def _check_lengths(text: str) -> None:
    """Refuse a document with too many rows in one list or object, building one row at a time."""
    decoder = json.JSONDecoder()
    brackets, lengths, end = [""], [0.0], 0
    while not lengths[0] or len(brackets) > 1:
        if not (token := _NEXT_TOKEN.search(text, end)):
            return
        end = token.end()
        if token[0] in "]}" and len(brackets) > 1:
            del brackets[-1], lengths[-1]
            continue
        # An object has two tokens for each entry, and a list may have a header above its rows.
        lengths[-1] += 0.5 if brackets[-1] == "{" else 1
        check_shape(int(lengths[-1]) - 1, 1)
        if token[0] in "[{" and brackets[-1] != "[" and lengths[-1] < _MAX_WRAPPER_KEYS:
            brackets.append(token[0])
            lengths.append(0)
        else:
            end = decoder.raw_decode(text, token.start())[1]


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object, renaming repeated and empty keys so that no value is lost."""
    record = dict(pairs)
    if len(record) == len(pairs) and "" not in record:
        return record
    names = unique_names(name for name, _ in pairs)
    return {name: value for name, (_, value) in zip(names, pairs, strict=True)}


def _records_in(document: Any, hints: Hints) -> list[Any] | None:
    """Return the records inside a JSON document, or None if it is itself one record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    by_key = {name_key(name): value for name, value in document.items()}
    asked = [by_key[name] for name in QUESTION_NAMES if name in by_key and name != "description"]
    for name in _WRAPPERS:
        if _holds_records(by_key.get(name)):
            return list(by_key[name])
    if any(isinstance(value, str) or is_conversation(value) for value in asked):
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
    lists = [value for value in values if _holds_records(value) and not is_conversation(value)]
    return list(lists[0]) if len(lists) == 1 else None


def _holds_records(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def read_parquet(path: Path, hints: Hints) -> Table:
    worker = subprocess.run(
        [sys.executable, "-P", "-m", "moot.questions.formats.parquet_worker", path],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, filter(None, sys.path)))},
    )
    if worker.returncode:
        last_line = worker.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        error, _, cause = last_line.partition(": ")
        if error.endswith(BadInput.__name__):
            raise BadInput(cause)
        cause = cause.rpartition("`Err` value: ")[2] or "it is damaged, or too large for the memory"
        raise BadInput(f"This cannot be read as Parquet ({brief(cause)}); fetch or save it again.")
    source = str(path)
    rows = enumerate(msgspec.json.Decoder().decode_lines(worker.stdout), 1)
    return from_records(source, ((Location(source, "row", n), row) for n, row in rows))
