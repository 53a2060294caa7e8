"""How a server is reached: the proxy, the certificates and the deadline, from the environment."""

import math
import os
import ssl
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from moot.common.errors import BadInput
from moot.models.addresses import checked_url

CONNECT_DEADLINE = 20
# Under the 5 s after which vLLM closes an idle connection, which would look like a lost call.
KEEP_ALIVE = 4


class Network:
    def __init__(self) -> None:
        self._proxies = getproxies()
        self._deadline = _deadline()

    def proxy_for(self, url: str) -> str | None:
        parts = urlsplit(url)
        scheme = parts.scheme if parts.scheme in self._proxies else "all"
        proxy = self._proxies.get(scheme)
        if not proxy or self._is_exempt(parts):
            return None
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        return checked_url(proxy, f"{scheme.upper()}_PROXY", "http://proxy.example.com:3128")

    def session(self, url: str, proxy: str | None, usual_deadline: float) -> aiohttp.ClientSession:
        secure = "https" in (urlsplit(url).scheme, urlsplit(proxy or "").scheme)
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=KEEP_ALIVE, ssl=self._trust if secure else True
            ),
            proxy=proxy,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(
                total=self._deadline or usual_deadline, sock_connect=CONNECT_DEADLINE
            ),
        )

    def _is_exempt(self, parts: SplitResult) -> bool:
        for entry in self._proxies.get("no", "").split(","):
            # The standard library knows names, but not ranges such as 10.0.0.0/8.
            with suppress(ValueError):
                if ip_address(parts.hostname or "") in ip_network(entry.strip(), strict=False):
                    return True
        return bool(proxy_bypass(parts.netloc.rpartition("@")[2]))

    @cached_property
    def _trust(self) -> ssl.SSLContext:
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
