"""Ollama's own dialect. Its OpenAI route silently drops the question from a long conversation."""

import os
from functools import cached_property

from moot.common.errors import BadInput
from moot.models.chat import Chat, Completion, Json, outgrown_while_replying, token_count
from moot.models.model import Request

# One size for every call, since Ollama loads the model again whenever it changes.
DEFAULT_CONTEXT = 16_384
PORT = 11434


class OllamaChat(Chat):
    ROUTE = "/api/chat"
    NEEDLESS_ENDINGS = ("/api", "/v1")

    def _settings(self, request: Request) -> Json:
        return {
            "temperature": request.temperature,
            "num_predict": request.max_tokens,
            "seed": request.seed,
            "num_ctx": self._context,
        }

    def _body(self, request: Request, settings: Json) -> Json:
        return {
            "model": self._name,
            "messages": request.messages,
            "options": settings,
            "stream": False,
            # The first would cut a long prompt; the second, its start while the reply is written.
            "truncate": False,
            "shift": False,
        }

    def _read(self, response: Json, request: Request) -> Completion | None:
        if not response["done"]:
            return None
        given = token_count(response, "eval_count")
        cut_off = response.get("done_reason") == "length"
        if cut_off and given is not None and given < request.max_tokens:
            raise outgrown_while_replying()
        return Completion(
            content=response["message"].get("content") or "",
            reasoning=response["message"].get("thinking") or "",
            finish="length" if cut_off else "stop",
            input_tokens=token_count(response, "prompt_eval_count"),
            output_tokens=given,
        )

    @cached_property
    def _context(self) -> int:
        size = os.environ.get("OLLAMA_CONTEXT_LENGTH") or str(DEFAULT_CONTEXT)
        if not size.isdecimal() or int(size) < 1:
            raise BadInput(f"OLLAMA_CONTEXT_LENGTH must be a number of tokens, not {size!r}.")
        return int(size)


def ollama_url(host: str) -> str:
    """OLLAMA_HOST may be a URL, HOST:PORT, :PORT or HOST."""
    if "://" in host:
        return host
    host = f"localhost{host}" if host.startswith(":") else host.rstrip("/")
    return f"http://{host}" if ":" in host.rpartition("]")[2] else f"http://{host}:{PORT}"
