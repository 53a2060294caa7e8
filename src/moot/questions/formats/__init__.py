"""Tables from files, by format."""

from collections.abc import Callable
from pathlib import Path

from moot.common.errors import BadInput
from moot.questions.formats.delimited import read_delimited
from moot.questions.formats.grid import Hints
from moot.questions.formats.parquet import read_parquet
from moot.questions.formats.records import read_json
from moot.questions.formats.workbook import read_workbook
from moot.questions.limits import check_bytes
from moot.questions.table import Table

__all__ = ["READERS", "Hints", "read_file"]

Reader = Callable[[Path, Hints], Table]

READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), read_delimited),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    ".parquet": read_parquet,
}

_SIGNATURES: dict[bytes, Reader] = {
    b"PK\x03\x04": read_workbook,
    b"\xd0\xcf\x11\xe0": read_workbook,
    b"PAR1\x15": read_parquet,
    b'{"': read_json,
}
_PICKLE_SIGNATURES = tuple(bytes((0x80, protocol)) for protocol in range(2, 6))


def read_file(path: Path, hints: Hints) -> Table:
    try:
        if path.exists() and not path.is_file():
            raise BadInput("This is a pipe or a device; save the questions to a file first.")
        check_bytes(path.stat().st_size)
        return _reader_for(path)(path, hints)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except BadInput as error:
        if str(error).startswith(f"{path}, "):
            raise
        raise BadInput(f"{path}: {error}") from None


def _reader_for(path: Path) -> Reader:
    """By the file's first bytes where they tell, since a renamed file keeps its format."""
    with path.open("rb") as file:
        start = file.read(8)
    suffix = path.suffix.lower()
    if suffix in (".pkl", ".pickle") or start.startswith(_PICKLE_SIGNATURES):
        raise BadInput(
            "A pickle can run code when it is opened, so moot does not read one; save the "
            "questions as JSON Lines or CSV."
        )
    for signature, reader in _SIGNATURES.items():
        if start.startswith(signature):
            return reader
    if suffix not in READERS:
        raise BadInput(f"The name of a question file must end in one of {', '.join(READERS)}.")
    return READERS[suffix]
