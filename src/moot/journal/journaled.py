"""Wraps a model so that a stored call is replayed instead of sent again."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import msgspec

from moot.common.hashing import digest
from moot.journal.store import Journal, request_options
from moot.models import Model, Reply, Request


def call_key(request: Request, definition: object = None) -> bytes:
    """A call's identity, spelled out field by field because stored runs depend on it.

    `definition` is what a named model stands for. It and the request's optional fields count only
    when they are set, so that a call which uses none keeps the key that it had in release 0.1.0.
    """
    draw = request.draw
    parts: list[object] = [
        request.model,
        (float(request.temperature), request.max_tokens, request.grammar),
        [(message.role, message.content) for message in request.messages],
        (draw.seed, draw.trial, draw.question, draw.seat),
    ]
    if optional := request_options(request):
        if request.schema:
            # As text, since `digest` sorts keys and a model writes properties in their order.
            optional["schema"] = msgspec.json.encode(request.schema).decode()
        parts.append(optional)
    if definition:
        parts.append({"definition": definition})
    return digest(*parts)


class Journaled:
    """A model that replays finished calls, and sends identical concurrent calls once."""

    def __init__(
        self,
        model: Model,
        journal: Journal | None,
        *,
        definitions: Mapping[str, object] | None = None,
        on_paid: Callable[[Request, Reply], None] | None = None,
        abandon: Callable[[asyncio.Task[Reply]], Any] = asyncio.Task.cancel,
    ) -> None:
        """With no journal, no call is stored. `abandon` gets any call that nobody waits for."""
        self._model, self._journal, self._definitions = model, journal, definitions or {}
        self._on_paid, self._abandon = on_paid, abandon
        self._in_flight: dict[bytes, asyncio.Task[Reply]] = {}
        self._waiting: Counter[bytes] = Counter()

    async def complete(self, request: Request) -> Reply:
        key = call_key(request, self._definitions.get(request.model))
        if (call := self._in_flight.get(key)) is None or call.cancelling():
            if self._journal and (reply := self._journal.reply(key)) is not None:
                return reply
            call = self._in_flight[key] = asyncio.create_task(self._pay(key, request))
        self._waiting[key] += 1
        try:
            return await asyncio.shield(call)
        finally:
            self._waiting[key] -= 1
            if not self._waiting[key]:
                del self._waiting[key]
                if call.done():
                    self._forget(key, call)
                else:
                    # It may still finish, and until then an identical call joins it.
                    call.add_done_callback(partial(self._forget, key))
                    self._abandon(call)

    def _forget(self, key: bytes, call: asyncio.Task[Reply]) -> None:
        if self._in_flight.get(key) is call:
            del self._in_flight[key]
        if not call.cancelled():
            call.exception()  # Or asyncio would log a failure that nobody was waiting for.

    async def _pay(self, key: bytes, request: Request) -> Reply:
        reply = await self._model.complete(request)
        if self._journal:
            await self._journal.add_call(key, request, reply)
        if self._on_paid:
            self._on_paid(request, reply)
        return reply
