"""Which addresses a provider's calls go to, and with which key."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from moot.common.errors import BadInput
from moot.models.addresses import checked_url
from moot.models.catalog import Service, services
from moot.models.chat import Chat


@dataclass(frozen=True)
class Account:
    service: Service
    urls: Sequence[str] = field(repr=False)
    key: str = field(repr=False)

    def dialect(self, url: str) -> type[Chat]:
        at_home = _host(url) == _host(self.service.url)
        return (at_home and self.service.dialect_at_home) or self.service.dialect


def base_url_taker(prefixes: Collection[str]) -> str:
    """The one provider, of a job's remote ones, that --base-url is for."""
    if len(prefixes) == 1:
        return next(iter(prefixes))
    for prefix in ("vllm", "openai"):
        if prefix in prefixes:
            return prefix
    if not prefixes:
        raise BadInput("--base-url needs the server's model: add --model openai/NAME.")
    variables = " or ".join(services()[prefix].url_variable for prefix in prefixes)
    raise BadInput(f"--base-url could mean {' or '.join(prefixes)}; set {variables} instead.")


def account_for(prefix: str, base_urls: Sequence[str] = ()) -> Account:
    service = services()[prefix]
    key = _key(service)
    if service.price_list and not (key or base_urls):
        raise BadInput(
            f"{prefix}/ models need {service.key_variables[0]} to be set, "
            "or --base-url for a server of your own."
        )
    given = base_urls or [os.environ.get(service.url_variable, "").strip() or service.url]
    source = "The base URL" if base_urls else service.url_variable
    if not all(given) and not base_urls:
        raise BadInput(f"{prefix}/ models need {source} to be set to your resource's address.")
    urls = [checked_url(service.as_url(url), source) for url in given]
    for other, theirs in services().items():
        if key and other != prefix and theirs.price_list and _host(theirs.url) in map(_host, urls):
            raise BadInput(
                f"{source} is {other}'s address, which must not get {service.key_variables[0]}; "
                f"use --model {other}/NAME instead."
            )
    return Account(service, urls, key)


def _key(service: Service) -> str:
    for variable in service.key_variables:
        if key := os.environ.get(variable, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise BadInput(f"{variable} holds characters that no key has; set it again.")
            return key
    return ""


def _host(url: str) -> str | None:
    return urlsplit(url).hostname
