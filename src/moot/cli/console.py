"""Prints results to standard output, and notices and progress to standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn
from rich.progress import Progress as Bar
from rich.spinner import Spinner

from moot.common.text import counted, dollars
from moot.engine.estimate import describe_estimate
from moot.engine.progress import Progress, StepKey
from moot.models import Reply
from moot.models.usage import Usage
from moot.report import plain
from moot.report.spreadsheets import write_json_lines

STEPS_TO_FORECAST = 5
"""The first steps also load the models, and say little of the time left."""
SECONDS_BETWEEN_UPDATES = 0.05
SECONDS_BETWEEN_LOG_LINES = 30

# Into a file or a pipe, a table should not be squeezed as if for a narrow terminal.
out = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
err = Console(highlight=False, stderr=True)


def notice(text: str, style: str = "") -> None:
    err.print(plain(text, style), soft_wrap=True)


def print_json(value: object) -> None:
    write_json_lines([value], sys.stdout.buffer)


def print_estimate(title: str, estimate: Usage, *, json: bool) -> None:
    if json:
        print_json({"calls": estimate.calls, "tokens": estimate.tokens, "cost": estimate.cost})
    else:
        out.print(plain(f"{title}: {describe_estimate(estimate)}"), soft_wrap=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "")


logging.getLogger("moot").addHandler(_Notices())
logging.getLogger("moot").setLevel(logging.INFO)


def waiting(activity: str) -> AbstractContextManager[object]:
    """Shows in a terminal that work which has no steps is going on."""
    if not err.is_terminal:
        return nullcontext()
    # A download draws its own bar, which must reach the terminal as it is.
    spinner = Spinner("dots", activity)
    return Live(spinner, console=err, transient=True, redirect_stdout=False, redirect_stderr=False)


class ProgressBar(Progress):
    """A live bar in a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self.failures: list[str] = []
        self._bar = Bar(
            BarColumn(bar_width=24),
            MofNCompleteColumn(),
            TextColumn("{task.description}"),
            console=err,
            transient=True,
            refresh_per_second=4,
            disable=not err.is_terminal,
        )
        self._task = self._bar.add_task("")
        self._total = self._done = self._skipped = 0
        self._usage = Usage()
        self._drawn = 0.0
        self._began = self._logged = time.monotonic()

    def planned(self, steps: int) -> None:
        if not self._total:
            self._began = self._logged = time.monotonic()
            self._bar.update(self._task, total=steps)
            self._bar.start()
        self._total += steps
        self._refresh()

    def paid(self, reply: Reply) -> None:
        self._usage += Usage.of(reply)
        self._refresh()

    def finished(self, step: StepKey | None = None) -> None:
        self._done += 1
        self._refresh()

    def skipped(self, steps: int) -> None:
        self._skipped += steps
        self._refresh()

    def failed(self, error: str) -> None:
        if not self.failures:
            notice(f"A call failed, and the run goes on: {error}", "yellow")
        self.failures.append(error)

    def stop(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def _refresh(self) -> None:
        now, usage = time.monotonic(), self._usage
        if now - self._drawn < SECONDS_BETWEEN_UPDATES:
            return
        self._drawn = now
        state = f"{counted(usage.calls, 'call')}, {counted(usage.tokens, 'token')}"
        if usage.cost:
            state += f", {dollars(usage.cost)}"
        completed = self._done + self._skipped
        if self._done >= STEPS_TO_FORECAST:
            left = (now - self._began) / self._done * (self._total - completed)
            state += f", {timedelta(seconds=round(left))} left"
        self._bar.update(self._task, total=self._total, completed=completed, description=state)
        if self._bar.disable and now - self._logged > SECONDS_BETWEEN_LOG_LINES:
            self._logged = now
            notice(f"{completed}/{self._total} {state}")


@contextmanager
def progress_bar() -> Iterator[ProgressBar]:
    bar = ProgressBar()
    try:
        yield bar
    except (KeyboardInterrupt, SystemExit):
        notice("Interrupted. Every finished call is kept; the same command resumes.")
        raise
    finally:
        bar.stop()
