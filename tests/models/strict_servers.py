"""Scripts that hold a request to each provider's documented rules before they answer it."""

from aiohttp import web
from scripted_server import completion, error

ANSWER = "Final answer: 4"


def key_of(prefix):
    return f"key-for-{prefix}-0123"


def _chat(prefix, *allowed):
    def script(call):
        if call.headers.get("Authorization") != f"Bearer {key_of(prefix)}":
            return error(401, "Incorrect API key", code="invalid_api_key")
        for name in call.body.keys() - {"model", "messages", *allowed}:
            if prefix == "gemini":
                message = f'Invalid JSON payload received. Unknown name "{name}"'
                return web.json_response([{"error": {"code": 400, "message": message}}], status=400)
            return error(400, f"Unsupported parameter: '{name}'", param=name)
        return completion(ANSWER)

    return script


def _anthropic_error(status, kind, message):
    body = {"type": "error", "error": {"type": kind, "message": message}}
    return web.json_response(body, status=status)


def anthropic_message(text=ANSWER, stop="end_turn", **usage):
    content = [{"type": "thinking", "thinking": "Perhaps 5."}, {"type": "text", "text": text}]
    usage = {"input_tokens": 10, "output_tokens": 5, **usage}
    return web.json_response({"content": content, "stop_reason": stop, "usage": usage})


def _anthropic(call):
    if call.headers.get("x-api-key") != key_of("anthropic"):
        return _anthropic_error(401, "authentication_error", "invalid x-api-key")
    turns = call.messages
    parts = [turn["content"] for turn in turns] + [call.body.get("system", "none")]
    blocks = [{"text": part} if isinstance(part, str) else part[0] for part in parts]
    rules = {
        "anthropic-version": call.headers.get("anthropic-version") == "2023-06-01",
        "max_tokens": "max_tokens" in call.body,
        "fields": call.body.keys() <= {"model", "messages", "system", "max_tokens", "temperature"},
        "roles": all(t["role"] == ("user", "assistant")[n % 2] for n, t in enumerate(turns)),
        "blank text": all(block["text"].strip() for block in blocks),
        "cache marks": sum("cache_control" in block for block in blocks) <= 4,
    }
    if broken := [rule for rule, kept in rules.items() if not kept]:
        return _anthropic_error(400, "invalid_request_error", f"Bad {broken}")
    return anthropic_message()


def ollama_reply(text=ANSWER, **fields):
    message = {"role": "assistant", "content": text, "thinking": "Perhaps 5."}
    usual = {"done": True, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5}
    return web.json_response({"message": message, **usual, **fields})


def _ollama(call):
    if call.body.get("stream", True):
        return web.Response(text='{"done": false}\n{"done": true}\n')
    if len(call.everything) // 4 <= call.body["options"].get("num_ctx", 4096):
        return ollama_reply()
    if call.body.get("truncate", True) or call.body.get("shift", True):
        return ollama_reply("What was the question?")
    return web.json_response({"error": "the input length exceeds the context length"}, status=400)


_USUAL = ("temperature", "seed", "max_tokens")

# The route, the part of it that the provider's variable holds, and the script.
STRICT = {
    "openai": ("/v1/chat/completions", "/v1", _chat("openai", "seed", "max_completion_tokens")),
    "azure": (
        "/openai/v1/chat/completions",
        "/",
        _chat("azure", "temperature", "seed", "max_completion_tokens"),
    ),
    "anthropic": ("/v1/messages", "", _anthropic),
    "gemini": (
        "/v1beta/openai/chat/completions",
        "/v1beta/openai/",
        _chat("gemini", "temperature", "max_tokens"),
    ),
    "openrouter": ("/api/v1/chat/completions", "/api/v1", _chat("openrouter", *_USUAL, "plugins")),
    "deepseek": ("/chat/completions", "", _chat("deepseek", *_USUAL)),
    "ollama": ("/api/chat", "", _ollama),
    "vllm": ("/v1/chat/completions", "/v1", _chat("vllm", *_USUAL)),
}


def lenient(call):
    """Answers any request, in the dialect of its route."""
    dialects = {"/v1/messages": anthropic_message, "/api/chat": ollama_reply}
    return dialects.get(call.request.path, completion)(ANSWER)
