"""The journal's SQLite file: its tables, their migrations, and writing with clear errors."""

import asyncio
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from moot.common.errors import BadInput, MootError, located, too_new

APPLICATION_ID = 0x6D6F6F74  # "moot"

# A released migration is never edited. Readers never migrate, so they use only version 1.
MIGRATIONS: tuple[str, ...] = (
    """
    -- Every piece of text is stored once, and named by its hash.
    CREATE TABLE texts (hash BLOB PRIMARY KEY, body TEXT NOT NULL);
    -- A conversation is a chain of messages, so one more turn is one more row.
    CREATE TABLE messages (
        hash BLOB PRIMARY KEY, parent BLOB, role TEXT NOT NULL, text BLOB NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE calls (
        key BLOB PRIMARY KEY, model TEXT NOT NULL, last_message BLOB NOT NULL,
        requested TEXT NOT NULL, sent TEXT NOT NULL,
        text BLOB NOT NULL, reasoning TEXT NOT NULL, finish TEXT NOT NULL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
        cached_tokens INTEGER NOT NULL, estimated INTEGER NOT NULL, at REAL NOT NULL,
        cache_write_tokens INTEGER NOT NULL, cost REAL
    );
    -- `texts` is the hashes of the transcript's texts, end to end.
    CREATE TABLE transcripts (
        team TEXT NOT NULL, question TEXT NOT NULL, trial INTEGER NOT NULL,
        failed INTEGER NOT NULL, body TEXT NOT NULL, texts BLOB NOT NULL,
        PRIMARY KEY (question, team, trial)
    );
    CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL);
    -- The most that a call in flight can cost. A row that stays is a call whose reply was lost.
    CREATE TABLE reservations (
        id INTEGER PRIMARY KEY, model TEXT NOT NULL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cost REAL
    );
    """,
    """
    -- The reply's token probabilities as JSON, if it has any.
    ALTER TABLE calls ADD COLUMN logprobs TEXT;
    """,
)

MOUNTS = Path("/proc/mounts")
_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "9p", "fuse", "lustre", "gpfs", "ceph", "beegfs")
_DISK_FULL_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
_LOCKING_ERRORS = (
    "SQLITE_IOERR_SHM",
    "SQLITE_IOERR_LOCK",
    "SQLITE_IOERR_RDLOCK",
    "SQLITE_PROTOCOL",
)
NEEDS_LOCKS = (
    "a run folder needs file locks, which this file system seems to lack; use a local disk"
)


class WriteFailed(MootError):
    """The journal cannot be written, most often because the disk is full."""


def damaged(path: Path | None, error: Exception) -> BadInput:
    return BadInput(
        f"The journal {path} is damaged ({error}); restore it from a copy, or use another --out."
    )


class Database:
    def __init__(self, path: Path | None = None, *, read_only: bool = False) -> None:
        """Open the file, or a database in memory. A writer must hold the folder's lock."""
        self._path = path
        self.failure: WriteFailed | None = None
        """Set by the first write that fails. No later write is tried."""
        try:
            with located(path):
                self.connection = (
                    _open_to_read(path) if path and read_only else _open_to_write(path)
                )
        except sqlite3.Error as error:
            if error.sqlite_errorname in _DISK_FULL_ERRORS:
                raise self._failed(error) from None
            if error.sqlite_errorname.startswith(_LOCKING_ERRORS):
                raise BadInput(f"Cannot open {path} ({error}): {NEEDS_LOCKS}.") from None
            if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise damaged(path, error) from None
            raise BadInput(f"Cannot open this journal, {path}: {error}.") from None

    @contextmanager
    def writing(self, *, commit: bool = True) -> Iterator[None]:
        """Run the block's statements, and commit them now or leave them for `commit_soon`."""
        if self.failure:
            raise WriteFailed(str(self.failure))
        try:
            if commit:
                # Rows that wait for `commit_soon` must not be rolled back with these.
                self.connection.commit()
            with self.connection if commit else nullcontext():
                yield
        except sqlite3.OperationalError as error:
            raise self._failed(error) from None

    async def commit_soon(self) -> None:
        """Commit what has been written, even if this task is cancelled.

        Other tasks that are ready run first, so that calls which end together share one commit.
        """
        try:
            await asyncio.sleep(0)
        finally:
            with self.writing(commit=False):
                self.connection.commit()

    def _failed(self, error: sqlite3.Error) -> WriteFailed:
        self.failure = WriteFailed(
            f"Cannot write to {self._path}: {error}. What was finished is kept; "
            "free some disk space, then run the same command again."
        )
        return self.failure


def migrate(connection: sqlite3.Connection, migrations: Sequence[str] = MIGRATIONS) -> None:
    """Apply the migrations that the database lacks, each in one transaction."""
    version = _version(connection, len(migrations))
    for number, script in enumerate(migrations[version:], version + 1):
        with connection:
            connection.executescript(
                f"BEGIN; {script}; PRAGMA application_id = {APPLICATION_ID}; "
                f"PRAGMA user_version = {number}; COMMIT;"
            )


def _version(connection: sqlite3.Connection, newest: int = len(MIGRATIONS)) -> int:
    """The journal's format version, which is the number of migrations applied to it."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    empty = connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None
    if application != APPLICATION_ID and not empty:
        raise BadInput("This database is not a moot journal.")
    if version > newest:
        raise too_new(version, newest)
    return int(version)


@contextmanager
def _connecting(address: str) -> Iterator[sqlite3.Connection]:
    """A new connection, which is closed if the block fails to set it up."""
    # Used by one thread at a time, though not always by the one that opened it.
    connection = sqlite3.connect(address, timeout=30, uri=True, check_same_thread=False)
    try:
        yield connection
    except BaseException:
        connection.close()
        raise


def _open_to_write(path: Path | None) -> sqlite3.Connection:
    if path and path.exists() and not os.access(path, os.W_OK):
        raise BadInput("This file is read-only; make it writable, or use another --out.")
    with _connecting(path.absolute().as_uri() if path else ":memory:") as connection:
        _version(connection)
        # A write-ahead log needs memory that is shared by all readers, and so one machine.
        mode = "TRUNCATE" if path and _is_on_network(path) else "WAL"
        connection.execute(f"PRAGMA journal_mode = {mode}")
        # This survives any kill; a power cut may cost the last few calls.
        connection.execute("PRAGMA synchronous = NORMAL")
        migrate(connection)
    return connection


def _open_to_read(path: Path) -> sqlite3.Connection:
    def connect(parameters: str) -> sqlite3.Connection:
        with _connecting(f"{path.absolute().as_uri()}?{parameters}") as connection:
            connection.execute("PRAGMA query_only = ON")
            _version(connection)
        return connection

    # `mode=rw` opens a write-protected file too, and unlike `ro` leaves no log files behind.
    if Path(f"{path}-wal").exists() or Path(f"{path}-journal").exists():
        return connect("mode=rw")
    if os.access(path, os.W_OK):
        with suppress(sqlite3.OperationalError):
            return connect("mode=rw")
    # With no log there, no run is going on. SQLite cannot make a log in a read-only folder, and
    # for a read-only file it would leave one that is read-only too and blocks the next run.
    return connect("mode=ro&immutable=1")


def _is_on_network(path: Path) -> bool:
    """Whether Linux says that the path is on a network file system."""
    lines = MOUNTS.read_text("utf-8", "replace").splitlines() if MOUNTS.exists() else []
    kinds = {Path(m[1].replace(r"\040", " ")): m[2] for m in map(str.split, lines)}
    kind = next((kinds[folder] for folder in path.resolve().parents if folder in kinds), "")
    return kind.startswith(_NETWORK_FILE_SYSTEMS)
