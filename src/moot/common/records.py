"""Typed records from settings and TOML files, with errors that name the field."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from moot.common.errors import BadInput, located, too_new, unknown
from moot.common.text import decode

Record = TypeVar("Record", bound=msgspec.Struct)

MAX_NESTING = 32

_PLAIN_WORDS = {
    "`int | null`": "a whole number",
    "`float | null`": "a number",
    "`str | null`": "text",
    "`int`": "a whole number",
    "`float`": "a number",
    "`str`": "text",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
}


def to_record(values: Mapping[str, Any], record: type[Record], what: str = "setting") -> Record:
    """Convert values to a record. An error names the field and says what was expected."""
    for name in values:
        if name not in record.__struct_fields__:
            raise unknown(what, name, record.__struct_fields__)
    try:
        return msgspec.convert(values, record, strict=False)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$.")
        if isinstance(error.__cause__, BadInput):  # From the record's own check.
            raise BadInput(f"{path.rstrip('`')}: {problem}" if path else problem) from None
        for jargon, words in _PLAIN_WORDS.items():
            problem = problem.replace(jargon, words)
        problem = problem[0].lower() + problem[1:]
        field = re.split(r"\W", path)[0]
        if not field:
            missing = problem.rpartition(" ")[2].strip("`")
            raise BadInput(f"The {what} {missing} is missing.") from None
        if isinstance(values[field], str | int | float):
            problem = problem.partition(", got ")[0]
            raise BadInput(f"The {what} {field} cannot be {values[field]!r}: {problem}.") from None
        raise BadInput(f"The {what} {path.rstrip('`')} is wrong: {problem}.") from None


def read_text(path: Path) -> str:
    try:
        with located(path):
            return decode(path.read_bytes(), path)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None


def read_toml(path: Path, newest_version: int) -> dict[str, Any]:
    """Read a TOML file, check its format version, and return the rest of its contents."""
    text = read_text(path)
    with located(path):
        try:
            values = tomllib.loads(text)
        except ValueError as error:
            raise BadInput(f"This is not valid TOML: {error}.") from None
        except RecursionError:
            values = None
        if values is None or _depth(values) > MAX_NESTING:
            raise BadInput(f"Tables and lists are nested more than {MAX_NESTING} deep.")
        version = values.pop("version", 1)
        if type(version) is not int or version < 1:
            raise BadInput(f"The version must be a whole number, as in version = {newest_version}.")
        if version > newest_version:
            raise too_new(version, newest_version)
    return values


def _depth(values: dict[str, Any]) -> int:
    depth, level = 0, list[Any]([values])
    while level := [value for value in level if isinstance(value, dict | list)]:
        depth += 1
        level = [
            v for value in level for v in (value.values() if isinstance(value, dict) else value)
        ]
    return depth
