"""The SQLite file itself: opening it, and writing to it with clear errors."""

import asyncio
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from moot.common.errors import BadInput, MootError, located
from moot.journal.schema import migrate


class Database:
    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._last_fault: MootError | None = None
        with located(path):
            try:
                # Used by one thread at a time, though not always by the one that opened it.
                self.connection = sqlite3.connect(path or ":memory:", check_same_thread=False)
            except sqlite3.Error as error:
                raise BadInput(f"Cannot open this journal: {error}.") from None
            try:
                migrate(self.connection)
                self.connection.execute("PRAGMA journal_mode = WAL")
                # In WAL mode this survives any kill; a power cut may cost the last few calls.
                self.connection.execute("PRAGMA synchronous = NORMAL")
            except (sqlite3.Error, BadInput) as error:
                self.connection.close()
                raise BadInput(f"Cannot open this journal. {str(error).rstrip('.')}.") from None

    @contextmanager
    def writing(self, *, commit: bool = True) -> Iterator[None]:
        try:
            if commit:
                # Rows that wait for `commit_soon` must not be rolled back with these.
                self.connection.commit()
            with self.connection if commit else nullcontext():
                yield
        except sqlite3.OperationalError as error:
            self._last_fault = MootError(
                f"Cannot write to {self._path}: {error}; what was finished is kept, "
                "so mend that and run again."
            )
            raise self._last_fault from None

    async def commit_soon(self) -> None:
        """Returns when what is written so far is committed, which happens even if it is cancelled.

        The tasks that are ready run first, so that calls which land together share one commit.
        """
        before = self._last_fault
        try:
            await asyncio.sleep(0)
        finally:
            with self.writing(commit=False):
                self.connection.commit()
        # Another task's failed write may have taken this one's rows with it.
        if self._last_fault is not before:
            raise MootError(str(self._last_fault))
