"""Run math comparisons in worker processes, and cache the results.

The workers are subprocesses because `multiprocessing` pools, and libraries built on them, run a
script that has no main guard a second time.

"""

import atexit
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from pathlib import Path

from moot.common.errors import MootError

_MAX_SECONDS = 5.0
_MAX_WORKERS = 4
_MAX_CACHED_RESULTS = 100_000
_PROGRAM = Path(__file__).with_name("math_worker.py")


class _Worker:
    def __init__(self, seconds: float) -> None:
        # -P keeps the program's folder, with its math.py, off the import path.
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(_PROGRAM), str(seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, filter(None, sys.path)))},
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def read_result(self) -> bool:
        """Read the worker's next result. It is False if the worker ran out of time or memory."""
        line = self._replies.readline()
        if not line:
            self.close()
        return line.strip() == b"true"

    def check(self, expressions: tuple[str, ...]) -> bool:
        self._requests.write(json.dumps(expressions).encode() + b"\n")
        self._requests.flush()
        return self.read_result()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()


class MathPool:
    """Workers that start on demand. Each comparison gets `seconds` of processor time."""

    def __init__(self, seconds: float = _MAX_SECONDS, size: int = _MAX_WORKERS) -> None:
        self._seconds = seconds
        self._slots = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._results: dict[tuple[str, ...], Future[bool]] = {}

    def check(self, *expressions: str) -> Future[bool]:
        """Check whether two expressions are equivalent, or whether one alone can be evaluated."""
        with self._lock:
            if expressions not in self._results:
                if len(self._results) >= _MAX_CACHED_RESULTS:
                    del self._results[next(iter(self._results))]
                future = self._results[expressions] = Future()
                # Callers share this future, so stop any one of them from cancelling it.
                future.set_running_or_notify_cancel()
                # An executor's threads would hold up the exit until their queue was empty.
                threading.Thread(
                    target=self._run_check, args=(expressions, future), daemon=True
                ).start()
            return self._results[expressions]

    def close(self) -> None:
        """End every worker."""
        with self._lock:
            workers, self._workers, self._idle = self._workers, set(), []
        for worker in workers:
            worker.close()

    def _run_check(self, expressions: tuple[str, ...], future: Future[bool]) -> None:
        try:
            with self._slots:
                worker = self._idle_worker() or self._new_worker()
                outcome = worker.check(expressions)
                with self._lock:
                    self._idle.append(worker)
        except (OSError, ValueError) as error:
            with self._lock:
                self._results.pop(expressions, None)
            future.set_exception(MootError(f"Math answers cannot be compared: {error}."))
        else:
            future.set_result(outcome)

    def _idle_worker(self) -> _Worker | None:
        with self._lock:
            while self._idle:
                if (worker := self._idle.pop()).alive:
                    return worker
                worker.close()
                self._workers.discard(worker)
        return None

    def _new_worker(self) -> _Worker:
        worker = _Worker(self._seconds)
        with self._lock:
            self._workers.add(worker)
        if not worker.read_result():
            worker.close()
            raise OSError(f"math-verify did not start under {sys.executable}; reinstall moot")
        return worker


def shared_pool() -> MathPool:
    """Return this process's pool. A forked child gets its own, since pipes cannot be shared."""
    return _pool_of(os.getpid())


@cache
def _pool_of(pid: int) -> MathPool:
    pool = MathPool()
    atexit.register(lambda: pool.close() if os.getpid() == pid else None)
    return pool
