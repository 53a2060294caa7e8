"""From names such as `openai/gpt-4o-mini` to one model that serves them all."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager

from moot.common.errors import BadInput, located, unknown
from moot.models.accounts import account_for, base_url_taker
from moot.models.addresses import secrets_in
from moot.models.catalog import EMBEDDED, PROVIDERS, Service, services
from moot.models.embedded import Cluster, Engine, find_weights
from moot.models.limits import BackingOff, Limited, Paced
from moot.models.model import Model, Reply, Request
from moot.models.network import Network
from moot.models.replicas import Replicas
from moot.models.retrying import Retrying

DEFAULT_MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"


def default_model() -> str:
    return os.environ.get("MOOT_MODEL") or DEFAULT_MODEL


class Providers:
    """The models of one job. Making this checks every name and key, and calls nothing."""

    def __init__(
        self,
        names: Iterable[str],
        base_urls: Sequence[str] = (),
        *,
        rpm: int | None = None,
        tpm: int | None = None,
        ray: str = "",
    ) -> None:
        self._rpm, self._tpm, self._ray = rpm, tpm, ray
        parts = {name: _split(name) for name in names}
        self._local = {name: model for name, (prefix, model) in parts.items() if prefix == EMBEDDED}
        self._remote = {name: parts[name] for name in parts if name not in self._local}
        self._engines: dict[str, Engine | Cluster] = {}
        prefixes = sorted({prefix for prefix, _ in parts.values()} & services().keys())
        self._at_base_url = base_url_taker(prefixes) if base_urls else None
        self._accounts = {
            prefix: account_for(prefix, base_urls if prefix == self._at_base_url else ())
            for prefix in prefixes
        }
        self._network = Network()
        self._proxies = {
            url: self._network.proxy_for(url)
            for account in self._accounts.values()
            for url in account.urls
        }

    def fetch(self) -> None:
        """Download whatever the embedded models lack. This blocks, so it precedes `connect`."""
        for name, source in self._local.items():
            if name not in self._engines:
                self._engines[name] = (
                    Cluster(source, self._ray, sharing=len(self._local))
                    if self._ray
                    else Engine(find_weights(source), sharing=len(self._local))
                )

    @property
    def slots(self) -> int | None:
        """How many conversations the embedded engines keep cached, if any is in use."""
        return min((engine.slots for engine in self._engines.values()), default=None)

    def price_source(self, name: str) -> tuple[str, str] | None:
        """The provider and model as genai-prices names them; None where no list price applies."""
        prefix, model = _split(name)
        service = services().get(prefix)
        if service is None or service.price_list is None or prefix == self._at_base_url:
            return None
        return service.price_list, model

    @asynccontextmanager
    async def connect(
        self, concurrency: int, guard: Callable[[Model], Model] = lambda model: model
    ) -> AsyncIterator[Model]:
        """`guard` wraps each single attempt at a call, just before it is sent."""
        self.fetch()
        async with AsyncExitStack() as stack:
            models = {name: await self._open(*parts, stack) for name, parts in self._remote.items()}
            for name, engine in self._engines.items():
                stack.push_async_callback(engine.close)
                models[name] = engine
            attempt = guard(Router(models))
            paced = Paced(attempt, self._rpm, self._tpm) if self._rpm or self._tpm else attempt
            room = asyncio.Semaphore(concurrency)
            # Retrying is outermost, so that a call holds no place while it waits to try again.
            yield Router(
                {
                    name: Retrying(
                        BackingOff(
                            Limited(paced if name in self._remote else attempt, room), concurrency
                        )
                    )
                    for name in models
                }
            )

    async def _open(self, prefix: str, name: str, stack: AsyncExitStack) -> Model:
        provider = PROVIDERS[prefix]
        if not isinstance(provider, Service):
            model = provider(name)
            if isinstance(model, AbstractAsyncContextManager):
                await stack.enter_async_context(model)
            return model
        account = self._accounts[prefix]
        chats = []
        for url in account.urls:
            proxy = self._proxies[url]
            session = self._network.session(url, proxy, provider.deadline)
            await stack.enter_async_context(session)
            dialect = account.dialect(url)
            chats.append(dialect(session, url, name, account.key, secrets_in(proxy or "")))
        return Replicas(chats) if len(chats) > 1 else chats[0]


class Router:
    """Sends each request to the model that it names."""

    def __init__(self, models: Mapping[str, Model]) -> None:
        self._models = models

    async def complete(self, request: Request) -> Reply:
        return await self._models[request.model].complete(request)


def _split(name: str) -> tuple[str, str]:
    provider, _, model = name.partition("/")
    if not model.strip():
        raise BadInput(
            f"The model {name!r} must be written PROVIDER/NAME, such as openai/gpt-4o-mini "
            f"or {DEFAULT_MODEL}."
        )
    if provider != EMBEDDED and provider not in PROVIDERS:
        with located(f"Model {name}"):
            raise unknown("provider", provider, [EMBEDDED, *PROVIDERS])
    return provider, model
