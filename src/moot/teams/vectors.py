"""The vectors of texts, each computed once and kept in the user's cache."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np

from moot.common.files import cache_folder
from moot.common.hashing import digest
from moot.common.tasks import stop_if_interrupted
from moot.common.text import well_formed
from moot.models.embedded.embedder import Embedder, Vectors

log = logging.getLogger("moot")

TEXTS_AT_ONCE = 500
MANY_TEXTS = 5000
MAX_KEPT = 250_000
"""About 400 MB with the default embedder. The oldest vectors make way."""
_FILE = "vectors-1.sqlite"
"""The number is the format's version. Raise it when a model's vectors change, too."""


def vectors_of(texts: Sequence[str], embedder: Embedder) -> Vectors:
    """A vector of length 1 for each text. That of a lone text, such as a request, is not kept."""
    if not texts:
        return embedder.embed(texts)
    if len(texts) >= MANY_TEXTS and not _read([_key(texts[-1], embedder)]):
        log.info("Embedding %s texts, whose vectors are kept for later starts.", f"{len(texts):,}")
    batches = []
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        stop_if_interrupted()
        batches.append(_batch(texts[start : start + TEXTS_AT_ONCE], embedder, len(texts) > 1))
    return np.vstack(batches)


def _batch(texts: Sequence[str], embedder: Embedder, keep: bool) -> Vectors:
    keys = [_key(text, embedder) for text in texts]
    vectors = _read(keys)
    if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}:
        computed = dict(zip(missing, embedder.embed(list(missing.values())), strict=True))
        vectors |= computed
        if keep:
            _write(computed)
    return np.array([vectors[key] for key in keys])


def _key(text: str, embedder: Embedder) -> bytes:
    return digest(embedder.stamp, well_formed(text))


def _read(keys: Sequence[bytes]) -> dict[bytes, Vectors]:
    query = f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(keys))})"
    rows = []
    with suppress(OSError, sqlite3.Error), _cache() as cache:
        rows = cache.execute(query, keys).fetchall()
    return {key: np.frombuffer(vector, np.float32) for key, vector in rows}


def _write(vectors: Mapping[bytes, Vectors]) -> None:
    rows = ((key, vector.tobytes()) for key, vector in vectors.items())
    with suppress(OSError, sqlite3.Error), _cache() as cache:
        cache.execute("PRAGMA page_size = 16384")  # Smaller pages would be a quarter empty.
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
        cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        cache.execute(
            "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?", [MAX_KEPT]
        )


@contextmanager
def _cache() -> Iterator[sqlite3.Connection]:
    """One transaction. The cache may be busy, damaged, full or read-only, which only costs time."""
    path = cache_folder("embeddings") / _FILE
    with closing(sqlite3.connect(path, timeout=1)) as connection, connection:
        yield connection
