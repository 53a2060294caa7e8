"""The OpenAI chat-completions dialect, which most servers and the embedded engine speak."""

from typing import Any

from moot.models.chat import Chat, Completion, Json, token_count
from moot.models.faults import Complaint
from moot.models.model import Finish, ParameterRefused, Request

_FINISHES: dict[str, Finish] = {"length": "length", "content_filter": "refusal"}
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


class OpenAIChat(Chat):
    ROUTE = "/chat/completions"
    # The older name goes first, since a server that ignored the newer would run with no cap.
    CAP_NAMES = ("max_tokens", "max_completion_tokens")
    _cap_renamed = False

    def _settings(self, request: Request) -> Json:
        return {
            "temperature": request.temperature,
            self.CAP_NAMES[self._cap_renamed]: request.max_tokens,
            "seed": request.seed,
        }

    def _body(self, request: Request, settings: Json) -> Json:
        return {"model": self._name, "messages": request.messages, **settings}

    def _adapt(self, complaint: Complaint, request: Request, sent: Json) -> None:
        super()._adapt(complaint, request, sent)
        first, second = self.CAP_NAMES
        if first in sent and complaint.refuses(first):
            self._cap_renamed = True
            raise ParameterRefused(f"{request.model} refuses {first}, so {second} is sent")

    def _read(self, response: Json, request: Request) -> Completion | None:
        choice = response["choices"][0]
        reason = choice.get("finish_reason")
        if choice.get("error") or reason in _BROKEN_OFF:
            return None
        # A reply that was filtered, or cut off while thinking, may come with no message at all.
        message = (choice.get("message") or {}) if reason in _FINISHES else choice["message"]
        usage = response.get("usage")
        taken, given = token_count(usage, "prompt_tokens"), token_count(usage, "completion_tokens")
        if taken is not None and (total := token_count(usage, "total_tokens")):
            # Gemini leaves its thinking out of completion_tokens, but charges for it.
            given = max(given or 0, total - taken)
        details = usage.get("prompt_tokens_details") if isinstance(usage, dict) else None
        return Completion(
            content=_text(message.get("content")) or message.get("refusal") or "",
            reasoning=_text(message.get("reasoning") or message.get("reasoning_content")),
            finish="refusal" if message.get("refusal") else _FINISHES.get(reason, "stop"),
            input_tokens=taken,
            output_tokens=given,
            cached_tokens=token_count(details, "cached_tokens")
            or token_count(usage, "prompt_cache_hit_tokens")
            or 0,
            cache_write_tokens=token_count(details, "cache_write_tokens") or 0,
        )


class OpenAIOwnChat(OpenAIChat):
    """OpenAI's and Azure's own servers, whose reasoning models refuse the cap's older name."""

    CAP_NAMES = ("max_completion_tokens", "max_tokens")


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""
