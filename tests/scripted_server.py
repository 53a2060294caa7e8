"""An OpenAI-compatible server on loopback whose replies come from a function."""

import asyncio
import inspect
import threading
from dataclasses import dataclass

from aiohttp import web


@dataclass
class Call:
    body: dict
    headers: dict
    number: int
    reply: str | None = None
    request: web.Request | None = None

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def system(self):
        return self.messages[0]["content"]

    @property
    def prompt(self):
        return self.messages[-1]["content"]

    @property
    def everything(self):
        return "\n".join(message["content"] for message in self.messages)

    @property
    def is_follow_up(self):
        return self.prompt.startswith("Write only")


def completion(content, finish="stop", usage=(10, 5), **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    body = {"choices": [choice]}
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return web.json_response(body)


def error(status, message, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status)


class Gate:
    """Holds the model's calls until it is opened, and notes those that are given up."""

    def __init__(self, server, calls=1):
        """`reached` is set once this many calls are held."""
        self._missing = calls
        self.reached, self.opened, self.cancelled = (threading.Event() for _ in range(3))
        server.script = self.script

    async def script(self, call):
        self._missing -= 1
        if self._missing <= 0:
            self.reached.set()
        try:
            while not self.opened.is_set():
                await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            self.cancelled.set()
            raise
        return "Final answer: 4"


class ScriptedServer:
    """`script(call)` returns the reply's text or a whole response, and may be async."""

    def __init__(self, route="/v1/chat/completions", port=0, tls=None):
        self.calls = []
        self.script = lambda call: f"Thought no. {call.number}; Final answer: 4"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start(route, port, tls))

    @property
    def settings(self):
        return {"model": "openai/scripted", "base_url": self.url}

    @property
    def flags(self):
        return ["--model", "openai/scripted", "--base-url", self.url]

    def close(self):
        if self._loop.is_closed():
            return
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _stop(self):
        # Connections that were just accepted need a few turns of the loop to be set up, and
        # closed ones to release their sockets. Left open, they would fail some later test.
        await asyncio.sleep(0.01)
        await self._runner.cleanup()
        await asyncio.sleep(0.01)

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self, route, port, tls):
        app = web.Application(client_max_size=2**26)
        app.router.add_post(route, self._complete)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", port, ssl_context=tls).start()
        self.port = self._runner.addresses[0][1]
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/v1"

    async def _complete(self, request):
        body = await request.json()
        call = Call(body, dict(request.headers), len(self.calls), request=request)
        self.calls.append(call)
        reply = self.script(call)
        if inspect.isawaitable(reply):
            reply = await reply
        if not isinstance(reply, str):
            return reply
        call.reply = reply
        return completion(reply, usage=(len(call.everything) // 4, len(reply) // 4))
