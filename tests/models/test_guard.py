"""What a spending cap may rely on."""

import asyncio

import pytest
from aiohttp import web
from models.calling import request, send, send_together
from scripted_server import error

import moot
from moot.models import CallFailed
from moot.models.providers import Providers


class Recorder:
    def __init__(self):
        self.billed = []

    def __call__(self, model):
        self._model = model
        return self

    async def complete(self, request):
        try:
            return await self._model.complete(request)
        except CallFailed as failure:
            self.billed.append(failure.maybe_billed)
            raise


def drop(call):
    call.request.transport.abort()
    return ""


@pytest.mark.parametrize(
    ("fault", "billed"),
    [
        (drop, True),
        (lambda call: asyncio.sleep(60), True),
        (lambda call: web.Response(text="\n\n"), True),
        (lambda call: error(200, "died", code=502), True),
        (lambda call: error(500, "no"), False),
        (lambda call: error(429, "no"), False),
        (lambda call: error(400, "Unsupported: seed"), False),
    ],
)
def test_the_guard_sees_every_attempt_and_whether_it_may_be_billed(
    server, monkeypatch, fault, billed
):
    monkeypatch.setenv("MOOT_TIMEOUT", "0.5")
    server.script = lambda call: "4" if call.number else fault(call)
    guard = Recorder()
    send(base_urls=[server.url], guard=guard)
    assert guard.billed[0] == billed
    assert len(guard.billed) == len(server.calls) - 1


def test_the_guard_sees_each_replica_tried(server, dead_end):
    guard = Recorder()
    requests = [request(question=str(n)) for n in range(20)]
    asyncio.run(send_together(requests, [dead_end, server.url], 1, guard))
    assert (set(guard.billed), len(server.calls)) == ({False}, 20)


def test_the_guards_own_error_passes_through(server):
    stop = moot.MootError("out of money")

    class Broke(Recorder):
        async def complete(self, request):
            raise stop

    with pytest.raises(moot.MootError) as raised:
        send(base_urls=[server.url], guard=Broke())
    assert raised.value is stop


def test_nothing_runs_between_the_guards_return_and_the_callers(server):
    ran = []

    class Scheduling(Recorder):
        async def complete(self, request):
            reply = await super().complete(request)
            asyncio.get_running_loop().call_soon(ran.append, True)
            return reply

    async def call():
        providers = Providers(["openai/m"], [server.url] * 2, rpm=10, tpm=10)
        async with providers.connect(1, Scheduling()) as model:
            await model.complete(request())
            return list(ran)

    assert asyncio.run(call()) == []
