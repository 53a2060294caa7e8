"""Writing reports and exports to files, with a sentence for whatever goes wrong."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from moot.common.errors import BadInput, MootError
from moot.common.files import replacing

PAGE_FILE = "report.html"


class NotWritable(BadInput):
    """A file or folder is read-only."""


@contextmanager
def writing_to(place: Path, fix: str = "Choose another place with --to.") -> Iterator[None]:
    """Turn the system's errors into moot's. A full disk is not bad input: a retry can succeed."""
    try:
        yield
    except OSError as error:
        fact = f"Cannot write to {place}: {error.strerror}"
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise MootError(f"{fact}. Free some space, and run the command again.") from None
        read_only = error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
        kind = NotWritable if read_only else BadInput
        raise kind(f"{fact}. {fix}") from None


@contextmanager
def output_file(path: Path) -> Iterator[BinaryIO]:
    """Open a new file, which replaces any at `path` only once it is complete."""
    with writing_to(path), replacing(path) as temporary, temporary.open("wb") as file:
        yield file
