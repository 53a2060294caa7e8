"""The HTTP routes."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from moot.serve.desk import Desk, Served
from moot.serve.guards import Door
from moot.serve.refusals import Refusal
from moot.serve.replies import Completion, Json
from moot.serve.requests import read_chat

log = logging.getLogger("moot")

KEEP_ALIVE_SECONDS = 5.0
SECONDS_TO_SEND_A_BODY = 60.0


class Routes:
    def __init__(self, desk: Desk, door: Door) -> None:
        self._desk, self._door, self._started = desk, door, int(time.time())

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard], client_max_size=self._door.most_bytes)
        app.router.add_get("/health", self._health)
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/v1/models/{name:.+}", self._model)
        app.router.add_post("/v1/chat/completions", self._complete)
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if request.path != "/health":
                self._door.admit(request)
            return await handler(request)
        except Exception as error:
            return _as_refusal(error).response()

    async def _health(self, request: web.Request) -> web.Response:
        return _json({"status": "ok"})

    async def _models(self, request: web.Request) -> web.Response:
        return _json({"object": "list", "data": list(map(self._card, self._desk.teams))})

    async def _model(self, request: web.Request) -> web.Response:
        self._desk.check_model(request.match_info["name"])
        return _json(self._card(request.match_info["name"]))

    def _card(self, name: str) -> Json:
        return {"id": name, "object": "model", "created": self._started, "owned_by": "moot"}

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        with self._desk.place():
            chat = read_chat(await _body(request))
            completion = Completion(chat)
            answering = self._desk.answer(chat.model, *self._desk.pose(chat, completion.id))
            if chat.stream:
                return await _stream(request, completion, answering)
            return _json(completion.whole(await answering))


async def _body(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(SECONDS_TO_SEND_A_BODY):
            return await request.read()
    except TimeoutError:
        raise Refusal(408, "timeout", "The request's body did not arrive in time.") from None
    except web.RequestPayloadError:
        raise Refusal(400, "invalid_request", "The request's body cannot be decoded.") from None


async def _stream(
    request: web.Request, completion: Completion, answering: Coroutine[Any, Any, Served]
) -> web.StreamResponse:
    headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}
    response = web.StreamResponse(headers=headers | {"X-Accel-Buffering": "no"})
    work = asyncio.create_task(answering)
    try:
        # A refusal that comes before the first keep-alive is due can still have its true status.
        if (await asyncio.wait([work], timeout=KEEP_ALIVE_SECONDS / 5))[0]:
            work.result()
        await response.prepare(request)
        await response.write(_event(completion.opening_chunk()))
        while not work.done():
            await response.write(b": deliberating\n\n")
            await asyncio.wait([work], timeout=KEEP_ALIVE_SECONDS)
        try:
            events = [*map(_event, completion.closing_chunks(work.result())), b"data: [DONE]\n\n"]
        except Exception as error:
            events = [_event(_as_refusal(error).body)]
        await response.write_eof(b"".join(events))
    except ConnectionError:
        pass  # The caller has gone, and its calls are cancelled below.
    finally:
        work.cancel()
    return response


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, web.HTTPRequestEntityTooLarge):
        return Refusal(413, "request_too_large", "The request is larger than --max-body allows.")
    if isinstance(error, web.HTTPException):
        return Refusal(error.status, "unknown_route", "Chat is at POST /v1/chat/completions.")
    log.error("A request failed unexpectedly: %r", error)
    return Refusal(500, "internal_error", "The team failed unexpectedly; see the server's log.")


def _event(body: Json) -> bytes:
    return b"data: " + msgspec.json.encode(body) + b"\n\n"


def _json(body: Json) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), content_type="application/json")
