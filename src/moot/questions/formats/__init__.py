"""Read tables from a file of any supported format, or from a folder of them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from moot.common.errors import BadInput, located
from moot.questions.formats.delimited import DELIMITED_ENDINGS, read_delimited
from moot.questions.formats.grid import Hints
from moot.questions.formats.records import read_json, read_parquet
from moot.questions.formats.workbook import read_workbook
from moot.questions.table import Table, check_bytes

Reader = Callable[[Path, Hints], Table]

READERS: dict[str, Reader] = {
    **dict.fromkeys(DELIMITED_ENDINGS, read_delimited),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    ".parquet": read_parquet,
}

_SIGNATURES: dict[bytes, Reader] = {
    b"PK\x03\x04": read_workbook,
    b"\xd0\xcf\x11\xe0": read_workbook,
    b"PAR1\x15": read_parquet,
    b'{"': read_json,
}
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*"|\[\s*[\[{"])')
FORMAT_SETTINGS = ("encoding", "delimiter", "sheet", "header")
_SETTINGS_USED: dict[Reader, tuple[str, ...]] = {
    read_delimited: ("encoding", "delimiter", "header"),
    read_json: ("encoding", "header"),
    read_workbook: ("sheet", "header"),
    read_parquet: (),
}
# Objects of plain values name their own columns.
_OBJECTS_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*\{|\{\s*"[^"]*"\s*:\s*[^\s\[{])')
_PICKLE_SIGNATURES = tuple(bytes((0x80, protocol)) for protocol in range(2, 6))


def read_file(path: Path, hints: Hints) -> Table:
    """Read a file of any supported format."""
    with reading(path) as reader:
        return reader(path, hints)


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    """Check the file and give its reader. Every error inside names the file."""
    try:
        if path.exists() and not path.is_file():
            raise BadInput("This is a pipe or a device; save the questions to a file first.")
        check_bytes(path.stat().st_size)
        yield _reader_for(path)
    except MemoryError:
        raise BadInput(f"{path}: There is not enough memory to read this; split it.") from None
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except BadInput as error:
        if str(error).startswith(f"{path}, "):
            raise
        raise BadInput(f"{path}: {error}") from None


def _reader_for(path: Path) -> Reader:
    """Choose a reader by the file's first bytes, which survive renaming, or else by its ending."""
    with path.open("rb") as file:
        start = file.read(64)
    suffix = path.suffix.lower()
    if suffix in (".pkl", ".pickle") or start.startswith(_PICKLE_SIGNATURES):
        raise BadInput(
            "A pickle can run code when it is opened, so moot does not read one; save the "
            "questions as JSON Lines or CSV."
        )
    for signature, reader in _SIGNATURES.items():
        if start.startswith(signature):
            return reader
    return READERS.get(suffix, read_json if _JSON_START.match(start) else read_delimited)


_NOT_QUESTIONS = {"readme", "license", "licence", "notice", "dataset_info", "dataset_infos"}


def read_folder(folder: Path, hints: Hints) -> list[Table]:
    """Read a folder's files in order of name, joining consecutive ones with the same columns."""
    paths = sorted(path for path in folder.rglob("*") if _holds_questions(path, folder))
    with located(folder):
        check_bytes(sum(path.stat().st_size for path in paths))
    tables = (table for path in paths if (table := read_file(path, hints)).rows)
    joined = []
    for (columns, delimiter), group in groupby(tables, attrgetter("columns", "delimiter")):
        alike = list(group)
        rows = [row for table in alike for row in table.rows]
        joined.append(Table(alike[0].source, columns, rows, delimiter))
    return joined


def settings_used(path: Path) -> set[str]:
    """Those of `FORMAT_SETTINGS` that apply to this file, or to any of this folder's."""
    if path.is_dir():
        files = (file for file in path.rglob("*") if _holds_questions(file, path))
        return {name for file in files for name in settings_used(file)}
    with path.open("rb") as file:
        named = _OBJECTS_START.match(file.read(256))
    return {*_SETTINGS_USED[_reader_for(path)]} - ({"header"} if named else set())


def _holds_questions(path: Path, folder: Path) -> bool:
    # "~$" marks the lock file of an open workbook.
    hidden = any(p.startswith((".", "~$", "__MACOSX")) for p in path.relative_to(folder).parts)
    readable = path.suffix.lower() in READERS and path.is_file()
    return readable and not hidden and path.stem.lower() not in _NOT_QUESTIONS
