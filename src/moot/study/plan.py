"""Everything about a run that can be settled and checked before the first call."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from moot.common.errors import BadInput
from moot.common.hashing import digest
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.questions import Dataset, Form, Question, load_questions
from moot.run_folder.manifest import JobName, Manifest, check_columns
from moot.study.lineup import base_team, line_up, with_form
from moot.study.rehearsal import Estimate, Rehearsal, typical
from moot.study.settings import Settings
from moot.study.supply import Supply
from moot.teams import PROMPTS, Team

RUNS_FOLDER = Path("moot-runs")


@dataclass(frozen=True)
class Plan:
    settings: Settings
    dataset: Dataset
    questions: list[Question]
    manifest: Manifest
    supply: Supply
    each: Estimate
    """For one question and trial."""
    each_baseline: Estimate
    """What the baselines add to that, where the answer is known."""
    width: int
    """The most agents that speak at once."""
    out: Path

    def with_teams(self, teams: dict[str, Team]) -> "Plan":
        return replace(self, manifest=structs.replace(self.manifest, teams=teams))

    @property
    def estimate(self) -> Estimate:
        graded = sum(bool(question.answers) for question in self.questions)
        once = self.each * len(self.questions) + self.each_baseline * graded
        return once * self.settings.trials

    @property
    def extent(self) -> str:
        return (
            f"{counted(len(self.questions), 'question')}, {counted(self.settings.trials, 'trial')}"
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
    supply = Supply(teams.values(), settings)
    rehearsal = Rehearsal(supply.prices)
    each, each_baseline = run_sync(rehearsal.play(teams, typical(questions))), Estimate()
    if settings.baselines and any(question.answers for question in questions):
        each_baseline = run_sync(rehearsal.play_baselines(teams, typical(questions)))
    out = Path(settings.out).expanduser() if settings.out else _default_out(dataset, manifest)
    return Plan(
        settings, dataset, questions, manifest, supply, each, each_baseline, rehearsal.width, out
    )


def _default_out(dataset: Dataset, manifest: Manifest) -> Path:
    """The same for the same data and settings, so that the same command resumes."""
    source = Path(dataset.source)
    place = str(source.resolve()) if source.exists() else dataset.source
    name = re.sub(r"[^\w-]+", "-", source.stem)
    if manifest.job != "run":
        name = f"{manifest.job}-{name}"
    # Spelled out, so that a setting added in a later release renames no folder.
    base, form = manifest.base, manifest.base.form
    sampling = (base.models, base.temperature, base.max_tokens, base.follow_up)
    wording = (form.kind, form.labels, form.instruction, form.template, base.personas, base.prompts)
    return RUNS_FOLDER / f"{name}-{digest(place, manifest.seed, sampling, wording).hex()[:6]}"
