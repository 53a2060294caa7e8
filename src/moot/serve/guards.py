"""Who may call: the address to listen on, the key, and pages in a browser."""

import hmac
from dataclasses import dataclass, field
from hashlib import sha256
from ipaddress import ip_address

from aiohttp import web

from moot.common.errors import BadInput
from moot.serve.refusals import Refusal


@dataclass(frozen=True)
class Door:
    host: str
    port: int
    key: str = field(repr=False)
    most_waiting: int
    most_bytes: int

    def __post_init__(self) -> None:
        if not (self.key or _is_loopback(self.host)):
            raise BadInput(
                f"Serving on {self.host!r} would let other machines spend your money; "
                "set MOOT_API_KEY to a secret that callers must send."
            )
        if self.key and not (self.key.isascii() and self.key.isprintable() and self.key.strip()):
            raise BadInput("The API key must be printable ASCII, as an HTTP header is.")

    def admit(self, request: web.Request) -> None:
        if self.key:
            scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
            # Hashed first, so that not even the key's length shows in the timing.
            same = hmac.compare_digest(_hashed(offered), _hashed(self.key))
            if not (same and scheme.lower() == "bearer"):
                raise Refusal(401, "invalid_api_key", "The API key is missing or wrong.")
        # A browser sends Origin with every POST. A page whose own name has been pointed at
        # loopback also shows itself in Host.
        elif "Origin" in request.headers or not _is_loopback(_host_name(request.host)):
            raise Refusal(
                403,
                "forbidden_origin",
                "Without an API key this server answers only programs that call it on loopback.",
            )


def _hashed(key: str) -> bytes:
    return sha256(key.strip().encode(errors="replace")).digest()


def _host_name(header: str) -> str:
    return header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
