"""Stored runs, for programs and notebooks."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from moot.analysis import Summary
from moot.analysis.comparison import Comparison
from moot.common.errors import MootError
from moot.report import labelled_table, long_rows, long_table, summary_of, summary_view, turns_table
from moot.report.comparison import compare_folders
from moot.report.files import PAGE_FILE
from moot.report.gates import require_no_loss
from moot.run_folder import TEAM_FILE, read_folder
from moot.teams import Transcript

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger("moot")


@dataclass(frozen=True, repr=False)
class Run:
    path: Path
    summary: Summary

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

    def rows(self) -> list[dict[str, Any]]:
        """One row per team, question and trial, as `moot export` gives them."""
        with read_folder(self.path) as folder:
            return list(long_rows(folder))

    def turns(self, team: str | None = None) -> list[dict[str, Any]]:
        """One row per turn, as `moot export --turns` gives them."""
        with read_folder(self.path) as folder:
            return list(turns_table(folder, team)[1])

    def to_pandas(self, team: str | None = None, *, labelled: bool = False) -> "DataFrame":
        """The `rows`, or if `labelled` your own rows with one team's answers added."""
        try:
            import pandas
        except ImportError:
            raise MootError("to_pandas needs pandas; install it, or use rows().") from None
        with read_folder(self.path) as folder:
            columns, rows = (labelled_table if labelled else long_table)(folder, team)
            return pandas.DataFrame(rows, columns=columns)

    def transcripts(self, question_id: str) -> list[Transcript]:
        with read_folder(self.path) as folder:
            return folder.transcripts(question_id)


def load(folder: str | Path) -> Run:
    """Open a stored run. This makes no model call."""
    with read_folder(Path(folder).expanduser()) as stored:
        return Run(stored.path, summary_of(stored))


def compare(
    old: Run | str | Path,
    new: Run | str | Path,
    *,
    team: str | None = None,
    old_team: str | None = None,
    new_team: str | None = None,
    fail_if_worse: float | None = None,
) -> Comparison:
    """Compare two runs on the questions that they share. This makes no model call.

    With `fail_if_worse`, it raises unless the gate passes: `GateFailed` for a loss.
    """
    paths = (run.path if isinstance(run, Run) else Path(run).expanduser() for run in (old, new))
    comparison = compare_folders(
        *paths, team=team, old_team=old_team, new_team=new_team, fail_if_worse=fail_if_worse
    )
    require_no_loss(comparison)
    for caveat in comparison.caveats:
        log.warning("%s", caveat.text)
    return comparison
