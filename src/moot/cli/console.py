"""Results go to standard output; notices and progress to standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import msgspec
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from moot.common.text import counted, dollars
from moot.models import Reply
from moot.report import plain
from moot.study.rehearsal import Estimate
from moot.study.runner import Watcher

SECONDS_BETWEEN_LOG_LINES = 30

# Into a file or a pipe, a table should not be squeezed as if for a narrow terminal.
out = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
err = Console(highlight=False, stderr=True)


def notice(text: str, style: str = "") -> None:
    err.print(plain(text, style), soft_wrap=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def print_estimate(title: str, estimate: Estimate, *, json: bool) -> None:
    if json:
        print_json(estimate)
    else:
        out.print(plain(f"{title}: {estimate}"), soft_wrap=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "")


logging.getLogger("moot").addHandler(_Notices())
logging.getLogger("moot").setLevel(logging.INFO)


class ProgressBar(Watcher):
    """A live bar in a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self.failures: list[str] = []
        self._bar = Progress(
            BarColumn(bar_width=24),
            MofNCompleteColumn(),
            TextColumn("{task.description}"),
            console=err,
            transient=True,
            refresh_per_second=4,
            disable=not err.is_terminal,
        )
        self._task = self._bar.add_task("")
        self._total = self._done = self._calls = self._tokens = 0
        self._cost = 0.0
        self._began = self._logged = time.monotonic()

    def planned(self, steps: int) -> None:
        if not self._total:
            self._began = self._logged = time.monotonic()
            self._bar.start()
        self._total += steps
        self._refresh()

    def paid(self, reply: Reply) -> None:
        self._calls += 1
        self._tokens += reply.input_tokens + reply.output_tokens
        self._cost += reply.cost or 0
        self._refresh()

    def finished(self, error: str = "") -> None:
        self._done += 1
        if error:
            if not self.failures:
                notice(f"A call failed, and the run goes on: {error}", "yellow")
            self.failures.append(error)
        self._refresh()

    def stop(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def _refresh(self) -> None:
        now = time.monotonic()
        state = f"{counted(self._calls, 'call')}, {counted(self._tokens, 'token')}"
        if self._cost:
            state += f", {dollars(self._cost)}"
        if self._done:
            left = (now - self._began) / self._done * (self._total - self._done)
            state += f", {timedelta(seconds=round(left))} left"
        self._bar.update(self._task, total=self._total, completed=self._done, description=state)
        if self._bar.disable and now - self._logged > SECONDS_BETWEEN_LOG_LINES:
            self._logged = now
            notice(f"{self._done}/{self._total} {state}")


@contextmanager
def progress() -> Iterator[ProgressBar]:
    bar = ProgressBar()
    try:
        yield bar
    except KeyboardInterrupt:
        notice("Interrupted. Every finished call is kept; the same command resumes.")
        raise
    finally:
        bar.stop()
