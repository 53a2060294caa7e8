"""Opens a run folder to read or to write, in today's format whichever release made it."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from moot.common.errors import BadInput, MootError
from moot.journal import Journal
from moot.journal.database import NEEDS_LOCKS, damaged
from moot.run_folder.folder import JOURNAL_FILE, RunFolder
from moot.run_folder.manifest import Manifest
from moot.run_folder.migration import OldFolder, is_old, migrate

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def lock_folder(path: Path | None) -> Iterator[RunFolder]:
    """Open a folder for writing, making it if need be. With no path, the run is kept in memory."""
    with ExitStack() as stack:
        if path is None:
            yield RunFolder(Path(), stack.enter_context(closing(Journal())))
            return
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path / ".lock", blocking=False))
        except Timeout:
            raise BadInput(
                f"Another moot is running in {path}; wait for it, or use another --out."
            ) from None
        except OSError as error:
            cause = NEEDS_LOCKS if error.errno in _NO_LOCKS else error.strerror
            kind = MootError if error.errno in (errno.ENOSPC, errno.EDQUOT) else BadInput
            raise kind(f"Cannot use {path} as a run folder: {cause}.") from None
        yield stack.enter_context(_opened(path, read_only=False))


@contextmanager
def read_folder(path: Path) -> Iterator[RunFolder]:
    """Open a run for reading. It may still be going on, and its folder may be read-only."""
    if os.path.isfile(path / JOURNAL_FILE):  # noqa: PTH113 (Path's raises on a closed folder)
        with _opened(path, read_only=True) as folder:
            if folder.journal.has_tables() and folder.journal.document("manifest"):
                yield folder
                return
    raise BadInput(f"{path} holds no run; name the --out folder of one.")


def stored_manifest(path: Path, *, with_calls: bool = True) -> Manifest | None:
    """The manifest of the run in this folder, if there is one. By default it must have a call.

    A fault of the folder shows when a job opens it.
    """
    with suppress(BadInput), read_folder(path) as folder:
        return folder.manifest if folder.journal.ledger.calls() or not with_calls else None
    return None


@contextmanager
def _opened(path: Path, *, read_only: bool) -> Iterator[RunFolder]:
    with closing(Journal(path / JOURNAL_FILE, read_only=read_only)) as journal:
        try:
            folder = RunFolder(path, journal)
            if is_old(folder):
                if read_only:
                    folder = OldFolder(path, journal)
                else:
                    migrate(OldFolder(path, journal))
            yield folder
        except sqlite3.DatabaseError as error:
            raise damaged(path / JOURNAL_FILE, error) from None
