"""From names such as `openai/gpt-4o-mini` to one model that serves them all."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

import aiohttp

from moot.common.errors import BadInput, located, unknown
from moot.models.embedded import Engine, find_weights
from moot.models.model import Model
from moot.models.openai import OPENAI_URL, OpenAIChat
from moot.models.wrappers import Limited, Replicas, Retrying, Router

DEFAULT_MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"
PROVIDERS = ("local", "openai")
CALL_DEADLINE = 600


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
        self._base_urls = [_checked_url(url) for url in base_urls]
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._local: dict[str, str] = {}
        self._remote: dict[str, str] = {}
        self._engines: dict[str, Engine] = {}
        for name in names:
            provider, model = _split(name)
            (self._local if provider == "local" else self._remote)[name] = model
        if base_urls and not self._remote:
            raise BadInput("--base-url needs the server's model: add --model openai/NAME.")
        if self._remote and not (base_urls or self._key):
            raise BadInput(
                f"{next(iter(self._remote))} needs OPENAI_API_KEY to be set, "
                "or --base-url for a server of your own."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise BadInput("OPENAI_API_KEY holds characters that no key has; set it again.")

    def fetch(self) -> None:
        """Download whatever the embedded models lack. This blocks, so it precedes `connect`."""
        for name, source in self._local.items():
            if name not in self._engines:
                self._engines[name] = Engine(find_weights(source), sharing=len(self._local))

    @property
    def slots(self) -> int | None:
        """How many conversations the embedded engines keep cached, if any is in use."""
        return min((engine.slots for engine in self._engines.values()), default=None)

    def price_source(self, name: str) -> tuple[str, str] | None:
        """The provider and model as genai-prices names them; None where no list price applies."""
        return (
            ("openai", self._remote[name]) if name in self._remote and not self._base_urls else None
        )

    @asynccontextmanager
    async def connect(
        self, concurrency: int, guard: Callable[[Model], Model] = lambda model: model
    ) -> AsyncIterator[Model]:
        """`guard` wraps each single attempt at a call, just before it is sent."""
        self.fetch()
        async with AsyncExitStack() as stack:
            session = await stack.enter_async_context(
                aiohttp.ClientSession(
                    connector=aiohttp.TCPConnector(limit=0),
                    timeout=aiohttp.ClientTimeout(total=CALL_DEADLINE),
                )
            )
            models: dict[str, Model] = {}
            for name, model in self._remote.items():
                urls = self._base_urls or [OPENAI_URL]
                models[name] = Replicas([OpenAIChat(session, u, model, self._key) for u in urls])
            for name, engine in self._engines.items():
                stack.push_async_callback(engine.close)
                models[name] = engine
            yield Limited(Retrying(guard(Router(models))), concurrency)


def _split(name: str) -> tuple[str, str]:
    provider, _, model = name.partition("/")
    if not model.strip():
        raise BadInput(
            f"The model {name!r} must be written PROVIDER/NAME, such as openai/gpt-4o-mini "
            f"or {DEFAULT_MODEL}."
        )
    if provider not in PROVIDERS:
        with located(f"Model {name}"):
            raise unknown("provider", provider, PROVIDERS)
    return provider, model


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise BadInput(f"The base URL {url!r} should look like http://localhost:8000/v1.")
    return url
