"""llama.cpp's server, started in this process. Nothing else in moot touches its bindings."""

import asyncio
import logging
import os
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
from msgspec.structs import replace

from moot.common.errors import BadInput, MootError
from moot.models.model import (
    ContextOverflow,
    Message,
    Reply,
    Request,
    TokenLogprob,
    estimate_tokens,
)
from moot.models.openai import OpenAIChat

log = logging.getLogger("moot")

Json = dict[str, Any]

DEFAULT_CONTEXT = 4096
MAX_SLOTS = 12
MEMORY_SHARE = 0.35
MAX_SAVED_PREFIXES = 4
# In characters: what a saved prefix must spare a slot, and what counts as an agent's long memory.
MIN_PREFIX_GAIN = 100
MIN_LONG_PREFIX = 600

# Temperature alone, as on hosted APIs. llama.cpp, or the GGUF file, would add filters of its own.
SAMPLERS = {"top_k": 0, "top_p": 1.0, "min_p": 0.0, "repeat_penalty": 1.0}
THINKING_BUDGETS = {"off": 0, "low": 512, "medium": 2048, "high": 8192}
# Ends a thought that has used up its budget. Cut off with no such words, a model rambles.
END_OF_BUDGET = "\nMy time is up, so I will give my answer now.\n"


class _OpenThought(Message, frozen=True):
    """An assistant turn with the first words of a thought, which llama.cpp continues."""

    reasoning_content: str = "\nOkay,"


class Engine:
    """A model in this process. It loads at the first call, so a replayed run never waits."""

    def __init__(
        self,
        weights: Path,
        sharing: int = 1,
        cores: int | None = None,
        *,
        context: int | None = None,
    ) -> None:
        self._weights = weights
        self._context = context or setting("MOOT_CONTEXT") or DEFAULT_CONTEXT
        usable = _usable_cores()
        self._threads = setting("MOOT_THREADS") or min(cores or usable, usable)
        self.slots = setting("MOOT_SLOTS") or _slots_that_fit(weights, self._context, sharing)
        self._server: _Server | None = None
        self._warned = False

    async def complete(self, request: Request) -> Reply:
        if not self._server:
            self._server = _Server(self._weights, self.slots, self._context, self._threads)
        server = self._server
        request, thinking = await self._with_thinking(server, request)
        options = SAMPLERS | thinking
        if request.grammar:
            options["grammar"] = request.grammar
        request = replace(request, max_tokens=min(request.max_tokens, self._context), thinking=None)
        options = {name: options[name] for name in options if name not in (request.params or {})}
        if answers := _told_apart_at_once(request):
            first = await server.complete(replace(request, max_tokens=1), options)
            if reply := _completed(first, answers):
                return reply
        reply = await server.complete(request, options)
        # Only a reply that its prompt left little room for would gain from a shorter prompt.
        fair_room = min(request.max_tokens, self._context // 4)
        if reply.finish == "length" and reply.output_tokens < fair_room and not reply.reasoning:
            raise ContextOverflow(
                f"The reply outgrew the context of {self._context:,} tokens (MOOT_CONTEXT)"
            )
        return reply

    async def close(self) -> None:
        server, self._server = self._server, None
        if server:
            await server.close()

    async def _with_thinking(self, server: "_Server", request: Request) -> tuple[Request, Json]:
        """Translate the request's thinking level into messages and options for llama.cpp."""
        # A grammar binds from the first token, so it leaves a model no way to think.
        level = "off" if request.grammar else request.thinking
        if level is None:
            return request, {}
        template = await server.chat_template()
        if not re.search(r"think|reasoning", template, re.I):
            if level != "off" and not self._warned:
                self._warned = True
                log.warning("%s cannot think, so it answers without thinking.", request.model)
            return request, {}
        prompt = estimate_tokens(*(message.content for message in request.messages))
        room = max(0, min(request.max_tokens, self._context - prompt))
        options: Json = {
            "chat_template_kwargs": {"enable_thinking": level != "off"},
            # A quarter of the room is kept for the answer.
            "thinking_budget_tokens": min(THINKING_BUDGETS[level], room * 3 // 4),
        }
        if level != "off":
            options["reasoning_budget_message"] = END_OF_BUDGET
            # SmolLM3's template. Given a system message, the model often leaves its thought empty.
            if "/no_think" in template:
                opening = _OpenThought("assistant", "")
                request = replace(request, messages=(*request.messages, opening))
        return request, options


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

    def __init__(self, weights: Path, slots: int, context: int, threads: int) -> None:
        # The server listens on loopback, where any program or web page could otherwise use it.
        key = secrets.token_urlsafe()
        self._cleanup = AsyncExitStack()
        folder = TemporaryDirectory(prefix="moot-prefixes-")
        try:
            self._llama = _start_llama(weights, slots, context, threads, key, folder.name)
        except MootError:
            folder.cleanup()
            raise
        self._cleanup.enter_context(folder)
        self.url = self._llama.listening_address
        # No deadline: a slow processor is not a fault.
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout())
        self._cleanup.push_async_callback(self._session.close)
        self._headers = {"Authorization": f"Bearer {key}"}
        self._chat = OpenAIChat(self._session, f"{self.url}/v1", "embedded", key)
        self._slots = Slots(slots)
        # File name -> the request whose prompt it holds, least recently used first.
        self._saved: dict[str, Request | None] = {str(n): None for n in range(MAX_SAVED_PREFIXES)}
        self._saving = asyncio.Lock()
        self._template: str | None = None

    async def complete(self, request: Request, options: Json) -> Reply:
        async with self._slots.hold(request) as (slot, previous):
            first = await self._share_prefix(slot, previous, request, options)
            reply = await self._chat.complete(request, id_slot=slot, **options)
        return replace(reply, cached_tokens=first.cached_tokens) if first else reply

    async def chat_template(self) -> str:
        if self._template is None:
            async with self._session.get(f"{self.url}/props", headers=self._headers) as response:
                self._template = (await response.json())["chat_template"]
        return self._template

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
        cached = _shared_length(previous, request)
        # The rest of a round is a moment behind, and takes its slots meanwhile.
        await asyncio.sleep(0.005)
        shared = max((_shared_length(r, request) for r in self._slots.others(slot)), default=0)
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
        slot = max(idle, key=lambda slot: _shared_length(idle[slot], request), default=None)
        if slot is not None and _shared_length(idle[slot], request) >= known + MIN_PREFIX_GAIN:
            await self._save(slot, idle[slot])

    async def _save(self, slot: int, holds: Request) -> None:
        name = next(iter(self._saved))
        self._saved[name] = None
        if await self._transfer("save", slot, name):
            del self._saved[name]
            self._saved[name] = holds

    def _best_saved(self, request: Request) -> tuple[int, str]:
        return max((_shared_length(saved, request), name) for name, saved in self._saved.items())

    async def _transfer(self, action: str, slot: int, name: str) -> bool:
        """Save or restore a slot's cache. A failure, such as a full disk, costs only time."""
        url = f"{self.url}/slots/{slot}?action={action}"
        async with self._session.post(url, json={"filename": name}, headers=self._headers) as sent:
            return sent.ok


def _start_llama(
    weights: Path, slots: int, context: int, threads: int, key: str, folder: str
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
    params.model.path = str(weights)
    params.n_parallel = slots
    params.n_ctx = slots * context
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.warmup = False
    params.slot_save_path = folder + os.sep
    # Pinning does the job of llama.cpp's own store of idle prompts, which takes up to 8 GB.
    params.cache_ram_mib = 0
    params.cache_idle_slots = False
    gpus = [d["description"] for d in xllamacpp.get_device_info() if "GPU" in d["type"].name]
    if gpus:
        log.info("Running the embedded model on %s", ", ".join(gpus))
    # Together these put as many layers on the GPU as its memory holds.
    params.fit_params = bool(gpus)
    params.n_gpu_layers = -1 if gpus else 0
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        raise BadInput(
            f"llama.cpp cannot load {weights}: the file is damaged, "
            "its architecture is not supported, or it does not fit in memory."
        ) from None


class Slots:
    """Pins each conversation to one of llama.cpp's slots, where its prefix stays cached."""

    def __init__(self, count: int) -> None:
        # Slot -> the last request that it served, least recently used first.
        self._holders: dict[int, Request | None] = dict.fromkeys(range(count))
        self._busy: set[int] = set()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def hold(self, request: Request) -> AsyncIterator[tuple[int, Request | None]]:
        """Wait for a slot. Yields it with the request that it served before."""
        while (slot := self._choose(request)) is None:
            self._freed.clear()
            await self._freed.wait()
        previous = self._holders.pop(slot)
        self._holders[slot] = request
        self._busy.add(slot)
        try:
            yield slot, previous
        finally:
            self._busy.remove(slot)
            # A moment later, so that a follow-up can claim its slot before the queue does.
            asyncio.get_running_loop().call_later(0.01, self._freed.set)

    def others(self, slot: int) -> list[Request]:
        """The requests that the other slots serve, or served last."""
        return [last for other, last in self._holders.items() if last and other != slot]

    def idle(self) -> dict[int, Request]:
        """The slots that are free, with the requests that they served last."""
        return {s: last for s, last in self._holders.items() if last and s not in self._busy}

    def _choose(self, request: Request) -> int | None:
        held = {slot: last for slot, last in self._holders.items() if last}
        own = [slot for slot, last in held.items() if _same_conversation(last, request)]
        # An agent that waits for the rest of its round will need its slot again.
        under_way = {_question(request), *(_question(held[slot]) for slot in self._busy)}

        def loss(slot: int) -> tuple[bool, bool]:
            if not (last := held.get(slot)):
                return False, True
            return _question(last) in under_way, not _same_memory(last, request)

        free = [slot for slot in own or self._holders if slot not in self._busy]
        return min(free, key=loss, default=None)


def _question(request: Request) -> tuple[str, int]:
    return request.draw.question, request.draw.trial


def _same_conversation(last: Request, request: Request) -> bool:
    return last.draw == request.draw and last.messages[0] == request.messages[0]


def _same_memory(last: Request, request: Request) -> bool:
    """Whether one seat is asked a new question after the same long start."""
    enough = max(MIN_LONG_PREFIX, len(_text(request)) // 2)
    return last.draw.seat == request.draw.seat and _shared_length(last, request) >= enough


def _shared_length(other: Request | None, request: Request) -> int:
    """The number of characters with which both prompts start."""
    texts = [_text(other) if other else "", _text(request)]
    return len(os.path.commonprefix(texts))  # noqa: RUF071 (these are not paths)


def _text(request: Request) -> str:
    return "\n".join(message.content for message in request.messages)


def setting(variable: str) -> int | None:
    """The positive whole number in an environment variable, if it is set."""
    if not (value := os.environ.get(variable)):
        return None
    if not value.isdecimal() or int(value) < 1:
        raise BadInput(f"{variable} must be a whole number above zero, not {value!r}.")
    return int(value)


def _usable_cores() -> int:
    import psutil  # Here, so that a run on a server never loads it.

    cores = psutil.cpu_count(logical=False) or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


def _slots_that_fit(weights: Path, context: int, sharing: int) -> int:
    import psutil

    size = weights.stat().st_size
    # A generous guess from the file's size; reading the true figure from it takes seconds.
    bytes_per_token = min(size // 5000 + 1, 256 * 1024)
    spare = (psutil.virtual_memory().available / sharing - size) * MEMORY_SHARE
    return max(1, min(MAX_SLOTS, int(spare / (bytes_per_token * context))))
