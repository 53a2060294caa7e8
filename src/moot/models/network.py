"""Reaching a server: URLs and the secrets in them, proxies, certificates and deadlines."""

import json
import math
import os
import re
import ssl
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from moot.common.errors import BadInput

CONNECT_DEADLINE = 20
# Under the 5 s after which vLLM closes an idle connection, which would look like a lost call.
KEEP_ALIVE = 4
# A placeholder key such as "EMPTY" is also a word that a model may really have written.
MIN_SECRET_LENGTH = 8
_SECRET_PARAMETER = re.compile("key|token|secret|password|sig|code", re.IGNORECASE)


def checked_url(url: str, source: str, example: str = "http://localhost:8000/v1") -> str:
    """The URL, if it is a usable HTTP one. `source` names where it came from, for the error."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        (parts.hostname or "").encode("idna")
        # An unescaped / or # in a password leaves a part of it where the host should be.
        valid = valid and "@" not in parts.path + parts.query + parts.fragment
    except ValueError:
        valid = False
    if not valid:
        shown = "" if {"@", "?"} & set(url) else f" {url!r}"
        raise BadInput(f"{source}{shown} should look like {example}.")
    return url


def basic_credentials(url: str) -> str:
    """The URL's user and password as HTTP Basic authentication sends them, if it has any."""
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return ""
    pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return b64encode(pair.encode()).decode()


def secrets_in(url: str) -> list[str]:
    """The password and any key-like query values in a URL."""
    parts = urlsplit(url)
    password = parts.password or parts.username or ""
    in_query = [value for name, value in parse_qsl(parts.query) if _SECRET_PARAMETER.search(name)]
    return [password, unquote(password), basic_credentials(url), *in_query]


def without_secrets(url: str) -> str:
    """The URL without its user, password and key-like query values."""
    parts = urlsplit(url)
    query = [pair for pair in parse_qsl(parts.query) if not _SECRET_PARAMETER.search(pair[0])]
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=urlencode(query)).geturl()


class Secrets:
    """Redacts keys and passwords from what a server sent, since some servers echo them."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            spelling
            for secret in filter(None, secrets)
            for escaped in [json.dumps(secret)[1:-1]]
            for spelling in (secret, quote(secret, safe=""), escaped, escaped.replace("/", r"\/"))
        }
        longest_first = sorted(spellings, key=len, reverse=True)
        self._long = [secret for secret in longest_first if len(secret) >= MIN_SECRET_LENGTH]
        self._short = longest_first[len(self._long) :]

    def from_reply(self, text: str) -> str:
        for secret in self._long:
            text = text.replace(secret, "[key]")
        return text

    def from_error(self, text: str) -> str:
        text = self.from_reply(text)
        for secret in self._short:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[key]", text)
        return text


class Network:
    """Opens HTTP sessions with the proxy, certificates and deadline that the environment sets.

    aiohttp's `trust_env` is not used: it looks the proxy up in a thread on every call, sends
    credentials from ~/.netrc, and knows neither ALL_PROXY nor address ranges in NO_PROXY.
    """

    def __init__(self) -> None:
        self._proxies = getproxies()
        self.deadline = _deadline()
        """The seconds that MOOT_TIMEOUT gives one attempt, if it is set."""

    def proxy_for(self, url: str) -> str | None:
        parts = urlsplit(url)
        scheme = parts.scheme if parts.scheme in self._proxies else "all"
        proxy = self._proxies.get(scheme)
        if not proxy or self._is_exempt(parts):
            return None
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        return checked_url(proxy, f"{scheme.upper()}_PROXY", "http://proxy.example.com:3128")

    def check(self, url: str) -> None:
        """Raise now if the proxy or the certificates that this URL needs are set wrongly."""
        self._ssl_for(url)

    def session(self, url: str, deadline: float) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=KEEP_ALIVE, ssl=self._ssl_for(url)
            ),
            proxy=self.proxy_for(url),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=deadline, sock_connect=CONNECT_DEADLINE),
        )

    def _ssl_for(self, url: str) -> ssl.SSLContext | bool:
        schemes = (urlsplit(url).scheme, urlsplit(self.proxy_for(url) or "").scheme)
        return self._ssl_context if "https" in schemes else True

    def _is_exempt(self, parts: SplitResult) -> bool:
        for entry in self._proxies.get("no", "").split(","):
            # The standard library knows names, but not ranges such as 10.0.0.0/8.
            with suppress(ValueError):
                if ip_address(parts.hostname or "") in ip_network(entry.strip(), strict=False):
                    return True
        return bool(proxy_bypass(parts.netloc.rpartition("@")[2]))

    @cached_property
    def _ssl_context(self) -> ssl.SSLContext:
        # OpenSSL itself reads SSL_CERT_DIR and SSL_CERT_FILE, but passes over a bad file.
        context = ssl.create_default_context()
        for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
            if not (path := os.environ.get(variable)):
                continue
            try:
                if Path(path).is_dir():
                    context.load_verify_locations(capath=path)
                else:
                    context.load_verify_locations(cafile=path)
            except OSError:
                raise BadInput(
                    f"{variable} names {path}, which holds no certificates; name a PEM file."
                ) from None
        return context


def _deadline() -> float | None:
    if not (given := os.environ.get("MOOT_TIMEOUT")):
        return None
    with suppress(ValueError):
        if 0 < float(given) < math.inf:
            return float(given)
    raise BadInput(f"MOOT_TIMEOUT must be a number of seconds above zero, not {given!r}.")
