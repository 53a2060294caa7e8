"""Answers that are JSON records of the user's schema."""

import json
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from moot.answers.composite import DECODER, Composite, json_objects
from moot.answers.schema import time_limit, validator_of
from moot.answers.thinking import split_reasoning
from moot.common.text import brief, well_formed


class Field(NamedTuple):
    path: tuple[str, ...]
    schema: dict[str, Any]
    required: bool

    @property
    def types(self) -> set[str]:
        """The JSON types that it may have; empty if the schema does not say."""
        found = set()
        for part in (self.schema, *self.schema.get("anyOf", ()), *self.schema.get("oneOf", ())):
            named = part.get("type", ()) if isinstance(part, dict) else ()
            found |= {named} if isinstance(named, str) else set(named)
        return found


@dataclass(frozen=True)
class Record(Composite):
    """A valid record as JSON, with its keys in the schema's order.

    Its parts are its fields. Those of an object that every record has are named as `address.city`.
    """

    source: str = "{}"
    """The schema, as `checked_schema` gives it."""

    name = "record"

    @property
    def schema(self) -> dict[str, Any]:
        return {key: value for key, value in json.loads(self.source).items() if key != "$schema"}

    @property
    def fields(self) -> dict[str, Field]:
        return _fields_of(self.source)

    @property
    def form(self) -> str:
        return f"one JSON object that fits this JSON Schema: {self.source}"

    def known(self, cell: str) -> str | None:
        with suppress(ValueError, RecursionError):
            return self.of(DECODER.decode(cell))
        return None

    def of(self, value: Any) -> str | None:
        """The canonical answer for a value, or None if it does not fit the schema."""
        value = _tidied(value, validator_of(self.source).schema)
        with time_limit():
            if not validator_of(self.source).is_valid(value):
                return None
        return well_formed(json.dumps(value, ensure_ascii=False))

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        visible, _ = split_reasoning(reply)
        # What is whole in a reply that was cut off may be only an inner object, or a draft.
        return None if cut_off else self.of(_last_object(visible))

    def problem(self, reply: str) -> str:
        """Say what keeps a reply from being a valid record."""
        value = _last_object(split_reasoning(reply)[0])
        return "it holds no complete JSON object" if value is None else self.misfit(value)

    def misfit(self, value: Any) -> str:
        validator = validator_of(self.source)
        with time_limit():
            errors = sorted(validator.iter_errors(_tidied(value, validator.schema)), key=str)
        places = (".".join(map(str, error.absolute_path)) for error in errors)
        said = (
            f"{p}: {e.message}" if p else e.message for p, e in zip(places, errors, strict=True)
        )
        return brief("; ".join(said), 400) or "it was cut off"

    def parts(self, answer: str) -> dict[str, Any]:
        record, parts = json.loads(answer), {}
        for name, field in self.fields.items():
            value = record
            for step in field.path:
                value = value.get(step)
            parts[name] = value
        return parts

    def keys(self, answer: str) -> Mapping[str, object]:
        fields = self.fields
        return {name: _key(its, fields[name].schema) for name, its in self.parts(answer).items()}

    def from_parts(self, parts: Mapping[str, Any]) -> str | None:
        return self.of(self.assembled(parts))

    def assembled(self, parts: Mapping[str, Any]) -> dict[str, Any]:
        """The record with these fields, valid or not."""
        record: dict[str, Any] = {}
        for name, field in self.fields.items():
            holder = record
            for step in field.path[:-1]:
                holder = holder.setdefault(step, {})
            holder[field.path[-1]] = parts[name]
        return record


@lru_cache(maxsize=16)
def _fields_of(source: str) -> dict[str, Field]:
    def fields(schema: dict[str, Any], above: tuple[str, ...]) -> Iterator[Field]:
        for name, its in schema.get("properties", {}).items():
            described = its if isinstance(its, dict) else {}
            field = Field((*above, name), described, name in schema.get("required", ()))
            if field.required and field.types == {"object"} and described.get("properties"):
                yield from fields(described, field.path)
            else:
                yield field

    return {".".join(field.path): field for field in fields(json.loads(source), ())}


def _last_object(text: str) -> dict[str, Any] | None:
    objects = list(json_objects(text))
    # A marker inside one of the record's own strings comes after that record's start.
    stated = [value for start, value in objects if "final answer" in text[:start][-40:].lower()]
    return stated[-1] if stated else objects[-1][1] if objects else None


def _tidied(value: Any, schema: Any) -> Any:
    """The value with its keys in order, 2.0 as 2, and no null for a field that may be left out."""
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, dict):
        listed, required = schema.get("properties", {}), schema.get("required", ())
        names = [*(name for name in listed if name in value), *sorted(value.keys() - listed)]
        kept = (n for n in names if value[n] is not None or n in required or n not in listed)
        return {name: _tidied(value[name], listed.get(name)) for name in kept}
    if isinstance(value, list):
        return [_tidied(item, schema.get("items")) for item in value]
    return (
        int(value)
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e15
        else value
    )


def _key(value: Any, schema: Any = None) -> str:
    """A value's text without what does not matter: case, spacing, and the order of a set."""
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, dict):
        listed = schema.get("properties", {})
        return repr(sorted((n, _key(v, listed.get(n))) for n, v in value.items() if v is not None))
    if isinstance(value, list):
        items = [_key(item, schema.get("items")) for item in value]
        return repr(sorted(items) if schema.get("uniqueItems") else items)
    if isinstance(value, str) and "enum" not in schema:
        value = " ".join(unicodedata.normalize("NFC", value).casefold().split())
    return repr(value)
