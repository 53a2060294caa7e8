import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from moot.common.errors import BadInput


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run's folder.")],
    file_format: Annotated[Literal["jsonl"], Option("--format")] = "jsonl",
    to: Annotated[Path | None, Option(metavar="FILE", help="Default: standard output.")] = None,
) -> None:
    """Write a run's results as rows."""
    from moot.common.files import replacing
    from moot.report.export import write_jsonl
    from moot.study.folder import reading

    with reading(folder) as run:
        if to is None:
            write_jsonl(run, sys.stdout.buffer)
            return
        try:
            with replacing(to) as temporary, temporary.open("wb") as file:
                write_jsonl(run, file)
        except OSError as error:
            raise BadInput(f"Cannot write {to}: {error.strerror}.") from None
