"""Which of llama.cpp's slots serves a request."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from moot.models.model import Request

MIN_LONG_PREFIX = 600
"""In characters, what counts as an agent's long memory."""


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
    return last.draw.seat == request.draw.seat and shared_length(last, request) >= enough


def shared_length(other: Request | None, request: Request) -> int:
    """The number of characters with which both prompts start."""
    texts = [_text(other) if other else "", _text(request)]
    return len(os.path.commonprefix(texts))  # noqa: RUF071 (these are not paths)


def _text(request: Request) -> str:
    return "\n".join(message.content for message in request.messages)
