"""A transcript as a chat completion, whole or in chunks."""

import secrets
import time
from collections.abc import Iterator
from typing import Any

from moot.models import estimate_tokens
from moot.serve.desk import Served
from moot.serve.requests import ChatRequest

Json = dict[str, Any]


class Completion:
    def __init__(self, chat: ChatRequest) -> None:
        self._chat = chat
        self.id = secrets.token_hex(8)
        self._head = {"id": f"chatcmpl-{self.id}", "created": int(time.time()), "model": chat.model}

    def whole(self, served: Served) -> Json:
        message = {"role": "assistant", "content": self._content(served)}
        choice = {"index": 0, "message": message, "finish_reason": _finish(served)}
        body = {"choices": [choice], "usage": _usage(served), "moot": _extra(served)}
        return {**self._head, "object": "chat.completion", **body}

    def opening_chunk(self) -> Json:
        return self._chunk({"role": "assistant", "content": ""})

    def closing_chunks(self, served: Served) -> Iterator[Json]:
        yield self._chunk({"content": self._content(served)})
        yield self._chunk({}, _finish(served)) | {"moot": _extra(served)}
        if self._chat.wants_usage:
            yield self._chunk({}) | {"choices": [], "usage": _usage(served)}

    def _chunk(self, delta: Json, finish: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {**self._head, "object": "chat.completion.chunk", "choices": [choice]}

    def _content(self, served: Served) -> str:
        """The deciding reply with its reasons, unless the answer is itself the reply wanted."""
        transcript, most = served.transcript, self._chat.most_tokens
        text = transcript.reply
        # Cutting a reply to the caller's cap would lose its end, which is where the answer is.
        if not text or served.open_ended or (most and estimate_tokens(text) > most):
            text = transcript.answer or text
        return text[: min((text.find(s) for s in self._chat.stops if s in text), default=None)]


def _finish(served: Served) -> str:
    return "length" if served.transcript.status == "truncated" else "stop"


def _usage(served: Served) -> Json:
    transcript = served.transcript
    return {
        "prompt_tokens": transcript.input_tokens,
        "completion_tokens": transcript.output_tokens,
        "total_tokens": transcript.tokens,
    }


def _extra(served: Served) -> Json:
    transcript = served.transcript
    return {
        "answer": transcript.answer,
        "agreement": transcript.agreement,
        "status": transcript.status,
        "transcript_id": transcript.id,
        "calls": transcript.calls,
        "cost": transcript.cost,
    }
