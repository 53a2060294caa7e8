"""The OpenAI chat-completions dialect, which most servers and the embedded engine speak."""

import json
from contextlib import suppress
from typing import Any

import aiohttp
import msgspec

from moot.answers import split_reasoning
from moot.common.errors import BadInput
from moot.common.text import brief, well_formed
from moot.models.model import (
    CallFailed,
    ContextOverflow,
    Finish,
    Reply,
    Request,
    TryAgain,
    Unreachable,
    estimate_tokens,
)

OPENAI_URL = "https://api.openai.com/v1"
_FINISHES: dict[str, Finish] = {"length": "length", "content_filter": "refusal"}
_OVERFLOW_SIGNS = ("context_length_exceeded", "exceed_context_size", "maximum context length")
_BILLING_SIGNS = ("insufficient_quota", "billing_not_active")


class OpenAIChat:
    def __init__(
        self, session: aiohttp.ClientSession, base_url: str, name: str, key: str | None
    ) -> None:
        base_url = base_url.rstrip("/").removesuffix("/chat/completions")
        self._session = session
        self._url = f"{base_url}/chat/completions"
        self._name = name
        self._key = key
        self._headers = {"Content-Type": "application/json"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        # OpenAI's reasoning models refuse the old name; some other servers know no other.
        self._cap = "max_completion_tokens" if base_url == OPENAI_URL else "max_tokens"

    async def complete(self, request: Request, **extra: Any) -> Reply:
        settings = {
            "temperature": request.temperature,
            self._cap: request.max_tokens,
            "seed": request.seed,
            **extra,
        }
        body = msgspec.json.encode({"model": self._name, "messages": request.messages, **settings})
        try:
            async with self._session.post(self._url, data=body, headers=self._headers) as response:
                text = (await response.read()).decode(errors="replace")
        except aiohttp.ClientConnectorError as error:
            raise Unreachable(f"Cannot connect to {error.host}:{error.port}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise TryAgain(f"The connection failed ({type(error).__name__})") from None
        if response.status != 200:
            raise self._fault(request, response, text)
        try:
            return _reply(json.loads(text), request, settings)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise TryAgain(f"The server sent no chat completion: {self._quote(text)}") from None

    def _fault(self, request: Request, response: aiohttp.ClientResponse, text: str) -> Exception:
        status = response.status
        said = f"HTTP {status}, {self._quote(text)}"
        if status in (401, 402, 403) or any(sign in text for sign in _BILLING_SIGNS):
            return BadInput(f"{request.model} was refused ({said}); check the key and account.")
        if status in (404, 405):
            return BadInput(
                f"{request.model} was not found ({said}); check the model's name, "
                "and that any base URL ends as the server expects, usually in /v1."
            )
        if any(sign in text for sign in _OVERFLOW_SIGNS):
            return ContextOverflow(f"The conversation outgrew the model's context: {said}")
        if status in (408, 409, 429) or status >= 500:
            wait = response.headers.get("retry-after", "")
            return TryAgain(said, float(wait) if wait.isdecimal() else None)
        return CallFailed(said)

    def _quote(self, text: str) -> str:
        with suppress(ValueError, LookupError, TypeError):
            text = str(json.loads(text)["error"]["message"])
        if self._key:
            text = text.replace(self._key, "[key]")
        return repr(brief(text, 300))


def _reply(completion: Any, request: Request, sent: dict[str, Any]) -> Reply:
    choice = completion["choices"][0]
    message = choice["message"]
    content = well_formed(message.get("content") or message.get("refusal") or "")
    text, inline_reasoning = split_reasoning(content)
    reasoning = well_formed(message.get("reasoning") or message.get("reasoning_content") or "")
    finish = "refusal" if message.get("refusal") else _FINISHES.get(choice.get("finish_reason"))
    usage = completion.get("usage") or {}
    estimated = usage.get("prompt_tokens") is None or usage.get("completion_tokens") is None
    if estimated:
        usage = {
            "prompt_tokens": estimate_tokens(*(m.content for m in request.messages)),
            "completion_tokens": estimate_tokens(content + reasoning),
        }
    return Reply(
        text=text.strip(),
        reasoning=reasoning or inline_reasoning,
        finish=finish or "stop",
        input_tokens=int(usage["prompt_tokens"]),
        output_tokens=int(usage["completion_tokens"]),
        cached_tokens=int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0),
        estimated=estimated,
        sent=sent,
    )
