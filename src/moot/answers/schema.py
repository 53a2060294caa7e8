"""Checks a user's JSON Schema, and makes it self-contained so that every provider can take it."""

import json
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from moot.answers.composite import DECODER
from moot.common.errors import BadInput, MootError
from moot.common.text import brief

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

MAX_SCHEMA_CHARS = 200_000
MAX_SUBSCHEMAS = 2000

seconds_to_validate = ContextVar("seconds_to_validate", default=10.0)
"""The processor time that checking one value against a schema may take."""

_HOLD_SCHEMAS_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "dependencies"}
_HOLD_SCHEMAS = {
    *("items", "prefixItems", "additionalItems", "contains", "unevaluatedItems"),
    *("additionalProperties", "propertyNames", "unevaluatedProperties"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
}
_ONLY_FOR_REFERENCES = {"$defs", "definitions", "$id", "$anchor"}


class SlowSchema(MootError):
    """Checking a value against a schema took too long."""


def checked_schema(text: str) -> str:
    """The schema as compact JSON with its references filled in, or an error that says why not."""
    from jsonschema import SchemaError  # Slow to load.

    if len(text) > MAX_SCHEMA_CHARS:
        raise BadInput(f"The schema is over the limit of {MAX_SCHEMA_CHARS:,} characters.")
    try:
        given = DECODER.decode(text)
        if not isinstance(given, dict):
            raise BadInput('A schema is a JSON object, such as {"properties": {"name": {}}}.')
        if not isinstance(given.get("$schema", ""), str):
            raise BadInput('The schema\'s "$schema" must be text.')
        _validator_class(given).check_schema(given)
        schema = _without_references(given)
        _validator_class(schema).check_schema(schema)
    except SchemaError as error:
        raise BadInput(
            f"This is not a valid JSON Schema: at {error.json_path}, {brief(error.message, 200)}."
        ) from None
    except RecursionError:
        raise BadInput("The schema is nested too deeply.") from None
    except BadInput:
        raise
    except ValueError as error:
        raise BadInput(f"The schema is not valid JSON: {error}.") from None
    if schema.setdefault("type", "object") != "object" or not schema.get("properties"):
        raise BadInput(
            'The schema must describe an object with "properties"; make a list or a single value '
            "one field of such an object."
        )
    for name in set(schema.get("required", ())) - schema["properties"].keys():
        raise BadInput(f'The schema requires the field {name!r}, which its "properties" lack.')
    return json.dumps(schema, ensure_ascii=False, separators=(",", ":"))


def _without_references(root: dict[str, Any]) -> dict[str, Any]:
    seen = count(1)

    def filled(schema: Any, within: tuple[str, ...]) -> Any:
        if isinstance(schema, list):
            return [filled(item, within) for item in schema]
        if not isinstance(schema, dict):
            return schema
        if next(seen) > MAX_SUBSCHEMAS:
            raise BadInput(f"The schema is over the limit of {MAX_SUBSCHEMAS:,} parts.")
        result: dict[str, Any] = {}
        for key, value in schema.items():
            if key in ("$ref", "$dynamicRef", "$recursiveRef"):
                if value in within:
                    raise BadInput(f"The schema's {value} contains itself, which no record can.")
                result = filled(_target(root, value), (*within, value)) | result
            elif key in _HOLD_SCHEMAS_BY_NAME:
                result[key] = {name: filled(its, within) for name, its in value.items()}
            elif key not in _ONLY_FOR_REFERENCES:
                result[key] = filled(value, within) if key in _HOLD_SCHEMAS else value
        return result

    return dict(filled(root, ("#",)))


def _target(root: dict[str, Any], reference: str) -> dict[str, Any]:
    if not reference.startswith("#/"):
        raise BadInput(
            f"The schema refers to {brief(reference)!r}, and moot fetches nothing; put that part "
            'under "$defs", and refer to it as "#/$defs/NAME".'
        )
    found: Any = root
    for step in unquote(reference).split("/")[1:]:
        named = dict(zip(map(str, count()), found, strict=False)) if type(found) is list else found
        found = isinstance(named, dict) and named.get(step.replace("~1", "/").replace("~0", "~"))
    if not isinstance(found, dict):
        raise BadInput(f"The schema refers to {brief(reference)!r}, which it does not have.")
    return found


def _validator_class(schema: dict[str, Any]) -> "type[Validator]":
    from jsonschema import Draft202012Validator, validators

    return validators.validator_for(schema, default=Draft202012Validator)


@lru_cache(maxsize=16)
def validator_of(checked: str) -> "Validator":
    schema = json.loads(checked)
    kind = _validator_class(schema)
    return kind(schema, format_checker=kind.FORMAT_CHECKER)


@contextmanager
def time_limit() -> Iterator[None]:
    """Raise `SlowSchema` in a validation that takes too long, as a `pattern` can for years.

    Only a signal can stop `re`, so this holds in the main thread, and not on Windows.
    """
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return
    seconds, began = seconds_to_validate.get(), time.thread_time()

    def check(*_: object) -> None:
        # The timer counts the time of other threads too.
        if time.thread_time() - began >= seconds:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise SlowSchema(
                f"Checking an answer against the schema took over {seconds:g} s; simplify the "
                'schema, above all a "pattern" with one repeat inside another, as in (a+)+.'
            )

    previous = signal.signal(signal.SIGVTALRM, check)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, seconds / 10)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        # Left to its default, a signal that is still on its way would end the program.
        signal.signal(signal.SIGVTALRM, previous or signal.SIG_IGN)


def schema_of_class(record: type) -> dict[str, Any]:
    """The schema of a dataclass, a TypedDict, a msgspec Struct or a Pydantic model."""
    import msgspec

    try:
        own = getattr(record, "model_json_schema", None)
        return dict(own() if own else msgspec.json.schema(record))
    except TypeError as error:
        raise BadInput(f"No schema can be made of {record.__name__}: {error}") from None
