"""The command line. Each command imports its machinery when it runs, so `--help` is quick."""

import sys

import typer

from moot.cli import ask, demo, probe, results, run, serve, train, tune
from moot.cli.collector import collect_rarely
from moot.common.errors import BadInput, MootError
from moot.common.text import printable

app = typer.Typer(
    help="Run teams of language models, and find out whether they beat a plain vote.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    ask.ask,
    run.run,
    results.report,
    tune.tune,
    train.train,
    probe.probe,
    serve.serve,
    results.show,
    results.export,
):
    app.command()(command)


def main() -> None:
    collect_rarely()
    try:
        app(prog_name="moot")
    except MootError as error:
        print(f"moot: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 1)
