"""What a failed HTTP call means. Servers agree on little, so their words count too."""

import json
import math
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import aiohttp

from moot.common.errors import BadInput, MootError
from moot.common.text import brief, printable
from moot.models.addresses import Secrets
from moot.models.model import CallFailed, ContextOverflow, Throttled, TryAgain, Unreachable


def _any_of(*signs: str) -> re.Pattern[str]:
    return re.compile("|".join(signs), re.IGNORECASE)


_BILLING = _any_of(
    "insufficient_quota", "billing_not_active", "spend_limit_reached", "credit balance is too low"
)
_BAD_KEY = _any_of(
    "invalid_api_key", "authentication_error", "API key (not valid|expired)", "pass a valid API key"
)
_NO_MODEL = _any_of("model_not_found", "not a valid model", "model not exist", "invalid model")
_OVERFLOW = _any_of(
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "maximum model length",
    "prompt is too long",
    "exceeds? (the )?(available )?context",
    "input token count.*exceeds",
)
_FILTERED = _any_of(
    "content_filter",
    "content filtering",
    "content_policy",
    "was flagged",
    "content exists risk",
    r"\brefusal\b",
)
_UNSUPPORTED = _any_of(
    "unsupported",
    "not support",
    "unknown",
    "unrecognized",
    "deprecated",
    "not permitted",
    "not allowed",
    "only .* allowed",
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')


class Complaint:
    """A response that holds no reply."""

    def __init__(
        self, status: int, headers: Mapping[str, str], body: str, secrets: Secrets
    ) -> None:
        error = _error_in(body)
        self._message = str(error.get("message") or body)
        self._parameter = error.get("param")
        # A 200 with no error in it may be half a reply, whose words are the model's own.
        words = [self._message, error.get("type"), error.get("code")]
        self._words = " ".join(map(str, words)) if error or status != 200 else ""
        self._wait = _asked_wait(headers, body)
        # After a 200 the work had begun, and OpenRouter puts the true status in the body.
        self.maybe_billed = status == 200
        code = error.get("code")
        self._status = code if status == 200 and isinstance(code, int) else status
        quoted = brief(printable(secrets.from_error(self._message).strip()), 300)
        self.said = f"HTTP {status}, {quoted!r}"

    @property
    def is_filtered(self) -> bool:
        return self._status in (200, 400, 403) and bool(_FILTERED.search(self._words))

    def refuses(self, parameter: str) -> bool:
        if self._status not in (400, 422) or _OVERFLOW.search(self._words):
            return False
        named = self._parameter == parameter or re.search(rf"\b{parameter}\b", self._message)
        return bool(named and _UNSUPPORTED.search(self._words))

    def error(self, model: str) -> MootError:
        if fatal := self._fatal(model):
            return fatal
        failure = self._failure()
        failure.maybe_billed = self.maybe_billed
        return failure

    def _fatal(self, model: str) -> BadInput | None:
        status, words = self._status, self._words
        if _BILLING.search(words) or (status == 402 and self._wait is None):
            fix = "check the account's balance and spending limit"
        elif status in (401, 403) or (status < 500 and _BAD_KEY.search(words)):
            fix = "check the key, and that it may use this model"
        elif status == 407:
            fix = "check the user and password in the proxy's URL"
        elif 300 <= status < 400:
            fix = "moot follows no redirect, so give the server's final address"
        elif status in (404, 405) or (status < 500 and _NO_MODEL.search(words)):
            fix = "check the model's name, and that any base URL ends as the server expects"
            fix += ", usually in /v1"
        else:
            return None
        return BadInput(f"{model} was refused ({self.said}); {fix}.")

    def _failure(self) -> CallFailed:
        if self._status in (402, 429, 529):
            return Throttled(self.said, self._wait)
        if self._status == 413 or _OVERFLOW.search(self._words):
            return ContextOverflow(f"The conversation outgrew the model's context: {self.said}")
        if 400 <= self._status < 500 and self._status not in (408, 409):
            return CallFailed(self.said)
        return TryAgain(self.said, self._wait)


def connection_fault(error: Exception) -> MootError:
    """aiohttp's own messages are never quoted, since they hold URLs and headers."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "it cannot be verified")
            return BadInput(
                f"The certificate of {error.host} is not trusted ({reason}); "
                "set SSL_CERT_FILE to that of the authority which signed it."
            )
        case aiohttp.ClientHttpProxyError(status=407):
            return BadInput("The proxy answered HTTP 407; check the user and password in its URL.")
        case aiohttp.ClientHttpProxyError():
            return Unreachable(f"Cannot connect through the proxy (HTTP {error.status})")
        case aiohttp.ClientConnectorError():
            proxy = "the proxy " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
            return Unreachable(
                f"Cannot connect to {proxy}{error.host}:{error.port} ({_reason(error)})"
            )
        case aiohttp.ConnectionTimeoutError():
            return Unreachable("Cannot connect (the server's address does not answer)")
        case TimeoutError():
            lost = TryAgain("No reply came before the deadline (MOOT_TIMEOUT)")
        case _:
            lost = TryAgain(f"The connection was lost ({type(error).__name__})")
    lost.maybe_billed = True
    return lost


def _reason(error: aiohttp.ClientConnectorError) -> str:
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "the name cannot be looked up"
    return os.strerror(error.errno) if error.errno else "the connection failed"


def _error_in(body: str) -> dict[str, object]:
    """The error object, from any of the places where servers put it, or else nothing."""
    try:
        found = json.loads(body)
        found = found[0] if isinstance(found, list) else found
        if found.get("object") == "error":
            return dict(found)
        error = found.get("error") or found["choices"][0]["error"]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
    if isinstance(error, str):
        return {"message": error}
    return error if isinstance(error, dict) else {}


def _asked_wait(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds, from the most exact of the forms that the server used."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (wait := float(headers[name]) / per_second) < math.inf:
                return wait
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(0, mktime_tz(date) - time.time())
    in_body = _RETRY_DELAY.search(body)
    return float(in_body[1]) if in_body else None
