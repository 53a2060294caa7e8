"""What a reply's content is: the deciding agent's words, the bare answer, or JSON."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from moot.answers import Composite, Kind, Labels, Number, Record, Text
from moot.answers.composite import DECODER, without_fence
from moot.answers.labels import labels_in
from moot.answers.record import Field
from moot.answers.schema import time_limit, validator_of
from moot.common.text import well_formed
from moot.models import estimate_tokens
from moot.serve.protocol import ApiError, ChatRequest, Json
from moot.teams import Team, Transcript
from moot.teams.direct import allowed_answers

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

JSON_PROMPT = "Your final answer must be one JSON object."


def team_for_format(team: Team, chat: ChatRequest) -> Team:
    """A team that has no answer kind takes one from the request's `response_format`."""
    if team.form.kind or team.form.labels or not chat.wants_json:
        return team
    kind = Record.name if chat.schema else Text.name
    return team.with_form(replace(team.form, kind=kind, schema=chat.schema))


@dataclass(frozen=True)
class Content:
    """Writes the content for one request. A schema that the team cannot meet is refused at once."""

    chat: ChatRequest
    kind: Kind
    bare: bool

    def __post_init__(self) -> None:
        if not self.chat.schema:
            return
        validator = validator_of(self.chat.schema)
        if not isinstance(self.kind, Record) and len(self._wanted["properties"]) > 1:
            raise _mismatch(f"it gives one {self.kind.name} answer, and so fills only one field")
        with time_limit():
            for conflict in _conflicts(self._own_schema(), self._wanted, validator, "the answer"):
                raise _mismatch(conflict)

    @property
    def system(self) -> str:
        """The caller's system message, with a request for JSON where the answer is free text."""
        return (
            f"{self.chat.system}\n\n{JSON_PROMPT}".strip() if self._free_json else self.chat.system
        )

    def of(self, transcript: Transcript) -> str:
        chat, answer = self.chat, transcript.answer
        # A vote on each label or field may decide on an answer that no agent's reply gives.
        if not (self.bare or chat.wants_json or isinstance(self.kind, Composite)):
            text = transcript.reply
            # Cutting a reply to the caller's cap would lose its end, which is where the answer is.
            if not text or self.kind.open_ended or self.is_over_cap(text):
                text = answer or text
        elif answer is not None:
            text = self._json(answer) if chat.wants_json else answer
        elif transcript.status == "truncated":
            text = ""
        else:
            raise ApiError(502, "no_answer", f"The team has no answer ({transcript.status}).")
        return text[: min((text.find(s) for s in chat.stops if s in text), default=None)]

    def is_over_cap(self, text: str) -> bool:
        return bool(self.chat.max_tokens and estimate_tokens(text) > self.chat.max_tokens)

    @property
    def _free_json(self) -> bool:
        return self.chat.wants_json and not self.chat.schema and isinstance(self.kind, Text)

    @property
    def _wanted(self) -> Json:
        return dict(json.loads(self.chat.schema or "{}"))

    @property
    def _field(self) -> str:
        """The field that holds an answer which is not a record."""
        return str(next(iter(self._wanted.get("properties", ["answer"]))))

    def _own_schema(self) -> Json:
        kind = self.kind
        if isinstance(kind, Record):
            return kind.schema
        answer: Json = {"type": "string"}
        if isinstance(kind, Labels):
            answer = kind.schema["properties"]["answer"]
        elif isinstance(kind, Number):
            answer = {"type": ["number", "string"]}
        elif kind.options and (allowed := allowed_answers(kind)):
            answer["enum"] = list(allowed)
        return {"type": "object", "properties": {self._field: answer}}

    def _json(self, answer: str) -> str:
        values = list(self._json_values(answer))
        if self.chat.schema:
            validator = validator_of(self.chat.schema)
            with time_limit():
                fitting = list(filter(validator.is_valid, values))
            if not fitting:
                raise _mismatch(Record(source=self.chat.schema).misfit(values[0]))
            values = fitting
        return well_formed(json.dumps(values[0], ensure_ascii=False))

    def _json_values(self, answer: str) -> Iterator[Json]:
        """The ways to write the answer as an object, the best first."""
        kind, parsed = self.kind, None
        with suppress(ValueError, RecursionError):
            parsed = DECODER.decode(without_fence(answer))
        if isinstance(parsed, dict) and (isinstance(kind, Record) or self._free_json):
            yield parsed
            yield _with_nulls(parsed, self._wanted)
        elif isinstance(kind, Labels):
            yield {self._field: labels_in(answer)}
        else:
            if isinstance(kind, Number) and isinstance(parsed, int | float):
                yield {self._field: parsed}
            yield {self._field: answer}


def _conflicts(own: Any, wanted: Any, validator: "Validator", place: str) -> Iterator[str]:
    """The plain ways in which a team's answers would break a schema. Others show in the answer."""
    if not (isinstance(own, dict) and isinstance(wanted, dict)):
        return
    given, taken = (_types(schema) for schema in (own, wanted))
    if given and taken and given.isdisjoint(taken):
        yield f"{place} has the type {' or '.join(sorted(given))}"
    for value in own.get("enum", ()):
        if value is not None and not validator.evolve(schema=wanted).is_valid(value):
            yield f"{place} may be {value!r}"
    yield from _conflicts(own.get("items"), wanted.get("items"), validator, f"an item of {place}")
    fields, listed = own.get("properties", {}), wanted.get("properties", {})
    for name in wanted.get("required", ()) if fields else ():
        if name not in fields:
            yield f"{place} has no field {name!r}"
    for name, its in fields.items():
        if name not in listed and wanted.get("additionalProperties") is False:
            yield f"{place} also has the field {name!r}"
        yield from _conflicts(its, listed.get(name), validator, repr(name))


def _types(schema: Json) -> set[str]:
    return {"number" if one == "integer" else one for one in Field((), schema, True).types}


def _with_nulls(value: Any, schema: Any) -> Any:
    """The value with null for each missing field, as OpenAI's strict schemas require them all."""
    if not isinstance(schema, dict):
        return value
    for option in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        value = _with_nulls(value, option)
    if isinstance(value, list):
        return [_with_nulls(item, schema.get("items")) for item in value]
    if not isinstance(value, dict):
        return value
    listed = schema.get("properties", {})
    missing = dict.fromkeys(name for name in schema.get("required", ()) if name not in value)
    return {name: _with_nulls(its, listed.get(name)) for name, its in value.items()} | missing


def _mismatch(reason: str) -> ApiError:
    message = f"This team's answers do not fit the response_format: {reason}."
    return ApiError(400, "response_format_mismatch", message, "response_format")
