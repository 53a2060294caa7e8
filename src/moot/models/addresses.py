"""URLs, and the secrets that they and keys must not give away."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from moot.common.errors import BadInput

# A stand-in key such as "EMPTY" is also a word that a model may really have written.
SHORTEST_REAL_SECRET = 8
_SECRET_PARAMETER = re.compile("key|token|secret|password|sig|code", re.IGNORECASE)


def checked_url(url: str, source: str, example: str = "http://localhost:8000/v1") -> str:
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
    parts = urlsplit(url)
    password = parts.password or parts.username or ""
    in_query = [value for name, value in parse_qsl(parts.query) if _SECRET_PARAMETER.search(name)]
    return [password, unquote(password), basic_credentials(url), *in_query]


class Secrets:
    """Takes keys and passwords out of what a server sent, since some servers echo them."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            spelling
            for secret in filter(None, secrets)
            for escaped in [json.dumps(secret)[1:-1]]
            for spelling in (secret, quote(secret, safe=""), escaped, escaped.replace("/", r"\/"))
        }
        longest_first = sorted(spellings, key=len, reverse=True)
        self._long = [secret for secret in longest_first if len(secret) >= SHORTEST_REAL_SECRET]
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
