"""Stored runs, for programs and notebooks."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from moot.analysis import Summary
from moot.analysis.comparison import Comparison
from moot.api.data import FilePath, Given, labelled_rows
from moot.common.errors import MootError
from moot.report import labelled_table, long_rows, long_table, summary_of, summary_view, turns_table
from moot.report.comparison import compare_folders
from moot.report.export import check_team
from moot.report.files import PAGE_FILE
from moot.report.gates import require_no_loss
from moot.report.spreadsheets import Row
from moot.run_folder import TEAM_FILE, RunFolder, read_folder
from moot.teams import Transcript
from moot.workflow.review import Review, review_folder

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger("moot")


@dataclass(frozen=True, repr=False)
class Run:
    """A job's folder, and what it holds."""

    path: Path
    """The folder. The same job resumes there, and `load` opens it again."""
    summary: Summary
    """Each team's results, the verdict and the spend, as `--json` prints them."""
    _given: Given = field(default=Given(), compare=False)

    def __repr__(self) -> str:
        console = Console(width=100, color_system=None, force_jupyter=False, highlight=False)
        with console.capture() as captured:
            console.print(summary_view(self.summary))
        page = f"Report: {path}\n" if (path := self.path / PAGE_FILE).exists() else ""
        return f"Run in {self.path}\n{page}{captured.get()}"

    @property
    def team_file(self) -> Path:
        """Where `train` and `tune` write their team."""
        return self.path / TEAM_FILE

    def rows(self, team: str | None = None, *, labelled: bool = False) -> list[dict[str, Any]]:
        """One row per team, question and trial, as `moot export` gives them.

        Args:
            team: Only this team's. With `labelled`, the default is the recommended team.
            labelled: Give your own rows instead, in order, with one team's answers added.
        """
        with read_folder(self.path) as folder:
            return list(self._labelled(folder, team)[1] if labelled else long_rows(folder, team))

    def turns(self, team: str | None = None) -> list[dict[str, Any]]:
        """One row per turn, of one team or of all, as `moot export --turns` gives them."""
        with read_folder(self.path) as folder:
            return list(turns_table(folder, team)[1])

    def to_pandas(self, team: str | None = None, *, labelled: bool = False) -> "DataFrame":
        """The same as `rows`, in a pandas DataFrame."""
        try:
            import pandas
        except ImportError:
            raise MootError("to_pandas needs pandas; install it, or use rows().") from None
        with read_folder(self.path) as folder:
            columns, rows = (self._labelled if labelled else long_table)(folder, team)
            return pandas.DataFrame(list(rows), columns=columns)

    def transcripts(self, question_id: str) -> list[Transcript]:
        """What each team said about one question, whose `id` is in `rows`."""
        with read_folder(self.path) as folder:
            return folder.transcripts(question_id)

    def _labelled(self, folder: RunFolder, team: str | None) -> tuple[list[str], Iterable[Row]]:
        if not folder.manifest.contents.sheet:
            return labelled_table(folder, team)
        check_team(folder, team)
        return labelled_rows(folder, self._given)


def load(folder: FilePath) -> Run:
    """Open the run that a job stored in this folder. This makes no model call."""
    with read_folder(_path(folder)) as stored:
        return Run(stored.path, summary_of(stored))


def review(
    folder: Run | FilePath,
    *,
    to: FilePath | None = None,
    from_: FilePath | None = None,
    rows: int | None = None,
    audit: bool = False,
) -> Review:
    """Send rows out for a person to check, and take the corrections back. This makes no model call.

    Args:
        folder: A run of `label`, or its folder. The next `label` there learns from corrections.
        to: Write the rows most worth checking here: .xlsx, .csv or .jsonl.
        from_: Read the corrections in this file, before any rows are written.
        rows: How many rows to write (default 100).
        audit: Write a random sample, whose answers can test and certify.

    Returns:
        How many `corrections` were kept, and how many `rows` were written.

    Raises:
        BadInput: Some corrections cannot be used. Its notes name them, and the rest are kept.
    """
    destination = _path(to) if to else None
    source = _path(from_) if from_ else None
    return review_folder(_path(folder), to=destination, source=source, rows=rows, audit=audit)


def compare(
    old: Run | FilePath,
    new: Run | FilePath,
    *,
    team: str | None = None,
    old_team: str | None = None,
    new_team: str | None = None,
    fail_if_worse: float | None = None,
) -> Comparison:
    """Compare two runs on the questions that they share. This makes no model call.

    Args:
        old: The run to measure against, or its folder.
        new: The new run, or its folder.
        team: Only this team.
        old_team: The team in `old`, where its name differs.
        new_team: The team in `new`, where its name differs.
        fail_if_worse: The loss allowed, in points. With it, this raises unless the gate passes.

    Returns:
        For each of the `teams`, the change in accuracy and cost, and the rows fixed and broken.

    Raises:
        GateFailed: The loss is larger than `fail_if_worse`, and is not noise.
    """
    comparison = compare_folders(
        _path(old),
        _path(new),
        team=team,
        old_team=old_team,
        new_team=new_team,
        fail_if_worse=fail_if_worse,
    )
    require_no_loss(comparison)
    for caveat in comparison.caveats:
        log.warning("%s", caveat.text)
    return comparison


def _path(place: Run | FilePath) -> Path:
    return place.path if isinstance(place, Run) else Path(place).expanduser()
