"""Everything about a run that can be settled and checked before the first call."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from moot.common.errors import BadInput
from moot.common.hashing import digest
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.models.providers import Providers
from moot.questions import Dataset, Form, Question, load_questions
from moot.study.lineup import base_team, line_up, providers_for, with_form
from moot.study.manifest import JobName, Manifest, check_columns
from moot.study.rehearsal import Estimate, rehearse
from moot.study.settings import Settings
from moot.teams import PROMPTS

RUNS_FOLDER = Path("moot-runs")


@dataclass(frozen=True)
class Plan:
    settings: Settings
    dataset: Dataset
    questions: list[Question]
    manifest: Manifest
    providers: Providers
    estimate: Estimate
    out: Path

    def with_manifest(self, manifest: Manifest) -> "Plan":
        return replace(self, manifest=manifest)

    def describe_cost(self, question_trials: int) -> str:
        teams = counted(len(self.manifest.teams), "team")
        return (
            f"{teams} on {counted(len(self.questions), 'question')}, "
            f"{counted(self.settings.trials, 'trial')}: {self.estimate * question_trials}"
        )


def load_data(settings: Settings, form: Form) -> Dataset:
    if not settings.data:
        raise BadInput(
            'No questions are named; give a file, or in a study file a line such as data = "FILE".'
        )
    return load_questions(settings.data, form, settings)


def make_plan(settings: Settings, dataset: Dataset | None = None, job: JobName = "run") -> Plan:
    teams, form = line_up(settings)
    if dataset is None:
        dataset = load_data(settings, form)
    if settings.judge and dataset.form.kind != "text":
        raise BadInput(
            f"--judge grades text answers, but these are {dataset.form.kind} answers; "
            "leave it out, or add --kind text."
        )
    teams = with_form(teams, dataset.form)
    questions = dataset.sample(settings.limit, settings.seed)
    base = base_team(settings)
    manifest = Manifest(
        job=job,
        seed=settings.seed,
        trials=settings.trials,
        base=with_form({"": base}, dataset.form)[""],
        teams=teams,
        questions=tuple(question.id for question in questions),
        judge=settings.judge,
        margin=settings.margin,
        by=check_columns(settings.by, dataset),
        default_prompts=dict(PROMPTS),
    )
    providers = providers_for(teams.values(), settings)
    typical = sorted(questions, key=lambda question: len(question.text))[len(questions) // 2]
    estimate = run_sync(rehearse(teams, typical))
    out = Path(settings.out).expanduser() if settings.out else _default_out(dataset, manifest)
    return Plan(settings, dataset, questions, manifest, providers, estimate, out)


def _default_out(dataset: Dataset, manifest: Manifest) -> Path:
    """The same for the same data and settings, so that the same command resumes."""
    source = Path(dataset.source)
    place = str(source.resolve()) if source.exists() else dataset.source
    name = re.sub(r"[^\w-]+", "-", source.stem)
    if manifest.job != "run":
        name = f"{manifest.job}-{name}"
    return RUNS_FOLDER / f"{name}-{digest(place, manifest.seed, manifest.base).hex()[:6]}"
