"""moot's jobs as Python functions. Their keyword arguments are a study file's settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from moot.analysis import Summary
from moot.report.export import long_rows
from moot.study.asking import ask_one
from moot.study.comparing import run_plan
from moot.study.folder import TEAM_FILE, reading
from moot.study.plan import make_plan
from moot.study.probe import plan_probe, run_probe
from moot.study.runner import Watcher
from moot.study.settings import gather_settings
from moot.study.training import plan_training, run_training
from moot.study.tuning import plan_tuning, run_tuning
from moot.teams import Transcript


@dataclass(frozen=True)
class Run:
    """A stored run."""

    path: Path
    summary: Summary

    @property
    def team_file(self) -> Path:
        """Where `train` and `tune` write their team."""
        return self.path / TEAM_FILE

    def rows(self) -> list[dict[str, Any]]:
        """One row per team, question and trial, as `moot export` gives them."""
        with reading(self.path) as folder:
            return list(long_rows(folder))

    def transcripts(self, question_id: str) -> list[Transcript]:
        with reading(self.path) as folder:
            return folder.transcripts(question_id)


def ask(question: str, *, choices: Sequence[str] = (), **settings: Any) -> Transcript:
    """Put one question to one team."""
    return ask_one(question, choices, gather_settings(settings))


def run(data: str | Path, **settings: Any) -> Run:
    """Put every question in `data`, or in the study file it names, to every team."""
    plan = make_plan(gather_settings({"data": data, **settings}))
    run_plan(plan, Watcher())
    return load(plan.out)


def train(data: str | Path | None = None, **settings: Any) -> Run:
    """Train a network on `data`, or as a preset says. The run's `team_file` is the result."""
    job = plan_training(gather_settings({"data": data, **settings}))
    run_training(job, Watcher())
    return load(job.plan.out)


def tune(data: str | Path, **settings: Any) -> Run:
    """Search for the best team. The run's `team_file` holds it, and `summary.best` names it."""
    job = plan_tuning(gather_settings({"data": data, **settings}))
    run_tuning(job, Watcher())
    return load(job.plan.out)


def probe(data: str | Path, **settings: Any) -> Run:
    """Measure how readily a model gives way to scripted peers."""
    job = plan_probe(gather_settings({"data": data, **settings}))
    run_probe(job, Watcher())
    return load(job.plan.out)


def load(folder: str | Path) -> Run:
    """Open a stored run. This makes no model call."""
    with reading(Path(folder)) as stored:
        return Run(stored.path, stored.summary())
