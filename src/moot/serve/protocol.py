"""OpenAI's chat-completions format: requests, replies and errors."""

import json
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import msgspec
from aiohttp import web
from msgspec import Struct

from moot.common.text import well_formed
from moot.models import estimate_tokens
from moot.teams import Transcript

Json = dict[str, Any]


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


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _Body(Struct):
    """The fields that moot reads. Temperature and seed are ignored, to keep agents distinct."""

    model: str
    messages: list[_Message]
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    stop: str | list[str] | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None


# The parameters that are refused, each with the default values that are still accepted.
_UNSUPPORTED: dict[str, tuple[Any, ...]] = {
    "tools": ([],),
    "functions": ([],),
    "n": (1,),
    "logprobs": (False,),
    "response_format": ({"type": "text"},),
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
    return ChatRequest(
        model=well_formed(body.model),
        system="\n\n".join(text for role, text in messages if role in _SYSTEM_ROLES).strip(),
        earlier=tuple(zip(texts[:-1:2], texts[1::2], strict=True)),
        question=texts[-1],
        stream=bool(body.stream),
        wants_usage=bool(body.stream_options and body.stream_options.include_usage),
        stops=tuple(filter(None, stops)),
        max_tokens=body.max_completion_tokens or body.max_tokens,
    )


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
    open_ended: bool
    """Whether the answer is itself the text that the caller wants."""

    @property
    def refusal(self) -> str | None:
        """What the model said, if the team has no answer because a model refused to give one."""
        refused = [turn for turn in self.transcript.turns() if turn.refused]
        if self.transcript.answer is not None or not refused:
            return None
        return refused[-1].text or "The model refused to answer."


class Completion:
    """Writes a team's reply to one request, whole or in chunks."""

    def __init__(self, chat: ChatRequest) -> None:
        self._chat = chat
        self.id = secrets.token_hex(8)
        self._head = {"id": f"chatcmpl-{self.id}", "created": int(time.time()), "model": chat.model}

    def whole(self, reply: TeamReply) -> Json:
        message = {"role": "assistant", **self._message(reply)}
        choice = {"index": 0, "message": message, "finish_reason": _finish(reply)}
        body = {"choices": [choice], "usage": _usage(reply), "moot": _extra(reply)}
        return {**self._head, "object": "chat.completion", **body}

    def opening_chunk(self) -> Json:
        return self._chunk({"role": "assistant", "content": ""})

    def closing_chunks(self, reply: TeamReply) -> Iterator[Json]:
        yield self._chunk(self._message(reply))
        yield self._chunk({}, _finish(reply)) | {"moot": _extra(reply)}
        if self._chat.wants_usage:
            yield self._chunk({}) | {"choices": [], "usage": _usage(reply)}

    def _chunk(self, delta: Json, finish: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {**self._head, "object": "chat.completion.chunk", "choices": [choice]}

    def _message(self, reply: TeamReply) -> Json:
        if refusal := reply.refusal:
            return {"content": None, "refusal": refusal}
        return {"content": self._content(reply)}

    def _content(self, reply: TeamReply) -> str:
        """The deciding reply in full, or only the answer if that is free text or space is short."""
        transcript, most = reply.transcript, self._chat.max_tokens
        text = transcript.reply
        # Cutting a reply to the caller's cap would lose its end, which is where the answer is.
        if not text or reply.open_ended or (most and estimate_tokens(text) > most):
            text = transcript.answer or text
        return text[: min((text.find(s) for s in self._chat.stops if s in text), default=None)]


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
    transcript = reply.transcript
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
    }
