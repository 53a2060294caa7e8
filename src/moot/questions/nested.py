"""Reach into cells that hold objects and lists: by a path, or as rows of their own."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from moot.questions.names import ASKING_NAMES, ID_NAMES, name_key
from moot.questions.table import Row, Table, as_list, as_text, check_bytes, check_shape

_STEP = re.compile(r"[^.\[\]]+")
_MAX_DEPTH = 6


def structured(cell: Any) -> Any:
    """The list or object that a cell holds as text, or else the cell."""
    if isinstance(cell, str) and (text := cell.strip()).startswith(("[", "{")):
        parsed = as_list(text) if text[0] == "[" else (as_list(f"[{text}]") or [None])[0]
        return cell if parsed is None else parsed
    return cell


def cell_at(cells: Mapping[str, Any], path: str) -> Any:
    """The cell of a column, or the value at a path such as "question.stem" or "turns[0]"."""
    if path in cells or ("." not in path and "[" not in path):
        return cells.get(path)
    value: Any = cells
    for step in _STEP.findall(path):
        value = _step_into(structured(value), step)
    return value


def root(path: str) -> str:
    """The column in which a path starts."""
    return re.split(r"[.\[]", path)[0]


def _step_into(value: Any, step: str) -> Any:
    if isinstance(value, dict):
        return value[step] if step in value else field_named(value, name_key(step))
    if not isinstance(value, list):
        return None
    if re.fullmatch(r"-?\d{1,9}", step):
        return value[int(step)] if -len(value) <= int(step) < len(value) else None
    values = [_step_into(item, step) if isinstance(item, dict) else None for item in value]
    return values if any(item is not None for item in values) else None


def field_named(record: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of these fields, as `name_key` spells them, that the object has."""
    by_key = {name_key(name): value for name, value in record.items()}
    return next((by_key[key] for key in keys if key in by_key), None)


def one_question_a_row(table: Table) -> Table:
    """Give each question its own row, in a table that groups them, as under a shared passage."""
    if not _group_in(table.rows[0].cells):
        return table
    rows, size = [], 0
    for location, cells in table.rows:
        for member in _members(cells):
            rows.append(Row(location, member))
            # A passage is stored once but asked many times.
            size += sum(len(cell) for cell in member.values() if isinstance(cell, str))
            check_bytes(size)
            check_shape(len(rows), len(member))
    columns = tuple(dict.fromkeys(name for row in rows for name in row.cells))
    return replace(table, columns=columns, rows=rows)


def _asks(record: Mapping[str, Any]) -> bool:
    return any(isinstance(v, str) and name_key(k) in ASKING_NAMES for k, v in record.items())


def _group_in(record: Mapping[str, Any], depth: int = 0) -> str | None:
    """The field under which several questions lie, if the record has no question of its own."""
    if depth > _MAX_DEPTH or _asks(record):
        return None
    for name, value in record.items():
        match value:
            case [str(), *_] if name_key(name) == "questions":
                return name
            case [dict(first), *_] if _asks(first) or _group_in(first, depth + 1):
                return name
            case dict() if _group_in(value, depth + 1):
                return name
    return None


def _members(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if (name := _group_in(record)) is None:
        yield record
        return
    group = record[name] if isinstance(record[name], list) else [record[name]]
    if isinstance(group[0], str):
        # Lists as long as that of the questions hold each one's options and answer.
        lists = {k: v for k, v in record.items() if isinstance(v, list) and len(v) == len(group)}
        lists["question"] = lists.pop(name)
        group = [
            dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)
        ]
        record = {key: value for key, value in record.items() if key not in lists}
    for member in group:
        own = member if isinstance(member, dict) else {"question": as_text(member)}
        for inner in _members(own):
            shared = {
                f"group_{key}" if key in inner or name_key(key) in ID_NAMES else key: value
                for key, value in record.items()
                if key != name
            }
            yield shared | inner
