"""The table of providers, and the addresses and key that a model's calls use."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from moot.common.errors import BadInput
from moot.models.anthropic import AnthropicChat
from moot.models.chat import Chat
from moot.models.model import Model
from moot.models.network import checked_url
from moot.models.ollama import OllamaChat, ollama_url
from moot.models.openai import OpenAIChat, OpenRouterChat
from moot.models.profiles import NamedModel

EMBEDDED = "local"

Factory = Callable[[str], Model]


@dataclass(frozen=True)
class HttpProvider:
    """A provider that is reached over HTTP."""

    dialect: type[Chat]
    url: str
    key_variables: tuple[str, ...]
    url_variable: str
    price_list: str | None = None
    """Its id in genai-prices. A provider that charges also needs a key."""
    as_url: Callable[[str], str] = str
    """Turns the address, as people usually write it, into a base URL."""
    deadline: float = 600
    """The seconds that one attempt may take."""
    rate_limit_counts_cap: bool = False
    """Whether its token rate limit counts a request's whole token cap, used or not."""
    reports_charges: bool = False
    """Whether each reply says what it cost, which may be more than any price foretold."""

    def is_at(self, url: str) -> bool:
        """Whether this is on the provider's own server, or the one that the environment names."""
        usual = (self.url, os.environ.get(self.url_variable, "").strip())
        servers = {urlsplit(self.as_url(address))[:2] for address in usual if address}
        return urlsplit(self.as_url(url))[:2] in servers


def _azure_url(endpoint: str) -> str:
    return re.sub(r"^(https?://[^/?]+)(/openai)?/?$", r"\1/openai/v1", endpoint)


PROVIDERS: dict[str, HttpProvider | Factory] = {
    "openai": HttpProvider(
        OpenAIChat,
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        "openai",
    ),
    "azure": HttpProvider(
        OpenAIChat,
        "",
        ("AZURE_OPENAI_API_KEY",),
        "AZURE_OPENAI_ENDPOINT",
        "azure",
        as_url=_azure_url,
        rate_limit_counts_cap=True,
    ),
    "anthropic": HttpProvider(
        AnthropicChat,
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        "anthropic",
    ),
    "gemini": HttpProvider(
        OpenAIChat,
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "GEMINI_BASE_URL",
        "google",
    ),
    "openrouter": HttpProvider(
        OpenRouterChat,
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        "OPENROUTER_BASE_URL",
        "openrouter",
        reports_charges=True,
    ),
    "deepseek": HttpProvider(
        OpenAIChat,
        "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",),
        "DEEPSEEK_BASE_URL",
        "deepseek",
        # It may keep a call waiting for ten minutes before it starts on it.
        deadline=1200,
    ),
    "ollama": HttpProvider(
        OllamaChat,
        "http://localhost:11434",
        ("OLLAMA_API_KEY",),
        "OLLAMA_HOST",
        as_url=ollama_url,
        # It answers one call at a time, so each also waits for all those before it.
        deadline=3600,
    ),
    "vllm": HttpProvider(
        OpenAIChat, "http://localhost:8000/v1", ("VLLM_API_KEY",), "VLLM_BASE_URL"
    ),
}


def services() -> dict[str, HttpProvider]:
    """The providers that are reached over HTTP, by prefix."""
    return {prefix: entry for prefix, entry in PROVIDERS.items() if isinstance(entry, HttpProvider)}


def register_provider(prefix: str, factory: Factory) -> None:
    """Make `PREFIX/NAME` a model: `factory(NAME)` is called once per job, in its event loop."""
    if not re.fullmatch(r"[\w.-]+", prefix):
        raise BadInput(f"The provider {prefix!r} must be one word, such as 'mine'.")
    if prefix == EMBEDDED or prefix in services():
        raise BadInput(f"The provider {prefix!r} is built in; choose another name.")
    PROVIDERS[prefix] = factory


@dataclass(frozen=True)
class Endpoint:
    """Where one model's calls go, and with which key."""

    provider: HttpProvider
    urls: tuple[str, ...] = field(repr=False)
    key: str = field(repr=False)
    self_hosted: bool
    """The user gave an address that is not the provider's, so no list price applies."""

    @property
    def is_official(self) -> bool:
        """Whether the calls go straight to the provider's own host."""
        return all(_host(url) == _host(self.provider.url) for url in self.urls)


def endpoint_of(entry: NamedModel, base_urls: Sequence[str] = ()) -> Endpoint:
    """Find and check a model's addresses and key. Its own `url` outranks `base_urls`."""
    prefix = entry.model.partition("/")[0]
    provider = services()[prefix]
    if entry.key_env:
        variable, key = _first_key([entry.key_env])
        if not key:
            # Never quoted unless it looks like a variable: people paste the key itself here.
            shown = entry.key_env if re.fullmatch("[A-Z_][A-Z0-9_]*", entry.key_env) else "key_env"
            raise BadInput(f"The variable for its key ({shown}) is not set; set it to the key.")
    else:
        variable, key = _first_key(() if entry.urls else provider.key_variables)
    given = entry.urls or tuple(base_urls)
    if provider.price_list and not (key or given):
        raise BadInput(
            f"{prefix}/ models need {provider.key_variables[0]} to be set, "
            "or --base-url for a server of your own."
        )
    source = "Its url" if entry.urls else "The base URL" if given else provider.url_variable
    default = os.environ.get(provider.url_variable, "").strip() or provider.url
    if not (given or default):
        raise BadInput(f"{prefix}/ models need {source} to be set to your resource's address.")
    urls = tuple(checked_url(provider.as_url(url), source) for url in given or [default])
    hosts = set(map(_host, urls))
    is_provider_key = any(variable in other.key_variables for other in services().values())
    for other_prefix, other in services().items():
        foreign_key = is_provider_key and variable not in other.key_variables
        if foreign_key and other.price_list and _host(other.url) in hosts:
            raise BadInput(
                f"{source} is {other_prefix}'s address, which must not get {variable}; "
                f"use --model {other_prefix}/NAME instead."
            )
    official = hosts == {_host(provider.url)} and provider.price_list is not None
    return Endpoint(provider, urls, key, self_hosted=bool(given) and not official)


def _first_key(variables: Sequence[str]) -> tuple[str, str]:
    """The first of these variables that is set, and its value; empty if none is."""
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise BadInput(f"{variable} holds characters that no key has; set it again.")
            return variable, key
    return "", ""


def _host(url: str) -> str | None:
    return urlsplit(url).hostname
