"""The SQLite file itself: opening it, and writing to it with clear errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from moot.common.errors import BadInput, MootError, located
from moot.journal.schema import migrate


class Database:
    def __init__(self, path: Path | None = None) -> None:
        self._path = path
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
            with self.connection if commit else nullcontext():
                yield
        except sqlite3.OperationalError as error:
            raise MootError(
                f"Cannot write to {self._path}: {error}; what was finished is kept, "
                "so mend that and run again."
            ) from None
