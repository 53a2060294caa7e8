"""Models that wrap other models."""

import asyncio
import random
from collections.abc import Mapping, Sequence

from moot.common.errors import MootError
from moot.common.hashing import seed_from
from moot.models.model import CallFailed, Model, Reply, Request, TryAgain, Unreachable

RETRY_WAITS: tuple[float, ...] = (0.5, 1, 2, 4, 8)
LONGEST_WAIT = 120


class Retrying:
    """Repeats a call after a passing fault; gives up on the whole run if the server is gone."""

    def __init__(self, model: Model) -> None:
        self._model = model

    async def complete(self, request: Request) -> Reply:
        waits = iter(RETRY_WAITS)
        while True:
            try:
                return await self._model.complete(request)
            except TryAgain as fault:
                if (wait := next(waits, None)) is not None:
                    jittered = wait * random.uniform(0.5, 1)
                    await asyncio.sleep(min(fault.wait or jittered, LONGEST_WAIT))
                elif isinstance(fault, Unreachable):
                    raise MootError(
                        f"{fault} for {request.model}; check that the server is up, then run again."
                    ) from None
                else:
                    raise CallFailed(f"{fault} (tried {len(RETRY_WAITS) + 1} times)") from None


class Limited:
    """Keeps at most `concurrency` calls in flight."""

    def __init__(self, model: Model, concurrency: int) -> None:
        self._model = model
        self._room = asyncio.Semaphore(concurrency)

    async def complete(self, request: Request) -> Reply:
        async with self._room:
            return await self._model.complete(request)


class Replicas:
    """Spreads questions over copies of one model, keeping each on one for its prefix cache."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models = models

    async def complete(self, request: Request) -> Reply:
        index = seed_from(request.draw.question) % len(self._models)
        return await self._models[index].complete(request)


class Router:
    """Sends each request to the model that it names."""

    def __init__(self, models: Mapping[str, Model]) -> None:
        self._models = models

    async def complete(self, request: Request) -> Reply:
        return await self._models[request.model].complete(request)
