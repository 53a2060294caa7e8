"""OpenAI's chat-completions format: requests, replies and errors."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

import msgspec
from aiohttp import web
from msgspec import Struct

from moot.answers.schema import checked_schema
from moot.common.errors import BadInput
from moot.common.text import brief, well_formed
from moot.teams import Transcript

Json = dict[str, Any]

MAX_IGNORED_NAMES = 32


class ApiError(Exception):
    """An error in the shape that OpenAI's clients read."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param

    @property
    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = self.code if self.status == 429 else kind
        return {
            "error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        }

    def response(self) -> web.Response:
        # Unless told otherwise, the official SDK would have the whole debate run three times.
        temporary = self.code == "rate_limit_exceeded"
        headers = {"retry-after": "1"} if temporary else {"x-should-retry": "false"}
        return web.json_response(self.body, status=self.status, headers=headers)


class _Message(Struct):
    role: str
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[Any] | None = None
    name: Any = None


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _JsonSchema(Struct):
    schema: Json
    description: str | None = None


class _ResponseFormat(Struct, forbid_unknown_fields=True):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _JsonSchema | None = None


class _Body(Struct):
    """The fields that moot reads. Temperature and seed are left out, to keep agents distinct."""

    model: str
    messages: list[_Message]
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    stop: str | list[str] | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    response_format: Any = None


# The parameters that are refused, each with the default values that are still accepted.
_UNSUPPORTED: dict[str, tuple[Any, ...]] = {
    "tools": ([],),
    "functions": ([],),
    "n": (1,),
    "logprobs": (False,),
    "modalities": (["text"],),
    "audio": (),
}
_CHAT_ROLES = ("user", "assistant")
_SYSTEM_ROLES = ("system", "developer")


@dataclass(frozen=True)
class ChatRequest:
    """A checked request, reduced to what a team can use."""

    model: str
    system: str
    earlier: tuple[tuple[str, str], ...]
    question: str
    stream: bool
    wants_usage: bool
    stops: tuple[str, ...]
    max_tokens: int | None
    wants_json: bool
    schema: str
    """The JSON Schema that the content must fit, as `checked_schema` gives it, or else empty."""
    ignored: tuple[str, ...]
    """The names of the parameters that were sent and have no effect."""


def read_chat(content: bytes) -> ChatRequest:
    try:
        # The standard parser, since it accepts the lone surrogates that JavaScript clients send.
        values = json.loads(content)
        body = msgspec.convert(values, _Body)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ApiError(
            400, "invalid_request", f"This is not a valid chat request: {error}."
        ) from None
    for name, harmless in _UNSUPPORTED.items():
        if values.get(name) not in (None, *harmless):
            raise _unsupported(f"the parameter {name}", name)
    messages = [(message.role, _text(message)) for message in body.messages]
    by_role = groupby((pair for pair in messages if pair[0] in _CHAT_ROLES), lambda pair: pair[0])
    turns = [(role, "\n\n".join(text for _, text in its).strip()) for role, its in by_role]
    if not turns or turns[-1][0] != "user" or not turns[-1][1]:
        raise ApiError(400, "invalid_request", "The last message must be a user's.", "messages")
    if turns[0][0] == "assistant":  # A chat may open with a greeting.
        turns.insert(0, ("user", ""))
    texts = [text or "…" for _, text in turns]  # Some providers refuse an empty turn.
    stops = [body.stop] if isinstance(body.stop, str) else body.stop or []
    wants_json, schema = _read_format(body.response_format)
    if wants_json and any(stops):
        raise _unsupported("stop with a JSON response_format, which it could cut short", "stop")
    return ChatRequest(
        model=well_formed(body.model),
        system="\n\n".join(text for role, text in messages if role in _SYSTEM_ROLES).strip(),
        earlier=tuple(zip(texts[:-1:2], texts[1::2], strict=True)),
        question=texts[-1],
        stream=bool(body.stream),
        wants_usage=bool(body.stream_options and body.stream_options.include_usage),
        stops=tuple(filter(None, stops)),
        max_tokens=body.max_completion_tokens or body.max_tokens,
        wants_json=wants_json,
        schema=schema,
        ignored=_ignored(values, body),
    )


def _read_format(given: Any) -> tuple[bool, str]:
    """Whether a `response_format` asks for JSON, and its schema if it has one."""
    if given is None:
        return False, ""
    try:
        wanted = msgspec.convert(given, _ResponseFormat)
        if (wanted.type == "json_schema") != bool(wanted.json_schema):
            raise BadInput('The type "json_schema" and the field json_schema go together.')
        if not (named := wanted.json_schema):
            return wanted.type == "json_object", ""
        schema = named.schema
        if about := named.description:
            schema = schema | {"description": f"{about} {schema.get('description', '')}".strip()}
        return True, checked_schema(well_formed(json.dumps(schema, ensure_ascii=False)))
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        message = well_formed(f"This response_format cannot be used. {error}")
        raise ApiError(400, "invalid_request", message, "response_format") from None


def _ignored(values: Json, body: _Body) -> tuple[str, ...]:
    read = {*_Body.__struct_fields__, *_UNSUPPORTED}
    names = [name for name, value in values.items() if name not in read and value is not None]
    names += ["messages.name"] * any(message.name for message in body.messages)
    return tuple(brief(well_formed(name), 40) for name in sorted(names)[:MAX_IGNORED_NAMES])


def _text(message: _Message) -> str:
    if message.tool_calls or message.role not in (*_CHAT_ROLES, *_SYSTEM_ROLES):
        what = "tool calls" if message.tool_calls else f"the role {message.role!r}"
        raise _unsupported(what, "messages")
    if not isinstance(message.content, list):
        return well_formed(message.content or "")
    for part in message.content:
        if part.get("type") != "text" or not isinstance(part.get("text"), str):
            raise _unsupported(f"content other than text, such as {part.get('type')!r}", "messages")
    return well_formed("\n".join(part["text"] for part in message.content))


def _unsupported(what: str, param: str) -> ApiError:
    return ApiError(400, "unsupported_parameter", f"A moot team does not support {what}.", param)


class TeamReply(NamedTuple):
    transcript: Transcript
    content: str | None
    refusal: str | None
    escalated: bool | None
    ignored: tuple[str, ...]


class Completion:
    """Writes a team's reply to one request, whole or in chunks."""

    def __init__(self, chat: ChatRequest, request_id: str) -> None:
        self._chat = chat
        created = int(time.time())
        self._head = {"id": f"chatcmpl-{request_id}", "created": created, "model": chat.model}

    def whole(self, reply: TeamReply) -> Json:
        message = {"role": "assistant", **_message(reply)}
        choice = {"index": 0, "message": message, "finish_reason": _finish(reply)}
        body = {"choices": [choice], "usage": _usage(reply), "moot": _extra(reply)}
        return {**self._head, "object": "chat.completion", **body}

    def opening_chunk(self) -> Json:
        return self._chunk({"role": "assistant", "content": ""})

    def closing_chunks(self, reply: TeamReply) -> Iterator[Json]:
        yield self._chunk(_message(reply))
        yield self._chunk({}, _finish(reply)) | {"moot": _extra(reply)}
        if self._chat.wants_usage:
            yield self._chunk({}) | {"choices": [], "usage": _usage(reply)}

    def _chunk(self, delta: Json, finish: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {**self._head, "object": "chat.completion.chunk", "choices": [choice]}


def _message(reply: TeamReply) -> Json:
    return {"content": reply.content} | ({"refusal": reply.refusal} if reply.refusal else {})


def _finish(reply: TeamReply) -> str:
    if reply.refusal:
        return "content_filter"
    return "length" if reply.transcript.status == "truncated" else "stop"


def _usage(reply: TeamReply) -> Json:
    transcript = reply.transcript
    return {
        "prompt_tokens": transcript.input_tokens,
        "completion_tokens": transcript.output_tokens,
        "total_tokens": transcript.tokens,
    }


def _extra(reply: TeamReply) -> Json:
    transcript, score = reply.transcript, reply.transcript.score
    return {
        "answer": transcript.answer,
        "agreement": transcript.agreement,
        "confidence": transcript.confidence,
        "calibrated": transcript.calibrated,
        "confidence_basis": transcript.confidence_basis,
        "status": transcript.status,
        "transcript_id": transcript.id,
        "calls": transcript.calls,
        "cost": transcript.cost,
        "field_confidences": transcript.field_confidences,
        "escalated": reply.escalated,
        "score": score and msgspec.structs.asdict(score),
        "score_error": transcript.error or None,
        "ignored": reply.ignored,
    }
