"""The vectors of texts, each computed once and kept in the user's cache."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Protocol

import numpy as np

from moot.common.files import cache_folder
from moot.common.hashing import digest
from moot.common.tasks import stop_if_interrupted
from moot.common.text import well_formed
from moot.models.embedded.embedder import Vectors

log = logging.getLogger("moot")

MANY_BATCHES = 3
MAX_KEPT = 500_000
"""About 1 GB with the default embedders. The oldest vectors make way."""
_FILE = "vectors-1.sqlite"
"""The number is the format's version. Raise it when a model's vectors change, too."""


class Source(Protocol):
    """An embedder, or a language model whose hidden states serve as vectors."""

    name: str
    stamp: str
    texts_at_once: int

    def embed(self, texts: Sequence[str]) -> Vectors: ...


def vectors_of(texts: Sequence[str], source: Source, *, keep: bool | None = None) -> Vectors:
    """A vector for each text. By default that of a lone text, such as a request, is not kept."""
    if not texts:
        return source.embed(texts)
    size, keep = source.texts_at_once, len(texts) > 1 if keep is None else keep
    if len(texts) > MANY_BATCHES * size and not _read([_key(texts[len(texts) // 2], source)]):
        log.info("%s reads %s texts, which later starts need not.", source.name, f"{len(texts):,}")
    batches = []
    for start in range(0, len(texts), size):
        stop_if_interrupted()
        batches.append(_batch(texts[start : start + size], source, keep))
    return np.vstack(batches)


def _batch(texts: Sequence[str], source: Source, keep: bool) -> Vectors:
    keys = [_key(text, source) for text in texts]
    vectors = _read(keys)
    if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}:
        computed = dict(zip(missing, source.embed(list(missing.values())), strict=True))
        vectors |= computed
        if keep:
            _write(computed)
    return np.array([vectors[key] for key in keys])


def _key(text: str, source: Source) -> bytes:
    return digest(source.stamp, well_formed(text))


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
