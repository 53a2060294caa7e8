"""The journal's tables, as numbered migrations. A released migration is never edited."""

import sqlite3
from collections.abc import Sequence

from moot.common.errors import BadInput

APPLICATION_ID = 0x6D6F6F74  # "moot"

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
)


def migrate(database: sqlite3.Connection, migrations: Sequence[str] = MIGRATIONS) -> None:
    """Bring the database up to date. Its format version is the count of migrations applied."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    (application,) = database.execute("PRAGMA application_id").fetchone()
    empty = database.execute("SELECT 1 FROM sqlite_master").fetchone() is None
    if application != APPLICATION_ID and not empty:
        raise BadInput("This database is not a moot journal.")
    if version > len(migrations):
        raise BadInput(
            f"This moot reads format versions up to {len(migrations)}, not {version}; upgrade moot."
        )
    for number, script in enumerate(migrations[version:], version + 1):
        with database:
            database.executescript(
                f"BEGIN; {script}; PRAGMA application_id = {APPLICATION_ID}; "
                f"PRAGMA user_version = {number}; COMMIT;"
            )
