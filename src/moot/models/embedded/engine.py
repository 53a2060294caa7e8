"""llama.cpp's server, started in this process. Nothing else in moot touches its bindings."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiohttp

from moot.common.errors import BadInput, MootError
from moot.models.model import ContextOverflow, Reply, Request
from moot.models.openai import OpenAIChat

MAX_SLOTS = 12
DEFAULT_CONTEXT = 4096
MEMORY_SHARE = 0.35
# A shared start of this many characters is quicker to wait for than to compute again.
MIN_SHARED_PREFIX = 600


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
        self._pins = Slots(self.slots)
        self._server: Any = None
        self._session: aiohttp.ClientSession | None = None
        self._chat: OpenAIChat | None = None

    async def complete(self, request: Request) -> Reply:
        chat = self._chat = self._chat or self._start()
        grammar = {"grammar": request.grammar} if request.grammar else {}
        async with self._pins.hold(request) as slot:
            reply = await chat.complete(request, id_slot=slot, **grammar)
        if reply.finish == "length" and reply.output_tokens < request.max_tokens:
            raise ContextOverflow(
                f"The reply outgrew the context of {self._context:,} tokens (MOOT_CONTEXT)"
            )
        return reply

    async def close(self) -> None:
        if self._session:
            await self._session.close()
        self._server = self._session = self._chat = None

    def _start(self) -> OpenAIChat:
        try:
            import xllamacpp
        except ImportError as error:
            raise MootError(
                f"The embedded engine cannot load ({error}); on Linux it needs a processor with "
                "AVX2 and the system's libgomp (Debian and Ubuntu: apt install libgomp1)."
            ) from None
        # The server listens on loopback, where any program or web page could otherwise use it.
        key = secrets.token_urlsafe()
        params = xllamacpp.CommonParams()
        params.api_keys = [key]
        params.cors_origins = ""
        params.ui = False
        params.verbosity = -1
        params.model.path = str(self._weights)
        params.n_parallel = self.slots
        params.n_ctx = self.slots * self._context
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = self._threads
        # Pinning does the job of llama.cpp's own store of idle prompts, which takes up to 8 GB.
        params.cache_ram_mib = 0
        params.cache_idle_slots = False
        try:
            self._server = xllamacpp.Server(params)
        except RuntimeError:
            raise BadInput(
                f"llama.cpp cannot load {self._weights}: the file is damaged, "
                "its architecture is not supported, or it does not fit in memory."
            ) from None
        # No deadline: a slow processor is not a fault.
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout())
        return OpenAIChat(self._session, f"{self._server.listening_address}/v1", "embedded", key)


class Slots:
    """Pins each conversation to one of llama.cpp's slots, where its prefix stays cached."""

    def __init__(self, count: int) -> None:
        # Slot -> the last request that it served, least recently used first.
        self._holders: dict[int, Request | None] = dict.fromkeys(range(count))
        self._busy: set[int] = set()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def hold(self, request: Request) -> AsyncIterator[int]:
        while (slot := self._choose(request)) is None:
            self._freed.clear()
            await self._freed.wait()
        del self._holders[slot]
        self._holders[slot] = request
        self._busy.add(slot)
        try:
            yield slot
        finally:
            self._busy.remove(slot)
            # A moment later, so that a follow-up can claim its slot before the queue does.
            asyncio.get_running_loop().call_later(0.01, self._freed.set)

    def _choose(self, request: Request) -> int | None:
        held = [(slot, last) for slot, last in self._holders.items() if last]
        suitable = (
            [slot for slot, last in held if _same_conversation(last, request)]
            or [slot for slot, last in held if _same_memory(last, request)]
            or self._holders
        )
        return next((slot for slot in suitable if slot not in self._busy), None)


def _same_conversation(last: Request, request: Request) -> bool:
    return last.draw == request.draw and last.messages[0] == request.messages[0]


def _same_memory(last: Request, request: Request) -> bool:
    """Whether one seat is asked a new question after a long start that is the same."""
    if last.draw.seat != request.draw.seat:
        return False
    old, new = ("".join(message.content for message in r.messages) for r in (last, request))
    enough = max(MIN_SHARED_PREFIX, len(new) // 2)
    return len(new) >= enough and old.startswith(new[:enough])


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
