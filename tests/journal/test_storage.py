"""Journals on a network file system, and damaged ones."""

import errno
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import moot


@pytest.fixture
def command(server, sums):
    return ["run", sums(20), "--team", "single", "--out", "a share/out", *server.flags]


JOURNAL = Path("a share/out/journal.sqlite")


def execute(statement):
    with closing(sqlite3.connect(JOURNAL)) as journal, journal:
        return journal.execute(statement).fetchall()


@pytest.mark.parametrize(("kind", "mode"), [("nfs4", "delete"), ("cifs", "delete"), ("xfs", "wal")])
def test_on_a_network_no_write_ahead_log_is_used(cli, command, server, monkeypatch, kind, mode):
    assert cli(*command, "--limit", 1).code == 0
    share = str(Path("a share").resolve()).replace(" ", r"\040")
    Path("mounts").write_text(f"root / nfs rw 0 0\nbox:/x {share} {kind} rw 0 0\n")
    monkeypatch.setattr("moot.journal.database.MOUNTS", Path("mounts"))
    seen = []
    server.script = lambda call: seen.append(len(moot.load(JOURNAL.parent).rows())) or "4"
    assert (cli(*command, "--limit", 4, "--concurrency", 1).code, seen) == (0, [1, 2, 3])
    assert execute("PRAGMA journal_mode") == [(mode,)]


def test_a_file_system_with_no_locks_is_refused(cli, command, server, monkeypatch):
    def flock(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    outcome = cli(*command)
    assert (outcome.code, "local disk" in outcome.err, server.calls) == (2, True, [])


def overwrite(start, stop):
    content = bytearray(JOURNAL.read_bytes())
    content[start:stop] = b"\xff" * len(content[start:stop])
    JOURNAL.write_bytes(content)


DAMAGE = {
    "cut short": lambda: JOURNAL.write_bytes(JOURNAL.read_bytes()[:20_000]),
    "header": lambda: overwrite(0, 100),
    "pages": lambda: overwrite(8192, None),
    "manifest": lambda: execute("UPDATE documents SET body = '{' WHERE name = 'manifest'"),
    "not UTF-8": lambda: execute("UPDATE documents SET body = CAST(x'ff' AS TEXT)"),
    "no table": lambda: execute("DROP TABLE transcripts"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_journal_gets_a_sentence_from_every_command(cli, command, server, damage):
    assert cli(*command).code == 0
    DAMAGE[damage]()
    out = JOURNAL.parent
    for arguments in (["report", out], ["show", out, "q1"], ["export", out], command):
        outcome = cli(*arguments)
        assert (outcome.code, len(server.calls)) == (2, 20)
        assert "damaged" in outcome.err.splitlines()[-1]
    with pytest.raises(moot.BadInput, match="damaged"):
        moot.load(out).rows()
