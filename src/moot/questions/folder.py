"""The question files in a folder and below it."""

from itertools import groupby
from pathlib import Path

from moot.common.errors import located
from moot.questions.formats import READERS, Hints, read_file
from moot.questions.limits import check_bytes
from moot.questions.table import Table

_NOT_QUESTIONS = {"readme", "license", "licence", "notice", "dataset_info", "dataset_infos"}


def read_folder(folder: Path, hints: Hints) -> list[Table]:
    """The files in order of name. Neighbours with the same columns are one table."""
    paths = sorted(path for path in folder.rglob("*") if _holds_questions(path, folder))
    with located(folder):
        check_bytes(sum(path.stat().st_size for path in paths))
    tables = (table for path in paths if (table := read_file(path, hints)).rows)
    joined = []
    for (columns, delimiter), group in groupby(tables, lambda t: (t.columns, t.delimiter)):
        alike = list(group)
        rows = [row for table in alike for row in table.rows]
        joined.append(Table(alike[0].source, columns, rows, delimiter))
    return joined


def _holds_questions(path: Path, folder: Path) -> bool:
    # "~$" marks the lock file of an open workbook.
    hidden = any(p.startswith((".", "~$", "__MACOSX")) for p in path.relative_to(folder).parts)
    readable = path.suffix.lower() in READERS and path.is_file()
    return readable and not hidden and path.stem.lower() not in _NOT_QUESTIONS
