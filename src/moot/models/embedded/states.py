"""A language model as an embedder: its hidden states on a text, after it is told the task."""

import asyncio
import threading
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from moot.common.hashing import digest
from moot.common.tasks import interruptibly
from moot.models.embedded.embedder import Vectors
from moot.models.embedded.engine import Engine
from moot.models.embedded.weights import find_weights
from moot.models.model import ContextOverflow, Message

VERSION = 1
"""Raise it when a text's states change, so that kept ones are not used."""
DEPTH = 2 / 3
"""The layers above this share say no more of a label, and so are never run."""
MAX_CHARACTERS = 1200
"""Of a longer text it reads the two ends."""
MAX_TASK_CHARACTERS = 8000

_in_use = threading.Lock()


class StateReader:
    texts_at_once = 48
    """Few, since each takes long and an interrupted job loses those under way."""

    def __init__(self, source: str, task: str) -> None:
        self.name = source
        self._weights, self._task = find_weights(source), task[:MAX_TASK_CHARACTERS]
        status = self._weights.stat()
        self.stamp = digest(VERSION, source, status.st_size, status.st_mtime_ns, self._task).hex()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """For each text, the state where the reply would begin, and then the mean of the text's."""
        return interruptibly(lambda: self._read(texts))

    def _read(self, texts: Sequence[str]) -> Vectors:
        with _in_use:
            engine, task = _engine(self._weights), self._task
            depth = round(DEPTH * (engine.layers or 1))
            while True:
                prompts = [[Message("system", task), Message("user", _ends(t))] for t in texts]
                try:
                    reading = asyncio.run(engine.read(prompts, depths=[depth]))
                except ContextOverflow:
                    if not task:
                        raise
                    task = task[: len(task) // 2]
                else:
                    return np.hstack([reading.last[depth], reading.mean[depth]])


_engine = lru_cache(maxsize=2)(Engine)


def _ends(text: str) -> str:
    half = MAX_CHARACTERS // 2
    return text if len(text) <= MAX_CHARACTERS else f"{text[:half]} … {text[-half:]}"
