"""Starting the server, and stopping it without dropping a request."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from moot.common.errors import BadInput
from moot.serve.desk import open_desk
from moot.serve.guards import Door
from moot.serve.offer import Offer
from moot.serve.routes import Routes

log = logging.getLogger("moot")

LONGEST_DRAIN = 600


@asynccontextmanager
async def serving(offer: Offer, door: Door) -> AsyncIterator[str]:
    """Gives the base URL. On leaving, requests that are under way get time to finish."""
    async with open_desk(offer, door.most_waiting) as desk:
        runner = web.AppRunner(
            Routes(desk, door).application(),
            handler_cancellation=True,
            access_log=None,
            shutdown_timeout=LONGEST_DRAIN,
        )
        await runner.setup()
        try:
            yield await _listen(runner, door)
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, door: Door) -> str:
    try:
        await web.TCPSite(runner, door.host, door.port, backlog=1024).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise BadInput(
            f"Cannot listen on {door.host}:{door.port}: {cause}; try another --host or --port."
        ) from None
    host = f"[{door.host}]" if ":" in door.host else door.host
    return f"http://{host}:{runner.addresses[0][1]}/v1"


def serve_until_stopped(offer: Offer, door: Door) -> None:
    async def run() -> None:
        stop = asyncio.Event()
        with suppress(NotImplementedError):  # Windows has no such handlers.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        async with serving(offer, door) as url:
            log.info("Serving at %s the models: %s", url, "  ".join(offer.teams))
            try:
                await stop.wait()
            finally:
                log.info("Finishing the requests under way; Ctrl-C stops at once.")

    offer.supply.providers.fetch()
    asyncio.run(run())
