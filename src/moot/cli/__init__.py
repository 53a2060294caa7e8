"""The command line. Each command imports its machinery when it runs, so that `--help` is quick."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

import moot
from moot.cli import demo, jobs, results
from moot.common.errors import BadInput, GateFailed, MootError
from moot.common.text import printable

OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    help="Run teams of language models, and find out whether they beat a plain vote.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(demo.demo, jobs.label, results.review),
    *(jobs.ask, jobs.run, results.report, jobs.tune, jobs.train, jobs.probe),
    *(jobs.serve, results.show, results.export, results.compare),
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"moot {moot.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Its matrices are small, and threads that spin while they wait for a busy core are far slower.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A command holds many objects and makes few cycles, and its exit frees everything anyway.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As standard error does, so that a row which the terminal cannot show ends no command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(prog_name="moot")
        finally:
            sys.stdout.flush()
    except MootError as error:
        _fail(
            str(error),
            3 if isinstance(error, GateFailed) else 2 if isinstance(error, BadInput) else 1,
        )
    except OSError as error:
        if not error.filename:
            # Or Python would try the same output again as it exits, and print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        place = f"use {error.filename}" if error.filename else "write the output"
        _fail(f"Cannot {place}: {error.strerror or error}.", 1)


def _fail(message: str, code: int) -> None:
    print(f"moot: {printable(message)}", file=sys.stderr)
    sys.exit(code)
