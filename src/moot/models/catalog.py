"""The table of providers."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from moot.common.errors import BadInput
from moot.models.anthropic import AnthropicChat
from moot.models.chat import Chat
from moot.models.model import Model
from moot.models.ollama import OllamaChat, ollama_url
from moot.models.openai import OpenAIChat, OpenAIOwnChat

EMBEDDED = "local"

Factory = Callable[[str], Model]


@dataclass(frozen=True)
class Service:
    """A provider that is reached over HTTP."""

    dialect: type[Chat]
    url: str
    key_variables: tuple[str, ...]
    url_variable: str
    price_list: str | None = None
    """Its id in genai-prices. A provider that charges also needs a key."""
    as_url: Callable[[str], str] = str
    """From the address as people usually write it to a base URL."""
    dialect_at_home: type[Chat] | None = None
    """For the provider's own address, where that differs from the servers that imitate it."""
    deadline: float = 600


def _azure_url(endpoint: str) -> str:
    return re.sub(r"^(https?://[^/?]+)(/openai)?/?$", r"\1/openai/v1", endpoint)


PROVIDERS: dict[str, Service | Factory] = {
    "openai": Service(
        OpenAIChat,
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        "openai",
        dialect_at_home=OpenAIOwnChat,
    ),
    "azure": Service(
        OpenAIOwnChat,
        "",
        ("AZURE_OPENAI_API_KEY",),
        "AZURE_OPENAI_ENDPOINT",
        "azure",
        as_url=_azure_url,
    ),
    "anthropic": Service(
        AnthropicChat,
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        "anthropic",
    ),
    "gemini": Service(
        OpenAIChat,
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "GEMINI_BASE_URL",
        "google",
    ),
    "openrouter": Service(
        OpenAIChat,
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        "OPENROUTER_BASE_URL",
        "openrouter",
    ),
    "deepseek": Service(
        OpenAIChat,
        "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",),
        "DEEPSEEK_BASE_URL",
        "deepseek",
        # It may keep a call waiting for ten minutes before it starts on it.
        deadline=1200,
    ),
    "ollama": Service(
        OllamaChat,
        "http://localhost:11434",
        ("OLLAMA_API_KEY",),
        "OLLAMA_HOST",
        as_url=ollama_url,
        # It answers one call at a time, so each also waits for all those before it.
        deadline=3600,
    ),
    "vllm": Service(OpenAIChat, "http://localhost:8000/v1", ("VLLM_API_KEY",), "VLLM_BASE_URL"),
}


def services() -> dict[str, Service]:
    return {prefix: entry for prefix, entry in PROVIDERS.items() if isinstance(entry, Service)}


def register_provider(prefix: str, factory: Factory) -> None:
    """Make `PREFIX/NAME` a model: `factory(NAME)` is called once per job, in its event loop."""
    if not re.fullmatch(r"[\w.-]+", prefix):
        raise BadInput(f"The provider {prefix!r} must be one word, such as 'mine'.")
    if prefix == EMBEDDED or prefix in services():
        raise BadInput(f"The provider {prefix!r} is built in; choose another name.")
    PROVIDERS[prefix] = factory
