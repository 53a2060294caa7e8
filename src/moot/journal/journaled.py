"""The model wrapper that never pays for the same call twice."""

import asyncio
from collections import Counter
from collections.abc import Callable

from moot.common.hashing import digest
from moot.journal.store import Journal
from moot.models import Model, Reply, Request


def call_key(request: Request) -> bytes:
    """A call's identity, spelled out field by field because stored runs depend on it."""
    draw = request.draw
    return digest(
        request.model,
        (float(request.temperature), request.max_tokens, request.grammar),
        [(message.role, message.content) for message in request.messages],
        (draw.seed, draw.trial, draw.question, draw.seat),
    )


class Journaled:
    """Replays finished calls, and makes identical calls in flight one."""

    def __init__(
        self, model: Model, journal: Journal, on_paid: Callable[[Reply], None] | None = None
    ) -> None:
        self._model = model
        self._journal = journal
        self._on_paid = on_paid
        self._in_flight: dict[bytes, asyncio.Task[Reply]] = {}
        self._waiting: Counter[bytes] = Counter()

    async def complete(self, request: Request) -> Reply:
        key = call_key(request)
        if (call := self._in_flight.get(key)) is None:
            if (reply := self._journal.reply(key)) is not None:
                return reply
            call = self._in_flight[key] = asyncio.create_task(self._pay(key, request))
        self._waiting[key] += 1
        try:
            return await asyncio.shield(call)
        finally:
            self._waiting[key] -= 1
            if not self._waiting[key]:
                del self._waiting[key], self._in_flight[key]
                call.cancel()

    async def _pay(self, key: bytes, request: Request) -> Reply:
        reply = await self._model.complete(request)
        await self._journal.add_call(key, request, reply)
        if self._on_paid:
            self._on_paid(reply)
        return reply
