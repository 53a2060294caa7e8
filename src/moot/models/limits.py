"""Models that hold calls back. None of them waits once the model it wraps has returned."""

import asyncio
from collections import deque
from dataclasses import dataclass

from moot.models.model import CallFailed, Model, Reply, Request, Throttled

MINUTE = 60
LEAST_GROWTH = 0.1
SECONDS_BETWEEN_LOOKS = 0.1


class Limited:
    """Sends a call only while it holds a place in the room, which models may share."""

    def __init__(self, model: Model, room: asyncio.Semaphore) -> None:
        self._model = model
        self._room = room

    async def complete(self, request: Request) -> Reply:
        async with self._room:
            return await self._model.complete(request)


class BackingOff:
    """Gives up a place for each call that is throttled, and wins places back with replies.

    A burst of 429s thus leaves as many places as the server accepted, while a stray one costs
    next to nothing, where halving would slow a long run to a crawl.
    """

    def __init__(self, model: Model, concurrency: int) -> None:
        self._model = model
        self._most = concurrency
        self._wanted = float(concurrency)
        self._places = concurrency
        self._room = asyncio.Semaphore(concurrency)

    async def complete(self, request: Request) -> Reply:
        await self._room.acquire()
        try:
            reply = await self._model.complete(request)
        except Throttled:
            self._wanted = max(1, self._wanted - 1)
            raise
        else:
            self._wanted = min(self._most, self._wanted + max(LEAST_GROWTH, 1 / self._wanted))
            return reply
        finally:
            self._places -= 1
            while self._places < int(self._wanted):
                self._places += 1
                self._room.release()


@dataclass(slots=True)
class _Use:
    at: float
    tokens: int


class Paced:
    """Keeps to so many requests and tokens per minute."""

    def __init__(self, model: Model, rpm: int | None, tpm: int | None) -> None:
        self._model = model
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
        self._correct(use, reply.input_tokens + reply.output_tokens)
        return reply

    async def _admit(self, tokens: int) -> _Use:
        clock = asyncio.get_running_loop().time
        async with self._queue:
            # Evenly spaced, since providers enforce a minute's limit over a few seconds.
            if (early := self._next_start - clock()) > 0:
                await asyncio.sleep(early)
            # Room also comes when a reply proves shorter than its cap, hence the repeated looks.
            while not self._has_room(tokens, clock()):
                await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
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

    def _has_room(self, tokens: int, now: float) -> bool:
        while self._last_minute and self._last_minute[0].at <= now - MINUTE:
            self._used -= self._last_minute.popleft().tokens
        # A call that is larger than the whole limit goes alone.
        return not self._tpm or not self._used or self._used + tokens <= self._tpm
