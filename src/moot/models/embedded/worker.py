"""The Ray actor: one embedded engine on one node of a cluster."""

import asyncio
import os

from moot.common.errors import MootError
from moot.models.embedded.engine import Engine
from moot.models.embedded.weights import find_weights
from moot.models.model import Reply, Request


class Worker:
    """Returns moot's errors, since Ray would wrap a raised one in a type and text of its own."""

    async def open(self, source: str, sharing: int, cores: int, context: str) -> int | MootError:
        """Find or download the weights, and say how many slots there are."""
        if context:
            os.environ["MOOT_CONTEXT"] = context
        try:
            self._engine = Engine(await asyncio.to_thread(find_weights, source), sharing, cores)
        except MootError as error:
            return error
        return self._engine.slots

    async def complete(self, request: Request) -> Reply | MootError:
        try:
            return await self._engine.complete(request)
        except MootError as error:
            return error
