"""Stable hashes. Stored runs depend on these exact values, so they must never change."""

from hashlib import blake2b

import msgspec

_encode = msgspec.json.Encoder(order="deterministic").encode


def digest(*parts: object) -> bytes:
    return blake2b(_encode(parts), digest_size=16).digest()


def seed_from(*parts: object) -> int:
    """A seed that fits the signed 32 bits which every model server accepts."""
    return int.from_bytes(digest(*parts)[:4], "big") >> 1
