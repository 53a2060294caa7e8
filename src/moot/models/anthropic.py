"""Anthropic's Messages dialect, with prompt caching."""

from moot.models.chat import Chat, Completion, Json, outgrown_while_replying, token_count
from moot.models.model import Finish, Request

# The later version has no temperature.
API_VERSION = "2023-06-01"
_FINISHES: dict[str, Finish] = {"max_tokens": "length", "refusal": "refusal"}


class AnthropicChat(Chat):
    ROUTE = "/v1/messages"
    NEEDLESS_ENDINGS = ("/v1",)

    def _own_headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": API_VERSION} | ({"x-api-key": key} if key else {})

    def _settings(self, request: Request) -> Json:
        return {"temperature": request.temperature, "max_tokens": request.max_tokens}

    def _body(self, request: Request, settings: Json) -> Json:
        system = "\n\n".join(m.content for m in request.messages if m.role == "system")
        turns: list[Json] = [
            # A blank turn is refused.
            {"role": m.role, "content": m.content if m.content.strip() else "…"}
            for m in request.messages
            if m.role != "system"
        ]
        # Writing to the cache costs extra, so a lone question, which may get no second turn, is
        # not marked. The last mark serves the next round; the one before, the next question.
        if len(turns) > 1:
            for turn in turns[-2:]:
                turn["content"] = _cached(turn["content"])
        body = {"model": self._name, "messages": turns, **settings}
        return body | {"system": _cached(system)} if system.strip() else body

    def _read(self, response: Json, request: Request) -> Completion:
        reason = response["stop_reason"]
        if reason == "model_context_window_exceeded":
            raise outgrown_while_replying()
        blocks, usage = response["content"] or [], response.get("usage")
        fresh = token_count(usage, "input_tokens")
        read = token_count(usage, "cache_read_input_tokens") or 0
        written = token_count(usage, "cache_creation_input_tokens") or 0
        return Completion(
            content="".join(block["text"] for block in blocks if block["type"] == "text"),
            reasoning="".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
            finish=_FINISHES.get(reason, "stop"),
            input_tokens=None if fresh is None else fresh + read + written,
            output_tokens=token_count(usage, "output_tokens"),
            cached_tokens=read,
            cache_write_tokens=written,
        )


def _cached(text: str) -> list[Json]:
    return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
