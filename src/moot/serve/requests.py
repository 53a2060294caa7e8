"""A chat-completions request, checked, and reduced to what a team can use."""

import json
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Struct

from moot.common.text import well_formed
from moot.serve.refusals import Refusal


class _Message(Struct):
    role: str
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[Any] | None = None


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _Body(Struct):
    """Temperature and seed are passed over: given to every agent, they would make the team one."""

    model: str
    messages: list[_Message]
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    stop: str | list[str] | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None


# Each with the values that ask for nothing, which clients send as their defaults.
_UNSUPPORTED: dict[str, tuple[Any, ...]] = {
    "tools": ([],),
    "functions": ([],),
    "n": (1,),
    "logprobs": (False,),
    "response_format": ({"type": "text"},),
    "modalities": (["text"],),
    "audio": (),
}
_SPEAKERS = ("user", "assistant")
_INSTRUCTORS = ("system", "developer")


@dataclass(frozen=True)
class ChatRequest:
    model: str
    system: str
    earlier: tuple[tuple[str, str], ...]
    question: str
    stream: bool
    wants_usage: bool
    stops: tuple[str, ...]
    most_tokens: int | None


def read_chat(content: bytes) -> ChatRequest:
    try:
        # The standard parser, since it accepts the lone surrogates that JavaScript clients send.
        values = json.loads(content)
        body = msgspec.convert(values, _Body)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise Refusal(400, "invalid_request", f"This is no chat request: {error}.") from None
    for name, harmless in _UNSUPPORTED.items():
        if values.get(name) not in (None, *harmless):
            raise _unsupported(f"the parameter {name}", name)
    said = [(message.role, _text(message)) for message in body.messages]
    spoken = groupby((pair for pair in said if pair[0] in _SPEAKERS), lambda pair: pair[0])
    turns = [(role, "\n\n".join(text for _, text in its).strip()) for role, its in spoken]
    if not turns or turns[-1][0] != "user" or not turns[-1][1]:
        raise Refusal(400, "invalid_request", "The messages must end with a user's.", "messages")
    # A chat may open with the assistant's greeting, and some providers refuse an empty turn.
    texts = ["…"] * (turns[0][0] == "assistant") + [text or "…" for _, text in turns]
    stops = [body.stop] if isinstance(body.stop, str) else body.stop or []
    return ChatRequest(
        model=well_formed(body.model),
        system="\n\n".join(text for role, text in said if role in _INSTRUCTORS).strip(),
        earlier=tuple(zip(texts[:-1:2], texts[1::2], strict=True)),
        question=texts[-1],
        stream=bool(body.stream),
        wants_usage=bool(body.stream_options and body.stream_options.include_usage),
        stops=tuple(filter(None, stops)),
        most_tokens=body.max_completion_tokens or body.max_tokens,
    )


def _text(message: _Message) -> str:
    if message.tool_calls or message.role not in (*_SPEAKERS, *_INSTRUCTORS):
        what = "tool calls" if message.tool_calls else f"the role {message.role!r}"
        raise _unsupported(what, "messages")
    if not isinstance(message.content, list):
        return well_formed(message.content or "")
    for part in message.content:
        if part.get("type") != "text" or not isinstance(part.get("text"), str):
            raise _unsupported(f"content other than text, such as {part.get('type')!r}", "messages")
    return well_formed("\n".join(part["text"] for part in message.content))


def _unsupported(what: str, param: str) -> Refusal:
    return Refusal(400, "unsupported_parameter", f"A moot team does not support {what}.", param)
