"""Pins each conversation to one of llama.cpp's slots, where its prefix stays cached."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from moot.models.model import Request

# A shared start of this many characters is quicker to wait for than to compute again.
WORTH_WAITING_FOR = 600


class Slots:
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
    enough = max(WORTH_WAITING_FOR, len(new) // 2)
    return len(new) >= enough and old.startswith(new[:enough])
