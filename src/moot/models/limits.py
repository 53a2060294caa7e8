"""Limits on concurrency and rate. None of them waits once the model it wraps has returned."""

import asyncio
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

from moot.models.model import CallFailed, Model, Reply, Request, Throttled

MINUTE = 60
MIN_GROWTH = 0.1
POLL_SECONDS = 0.1


class ConcurrencyLimit:
    """Limits the calls in flight with a semaphore, which models may share."""

    def __init__(self, model: Model, semaphore: asyncio.Semaphore) -> None:
        self._model = model
        self._semaphore = semaphore

    async def complete(self, request: Request) -> Reply:
        async with self._semaphore:
            return await self._model.complete(request)


class AdaptiveConcurrency:
    """Lowers a model's concurrency by one for each 429, and raises it again with replies.

    A burst of 429s thus leaves as many calls as the server accepted, while a stray one costs
    next to nothing, where halving would slow a long run to a crawl.
    """

    def __init__(self, model: Model, concurrency: int) -> None:
        self._model = model
        self._max = concurrency
        self._target = float(concurrency)
        self._permits = concurrency
        self._semaphore = asyncio.Semaphore(concurrency)

    async def complete(self, request: Request) -> Reply:
        await self._semaphore.acquire()
        try:
            reply = await self._model.complete(request)
        except Throttled:
            self._target = max(1, self._target - 1)
            raise
        else:
            self._target = min(self._max, self._target + max(MIN_GROWTH, 1 / self._target))
            return reply
        finally:
            self._permits -= 1
            while self._permits < int(self._target):
                self._permits += 1
                self._semaphore.release()


@dataclass(slots=True)
class _Use:
    at: float
    tokens: int


class RateLimit:
    """Limits the requests and tokens per minute.

    For the models in `whole_cap`, a call counts with its whole token cap, used or not.
    """

    def __init__(
        self, model: Model, rpm: int | None, tpm: int | None, whole_cap: Collection[str]
    ) -> None:
        self._model, self._whole_cap = model, whole_cap
        self._rpm, self._tpm = rpm, tpm
        self._queue = asyncio.Lock()
        self._next_start = 0.0
        self._last_minute: deque[_Use] = deque()
        self._used = 0

    async def complete(self, request: Request) -> Reply:
        # A call counts at its largest until its reply says what it used.
        prompt = sum(len(message.content.encode()) // 3 + 4 for message in request.messages)
        use = await self._admit(prompt + request.max_tokens)
        try:
            reply = await self._model.complete(request)
        except CallFailed as failure:
            if not failure.maybe_billed:
                self._correct(use, 0)
            raise
        output = request.max_tokens if request.model in self._whole_cap else reply.output_tokens
        self._correct(use, reply.input_tokens + output)
        return reply

    async def _admit(self, tokens: int) -> _Use:
        clock = asyncio.get_running_loop().time
        async with self._queue:
            # Evenly spaced, since providers enforce a minute's limit over a few seconds.
            if (early := self._next_start - clock()) > 0:
                await asyncio.sleep(early)
            # Polled, since tokens are also freed when a reply proves shorter than its cap.
            while not self._fits(tokens, clock()):
                await asyncio.sleep(POLL_SECONDS)
            use = _Use(clock(), tokens)
            if self._rpm:
                self._next_start = use.at + MINUTE / self._rpm
            if self._tpm:
                self._last_minute.append(use)
                self._used += tokens
            return use

    def _correct(self, use: _Use, tokens: int) -> None:
        if self._last_minute and use.at >= self._last_minute[0].at:
            self._used += tokens - use.tokens
            use.tokens = tokens

    def _fits(self, tokens: int, now: float) -> bool:
        while self._last_minute and self._last_minute[0].at <= now - MINUTE:
            self._used -= self._last_minute.popleft().tokens
        # A call that is larger than the whole limit goes alone.
        return not self._tpm or not self._used or self._used + tokens <= self._tpm
