import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

from typer import Argument, Option

from moot.common.errors import BadInput

Format = Literal["jsonl", "csv", "xlsx"]


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run's folder.")],
    file_format: Annotated[
        Format | None,
        Option("--format", help="jsonl, csv or xlsx. Default: as --to ends, else jsonl."),
    ] = None,
    to: Annotated[Path | None, Option(metavar="FILE", help="Default: standard output.")] = None,
    team: Annotated[
        str | None, Option(metavar="NAME", help="Whose answers; default: the recommended team's.")
    ] = None,
    long: Annotated[
        bool, Option("--long", help="One row per team, question and trial, as jsonl has.")
    ] = False,
) -> None:
    """Write a run's results, or your own rows with the answers added."""
    import msgspec

    import moot.cli.console  # noqa: F401  (shows notices)
    from moot.report.export import labelled_table, long_rows, long_table
    from moot.report.spreadsheets import write_csv, write_xlsx
    from moot.study.folder import JOURNAL_FILE, reading

    chosen = file_format or (to.suffix.lower().removeprefix(".") if to else "")
    if chosen == "xlsx" and to is None and sys.stdout.isatty():
        raise BadInput("A workbook needs a file: add --to FILE.xlsx.")
    with reading(folder) as run:
        if to and to.resolve() in (
            Path(run.dataset.source).resolve(),
            (folder / JOURNAL_FILE).resolve(),
        ):
            raise BadInput(f"{to} is this run's own data; export to a new file.")
        with _destination(to) as file:
            table = long_table if long else labelled_table
            if chosen == "xlsx":
                write_xlsx(*table(run, team), file)
            elif chosen == "csv":
                write_csv(*table(run, team), file, bom=to is not None)
            else:
                file.writelines(msgspec.json.encode(row) + b"\n" for row in long_rows(run, team))


@contextmanager
def _destination(path: Path | None) -> Iterator[BinaryIO]:
    from moot.common.files import replacing

    if path is None:
        yield sys.stdout.buffer
        return
    try:
        with replacing(path) as temporary, temporary.open("wb") as file:
            yield file
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None
