"""Each text is embedded once, in batches, and a long list can be interrupted."""

import asyncio
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

from moot.common.tasks import interruptibly, run_sync
from moot.teams.vectors import vectors_of


class Lengths:
    """An embedder whose vector says how long the text is."""

    name, texts_at_once = "lengths", 500

    def __init__(self, stamp="lengths"):
        self.stamp, self.batches = stamp, []

    def embed(self, texts):
        self.batches.append(list(texts))
        return np.array([[len(text), 1] for text in texts], np.float32).reshape(-1, 2)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch):
    monkeypatch.setenv("MOOT_CACHE", "cache")


def test_only_new_texts_are_embedded_and_each_once():
    embedder = Lengths()
    assert vectors_of(["a", "bb", "a"], embedder)[:, 0].tolist() == [1, 2, 1]
    assert vectors_of(["ccc", "bb", "\ud800"], embedder)[:, 0].tolist() == [3, 2, 1]
    assert embedder.batches == [["a", "bb"], ["ccc", "\ud800"]]
    vectors_of(["a", "bb"], other := Lengths("another model"))
    assert other.batches == [["a", "bb"]]


def test_a_lone_text_is_not_kept():
    embedder = Lengths()
    for _ in range(2):
        vectors_of(["a caller's request"], embedder)
    assert len(embedder.batches) == 2


def test_the_oldest_vectors_make_way(monkeypatch):
    monkeypatch.setattr("moot.teams.vectors.MAX_KEPT", 3)
    embedder = Lengths()
    for texts in ("ab", "cd", "abcd"):
        vectors_of(list(texts), embedder)
    assert embedder.batches[-1] == ["a"]


def test_a_damaged_cache_changes_no_vector():
    vectors_of(["a", "bb"], Lengths())
    (kept,) = Path("cache/embeddings").iterdir()
    kept.write_bytes(b"not a database" * 100)
    assert vectors_of(["a", "bb"], Lengths())[:, 0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("sent", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_stops_a_long_list_after_one_batch_which_is_kept(sent, raised):
    # Ray, if an earlier test joined it, has left a handler that ends the process.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    texts = [str(number) for number in range(3 * Lengths.texts_at_once)]

    class Signalled(Lengths):
        def embed(self, texts):
            os.kill(os.getpid(), sent)
            return super().embed(texts)

    async def job():
        vectors_of(texts, embedder)
        await asyncio.sleep(0)

    embedder = Signalled()
    with pytest.raises(raised):
        run_sync(job(), pays=True)
    assert len(embedder.batches) == 1
    vectors_of(texts, resumed := Lengths())
    assert len(resumed.batches) == 2


def test_a_signal_does_not_wait_for_a_fit():
    may_end, has_ended = threading.Event(), threading.Event()

    def fit():
        os.kill(os.getpid(), signal.SIGTERM)
        may_end.wait(30)
        has_ended.set()

    async def job():
        interruptibly(fit)

    with pytest.raises(SystemExit):
        run_sync(job(), pays=True)
    assert not has_ended.is_set()
    may_end.set()
