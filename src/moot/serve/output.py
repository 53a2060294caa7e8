"""Standard output and error that never make the server wait for whatever reads them."""

import io
import os
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

MAX_WAITING_BYTES = 16 * 2**20
SECONDS_TO_WAIT_FOR_A_READER = 2.0


class QueuedOutput(io.TextIOBase):
    """A stream that a thread writes out. What would wait beyond the limit is dropped whole."""

    def __init__(self, stream: TextIO) -> None:
        stream.flush()
        self._stream = stream
        self._waiting: deque[bytes] = deque()
        self._waiting_bytes = 0
        self._changed = threading.Condition()
        self.dropped_lines = 0
        threading.Thread(target=self._write_out, daemon=True).start()

    def isatty(self) -> bool:
        return self._stream.isatty()

    def write(self, text: str) -> int:
        content = text.encode(self._stream.encoding, "backslashreplace")
        with self._changed:
            if self._waiting_bytes > MAX_WAITING_BYTES:
                self.dropped_lines += text.count("\n")
            else:
                self._waiting.append(content)
                self._waiting_bytes += len(content)
                self._changed.notify_all()
        return len(text)

    def drain(self) -> bool:
        """Wait for as long as the reader keeps reading, and say whether all is written."""
        with self._changed:
            while self._waiting:
                if not self._changed.wait(SECONDS_TO_WAIT_FOR_A_READER):
                    return False
        return True

    def _write_out(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                content = memoryview(self._waiting[0])
            # Not through the stream: Python cannot exit while a blocked thread holds its lock.
            with suppress(OSError):  # A reader that has gone is no reason to stop serving.
                while content:
                    content = content[os.write(self._stream.fileno(), content) :]
            with self._changed:
                self._waiting_bytes -= len(self._waiting.popleft())
                self._changed.notify_all()


@contextmanager
def queued_output() -> Iterator[QueuedOutput]:
    """Queue both streams, and yield the first. One that nobody reads stays queued afterwards."""
    streams = {name: getattr(sys, name) for name in ("stdout", "stderr")}
    queues = {name: QueuedOutput(stream) for name, stream in streams.items()}
    for name, queue in queues.items():
        setattr(sys, name, queue)
    try:
        yield queues["stdout"]
    finally:
        for name, queue in queues.items():
            if queue.drain():
                setattr(sys, name, streams[name])
