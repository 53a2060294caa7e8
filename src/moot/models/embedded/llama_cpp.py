"""llama.cpp's server, started in this process. Nothing else in moot touches its bindings."""

import asyncio
import logging
import os
import secrets
from contextlib import AsyncExitStack
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
from msgspec.structs import replace

from moot.common.errors import BadInput, MootError
from moot.common.text import brief, printable
from moot.models.embedded import thinking
from moot.models.embedded.gguf_file import GGUFFile
from moot.models.embedded.processor import free_memory
from moot.models.embedded.slots import Slots, shared_length
from moot.models.model import Message, Reply, Request, TokenLogprob, estimate_tokens
from moot.models.openai import OpenAIChat

log = logging.getLogger("moot")

Json = dict[str, Any]

MAX_SAVED_PREFIXES = 4
MIN_PREFIX_GAIN = 100
"""In characters, what a saved prefix must spare a slot."""

# Temperature alone, as on hosted APIs. llama.cpp, or the GGUF file, would add filters of its own.
SAMPLERS = {"top_k": 0, "top_p": 1.0, "min_p": 0.0, "repeat_penalty": 1.0}


class _OpenThought(Message, frozen=True):
    """An assistant turn with the first words of a thought, which llama.cpp continues."""

    reasoning_content: str = thinking.FIRST_WORDS


class LlamaCppModel:
    """Making one loads the model."""

    def __init__(self, file: GGUFFile, slots: int, context: int, threads: int) -> None:
        self._context = context
        self._template: str = file.settings.get("tokenizer.chat_template", "")
        self._server = _Server(file, slots, context, threads)

    async def complete(self, request: Request) -> Reply:
        request, options = self._with_thinking(request)
        options |= SAMPLERS
        if request.grammar:
            options["grammar"] = request.grammar
        options = {name: options[name] for name in options if name not in (request.params or {})}
        if answers := _told_apart_at_once(request):
            first = await self._server.complete(replace(request, max_tokens=1), options)
            if reply := _completed(first, answers):
                return reply
        return await self._server.complete(request, options)

    async def close(self) -> None:
        await self._server.close()

    def _with_thinking(self, request: Request) -> tuple[Request, Json]:
        """Translate the request's thinking level into messages and options for llama.cpp."""
        level, request = request.thinking, replace(request, thinking=None)
        if level is None:
            return request, {}
        prompt = estimate_tokens(*(message.content for message in request.messages))
        room = min(request.max_tokens, self._context - prompt)
        options: Json = {
            "chat_template_kwargs": {"enable_thinking": level != "off"},
            "thinking_budget_tokens": thinking.budget(level, room),
        }
        if level != "off":
            options["reasoning_budget_message"] = thinking.END_OF_BUDGET
            # SmolLM3's template.
            if "/no_think" in self._template:
                opening = _OpenThought("assistant", "")
                request = replace(request, messages=(*request.messages, opening))
        return request, options


def gpus() -> list[str]:
    """The GPUs that the installed build of llama.cpp can use."""
    try:
        import xllamacpp
    except ImportError:
        return []
    return [d["description"] for d in xllamacpp.get_device_info() if "GPU" in d["type"].name]


def _told_apart_at_once(request: Request) -> list[str]:
    """The answers that a direct reply may give, if its first token is likely to decide."""
    answer = (request.schema or {}).get("properties", {}).get("answer", {})
    answers = answer.get("enum", []) if request.grammar and request.logprobs else []
    return answers if len({str(one)[:2] for one in answers}) == len(answers) else []


def _completed(first: Reply, answers: list[str]) -> Reply | None:
    """The whole reply, if the grammar leaves only one way to go on from its first token."""
    start = "".join(token.token for token in first.logprobs)
    left = [answer for answer in answers if start and str(answer).startswith(start)]
    if len(left) != 1:
        return None
    rest = left[0].removeprefix(start)
    forced = (TokenLogprob(rest, 0.0),) if rest else ()
    return replace(first, text=left[0], finish="stop", logprobs=(*first.logprobs, *forced))


class _Server:
    """A running llama.cpp server, and what is cached in its slots."""

    def __init__(self, file: GGUFFile, slots: int, context: int, threads: int) -> None:
        # The server listens on loopback, where any program or web page could otherwise use it.
        key = secrets.token_urlsafe()
        self._cleanup = AsyncExitStack()
        folder = TemporaryDirectory(prefix="moot-prefixes-")
        try:
            self._llama = _start_llama(file, slots, context, threads, key, folder.name)
        except MootError:
            folder.cleanup()
            raise
        self._cleanup.enter_context(folder)
        self.url = self._llama.listening_address
        # No deadline: a slow processor is not a fault.
        # No kept connections: the server drops idle ones, at times just as they are used again.
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(), connector=aiohttp.TCPConnector(force_close=True)
        )
        self._cleanup.push_async_callback(self._session.close)
        self._headers = {"Authorization": f"Bearer {key}"}
        self._chat = OpenAIChat(self._session, f"{self.url}/v1", "embedded", key)
        self._slots = Slots(slots)
        # File name -> the request whose prompt it holds, least recently used first.
        self._saved: dict[str, Request | None] = {str(n): None for n in range(MAX_SAVED_PREFIXES)}
        self._saving = asyncio.Lock()

    async def complete(self, request: Request, options: Json) -> Reply:
        async with self._slots.hold(request) as (slot, previous):
            first = await self._share_prefix(slot, previous, request, options)
            reply = await self._chat.complete(request, id_slot=slot, **options)
        return replace(reply, cached_tokens=first.cached_tokens) if first else reply

    async def close(self) -> None:
        await self._cleanup.aclose()
        del self._llama

    async def _share_prefix(
        self, slot: int, previous: Request | None, request: Request, options: Json
    ) -> Reply | None:
        """Compute a start that several requests share only once, and copy it between slots.

        llama.cpp would compute it in each slot. Here the first request computes its prompt and
        saves it to a file, which the others load. Returns the reply of that extra call, if any.
        """
        cached = shared_length(previous, request)
        # The rest of a round is a moment behind, and takes its slots meanwhile.
        await asyncio.sleep(0.005)
        shared = max((shared_length(r, request) for r in self._slots.others(slot)), default=0)
        if max(shared, self._best_saved(request)[0]) < cached + MIN_PREFIX_GAIN:
            return None
        async with self._saving:
            await self._save_idle(request, max(cached, self._best_saved(request)[0]))
            saved, name = self._best_saved(request)
            if saved >= cached + MIN_PREFIX_GAIN and await self._transfer("restore", slot, name):
                self._saved[name] = self._saved.pop(name)
                cached = saved
            if shared < cached + MIN_PREFIX_GAIN:
                return None
            prompt_only = replace(request, max_tokens=1)
            reply = await self._chat.complete(prompt_only, id_slot=slot, **options)
            await self._save(slot, request)
            return reply

    async def _save_idle(self, request: Request, known: int) -> None:
        """Save an idle slot that has computed more of this prompt, as a leader's employee has."""
        idle = self._slots.idle()
        slot = max(idle, key=lambda slot: shared_length(idle[slot], request), default=None)
        if slot is not None and shared_length(idle[slot], request) >= known + MIN_PREFIX_GAIN:
            await self._save(slot, idle[slot])

    async def _save(self, slot: int, holds: Request) -> None:
        name = next(iter(self._saved))
        self._saved[name] = None
        if await self._transfer("save", slot, name):
            del self._saved[name]
            self._saved[name] = holds

    def _best_saved(self, request: Request) -> tuple[int, str]:
        return max((shared_length(saved, request), name) for name, saved in self._saved.items())

    async def _transfer(self, action: str, slot: int, name: str) -> bool:
        """Save or restore a slot's cache. A failure, such as a full disk, costs only time."""
        url = f"{self.url}/slots/{slot}?action={action}"
        async with self._session.post(url, json={"filename": name}, headers=self._headers) as sent:
            return sent.ok


def _start_llama(
    file: GGUFFile, slots: int, context: int, threads: int, key: str, folder: str
) -> Any:
    try:
        import xllamacpp
    except ImportError as error:
        raise MootError(
            f"The embedded engine cannot load ({error}); on Linux it needs a processor with "
            "AVX2 and the system's libgomp (Debian and Ubuntu: apt install libgomp1)."
        ) from None
    params = xllamacpp.CommonParams()
    params.api_keys = [key]
    params.cors_origins = ""
    params.ui = False
    params.verbosity = -1
    params.model.path = str(file.path)
    params.n_parallel = slots
    params.n_ctx = slots * context
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.warmup = False
    params.slot_save_path = folder + os.sep
    # Pinning does the job of llama.cpp's own store of idle prompts, which takes up to 8 GB.
    params.cache_ram_mib = 0
    params.cache_idle_slots = False
    if devices := gpus():
        log.info("Running the embedded model on %s", ", ".join(devices))
    # Together these put as many layers on the GPU as its memory holds.
    params.fit_params = bool(devices)
    params.n_gpu_layers = -1 if devices else 0
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        raise BadInput(f"llama.cpp cannot load {file.path}: {_why_not(file)}.") from None


def _why_not(file: GGUFFile) -> str:
    """The likeliest cause, since the bindings give none."""
    import gguf

    architecture = brief(printable(file.architecture))
    if file.architecture not in gguf.MODEL_ARCH_NAMES.values():
        return f"its architecture, {architecture}, is not supported"
    if "split.count" in file.settings:
        return "one of its other parts is missing or damaged"
    if "token_embd.weight" not in file.tensors:
        return "it holds no language model"
    if file.path.stat().st_size > free_memory():
        return "it does not fit in memory"
    return f"its tensors are not those of a {architecture} model, or its context is too large"
