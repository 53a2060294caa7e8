"""The HTTP server: who may call it, its routes, and starting and stopping it."""

import asyncio
import hmac
import logging
import os
import signal
import time
import traceback
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from ipaddress import ip_address
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.aiohttp import make_aiohttp_handler

from moot.answers.schema import SlowSchema, seconds_to_validate
from moot.common.errors import BadInput
from moot.engine.estimate import Estimator
from moot.engine.plan import JobType, Plan, Unused
from moot.engine.planning import plan_requests
from moot.engine.runner import open_runner
from moot.engine.teams import with_question
from moot.run_folder import Contents
from moot.serve.monitoring import (
    CALLER_HUNG_UP,
    Monitor,
    RequestRecord,
    current_request,
    request_log,
)
from moot.serve.output import QueuedOutput, queued_output
from moot.serve.protocol import ApiError, Completion, Json, TeamReply, read_chat
from moot.serve.service import TeamService
from moot.settings import Settings

log = logging.getLogger("moot")

KEEP_ALIVE_SECONDS = 5.0
SECONDS_TO_SEND_A_BODY = 60.0
SECONDS_TO_FINISH_REQUESTS = 600
SECONDS_TO_VALIDATE = 0.25


@dataclass(frozen=True)
class ServerConfig:
    host: str
    port: int
    key: str = field(repr=False)
    max_queue: int
    max_body: int
    bare: bool = False
    log_content: bool = False

    def __post_init__(self) -> None:
        if not (self.key or _is_loopback(self.host)):
            raise BadInput(
                f"Serving on {self.host!r} would let other machines spend your money; "
                "set MOOT_API_KEY to a secret that callers must send."
            )
        if self.key and not (self.key.isascii() and self.key.isprintable() and self.key.strip()):
            raise BadInput("The API key must be printable ASCII, as an HTTP header is.")

    def check_access(self, request: web.Request) -> None:
        """Refuse a caller without the key or, if there is no key, a web page."""
        if self.key:
            scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
            # Hashed first, so that not even the key's length shows in the timing.
            same = hmac.compare_digest(_hashed(offered), _hashed(self.key))
            if not (same and scheme.lower() == "bearer"):
                raise ApiError(401, "invalid_api_key", "The API key is missing or wrong.")
        # A browser sends Origin with every POST. A page whose own name has been pointed at
        # loopback also shows itself in Host.
        elif "Origin" in request.headers or not _is_loopback(_host_name(request.host)):
            raise ApiError(
                403,
                "forbidden_origin",
                "Without an API key this server answers only programs that call it on loopback.",
            )


def _hashed(key: str) -> bytes:
    return sha256(key.strip().encode(errors="replace")).digest()


def _host_name(header: str) -> str:
    return header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Routes:
    def __init__(self, service: TeamService, config: ServerConfig, monitor: Monitor) -> None:
        self._service, self._config, self._monitor = service, config, monitor
        self._started = int(time.time())

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._middleware], client_max_size=self._config.max_body)
        app.router.add_get("/health", self._health)
        app.router.add_get("/metrics", make_aiohttp_handler(self._monitor.registry))
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/v1/models/{name:.+}", self._model)
        app.router.add_post("/v1/chat/completions", self._complete)
        return app

    @web.middleware
    async def _middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        resource = request.match_info.route.resource
        with self._monitor.request(resource.canonical if resource else "other") as record:
            try:
                if request.path != "/health":
                    self._config.check_access(request)
                response = await handler(request)
            except Exception as error:
                record.failed(refusal := _as_api_error(error))
                response = refusal.response()
            if isinstance(response, web.Response):  # A stream notes for itself how it ended.
                record.status = response.status
                response.headers["X-Request-Id"] = record.id
            return response

    async def _health(self, request: web.Request) -> web.Response:
        self._service.check_health()
        return _json({"status": "ok"})

    async def _models(self, request: web.Request) -> web.Response:
        return _json({"object": "list", "data": list(map(self._model_object, self._service.teams))})

    async def _model(self, request: web.Request) -> web.Response:
        self._service.check_model(request.match_info["name"])
        return _json(self._model_object(request.match_info["name"]))

    def _model_object(self, name: str) -> Json:
        return {"id": name, "object": "model", "created": self._started, "owned_by": "moot"}

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        self._service.check_health()
        with self._service.place_in_queue():
            record = current_request.get()
            seconds_to_validate.set(SECONDS_TO_VALIDATE)
            body = await _body(request)
            # In a thread, since checking a large schema takes seconds.
            chat = record.chat = await asyncio.to_thread(read_chat, body)
            completion = Completion(chat, record.id)
            answering = self._service.answer(*self._service.prepare(chat, record), record)
            if chat.stream:
                return await _stream(request, completion, answering, record)
            return _json(completion.whole(await answering))


async def _body(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(SECONDS_TO_SEND_A_BODY):
            return await request.read()
    except TimeoutError:
        raise ApiError(408, "timeout", "The request's body did not arrive in time.") from None
    except web.RequestPayloadError:
        raise ApiError(400, "invalid_request", "The request's body cannot be decoded.") from None


async def _stream(
    request: web.Request,
    completion: Completion,
    answering: Coroutine[Any, Any, TeamReply],
    record: RequestRecord,
) -> web.StreamResponse:
    headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}
    headers |= {"X-Accel-Buffering": "no", "X-Request-Id": record.id}
    response = web.StreamResponse(headers=headers)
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
            record.status = 200
        except Exception as error:
            record.failed(failure := _as_api_error(error))
            events = [_event(failure.body)]
        await response.write_eof(b"".join(events))
    except ConnectionError:
        record.status = CALLER_HUNG_UP  # Its calls are cancelled below.
    finally:
        work.cancel()
    return response


def _as_api_error(error: Exception) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, SlowSchema):
        return ApiError(400, "schema_too_slow", str(error), "response_format")
    if isinstance(error, web.HTTPRequestEntityTooLarge):
        return ApiError(413, "request_too_large", "The request is larger than --max-body allows.")
    if isinstance(error, web.HTTPException):
        return ApiError(error.status, "unknown_route", "Chat is at POST /v1/chat/completions.")
    # Without the error's message, which may quote the request.
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("A request failed with an unexpected %s:\n%s", type(error).__name__, frames)
    return ApiError(500, "internal_error", "The team failed unexpectedly; see the server's log.")


def _event(body: Json) -> bytes:
    return b"data: " + msgspec.json.encode(body) + b"\n\n"


def _json(body: Json) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), content_type="application/json")


def _unused(plan: Plan) -> Iterator[Unused]:
    yield Unused("seed", "each request is a new draw")
    if plan.settings.report and not plan.settings.out:
        yield Unused("report", "there is no --out for the page")


SERVE = JobType("serve", Contents(requests=True), unused=_unused)


@asynccontextmanager
async def serving(
    plan: Plan, config: ServerConfig, dropped_lines: Callable[[], int] = int
) -> AsyncIterator[str]:
    """Serve the plan's teams, and yield the base URL. On leaving, requests get time to finish."""
    estimator = Estimator.of(plan)
    for name, planned in plan.teams.items():
        team, question = with_question(planned, "Why?")
        await estimator.teams({name: team}, question)
    monitor = Monitor(plan.teams, dropped_lines, log_content=config.log_content)
    async with open_runner(plan, monitor, estimator.width, serving=True) as opened:
        service = TeamService(opened, config.max_queue, bare=config.bare)
        runner = web.AppRunner(
            Routes(service, config, monitor).application(),
            handler_cancellation=True,
            access_log=None,
            shutdown_timeout=SECONDS_TO_FINISH_REQUESTS,
        )
        await runner.setup()
        try:
            yield await _listen(runner, config)
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, config: ServerConfig) -> str:
    try:
        await web.TCPSite(runner, config.host, config.port, backlog=1024).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise BadInput(
            f"Cannot listen on {config.host}:{config.port}: {cause}; try another --host or --port."
        ) from None
    host = f"[{config.host}]" if ":" in config.host else config.host
    return f"http://{host}:{runner.addresses[0][1]}/v1"


def serve_until_stopped(settings: Settings, config: ServerConfig) -> None:
    plan = plan_requests(SERVE, settings)

    async def run(output: QueuedOutput) -> None:
        stop = asyncio.Event()
        with suppress(NotImplementedError):  # Windows has no such handlers.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        async with serving(plan, config, lambda: output.dropped_lines) as url:
            log.info("Serving at %s the models: %s", url, "  ".join(plan.teams))
            try:
                await stop.wait()
            finally:
                log.info("Finishing the requests under way; Ctrl-C stops at once.")

    plan.models.providers.fetch()
    with queued_output() as output:
        # Alone on standard output, so that a collector reads nothing but JSON there.
        request_log.addHandler(logging.StreamHandler(output))
        request_log.setLevel(logging.INFO)
        request_log.propagate = False
        asyncio.run(run(output))
