"""Pins each conversation to one of llama.cpp's slots, where its prefix stays cached."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager


class Slots:
    def __init__(self, count: int) -> None:
        # Slot -> the conversation cached there, least recently used first.
        self._holders: dict[int, Hashable] = dict.fromkeys(range(count))
        self._busy: set[int] = set()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def hold(self, conversation: Hashable) -> AsyncIterator[int]:
        while (slot := self._choose(conversation)) is None:
            self._freed.clear()
            await self._freed.wait()
        del self._holders[slot]
        self._holders[slot] = conversation
        self._busy.add(slot)
        try:
            yield slot
        finally:
            self._busy.remove(slot)
            # A moment later, so that a follow-up can claim its slot before the queue does.
            asyncio.get_running_loop().call_later(0.01, self._freed.set)

    def _choose(self, conversation: Hashable) -> int | None:
        own = [slot for slot, holder in self._holders.items() if holder == conversation]
        return next((slot for slot in own or self._holders if slot not in self._busy), None)
