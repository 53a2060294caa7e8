"""A job's plan: its questions, teams, models and folder, all checked before the first call."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from moot.common.errors import BadInput, located
from moot.common.hashing import digest
from moot.common.text import counted
from moot.questions import Dataset, Form, Question, load_questions
from moot.run_folder import Manifest, stored_manifest
from moot.run_folder.manifest import check_columns
from moot.settings import JobName, Settings
from moot.study.models import JobModels, definitions_of
from moot.study.teams import TeamBuilder
from moot.teams import PROMPTS, Team
from moot.teams.memory import CLASSIFIER
from moot.teams.recall import index_for
from moot.teams.team import DEFAULTS_VERSION

log = logging.getLogger("moot")

RUNS_FOLDER = Path("moot-runs")


@dataclass(frozen=True)
class Plan:
    settings: Settings
    dataset: Dataset
    questions: Sequence[Question]
    """The questions whose results the folder keeps, in the order in which they are asked."""
    teams: dict[str, Team]
    judge: Team | None
    models: JobModels
    manifest: Manifest
    out: Path | None
    """None if nothing is stored."""
    teacher: Team | None = None

    @property
    def extent(self) -> str:
        trials = counted(self.settings.trials, "trial")
        return f"{counted(len(self.questions), 'question')}, {trials}"


def load_data(settings: Settings, default_kind: str = "") -> Dataset:
    """Load the job's questions, in the form that its settings and team files ask for."""
    builder = TeamBuilder(settings)
    form = builder.form(settings.named_teams())
    if not settings.data:
        raise BadInput(
            'No questions are named; give a file, or in a study file a line such as data = "FILE".'
        )
    return load_questions(settings.data, replace(form, kind=form.kind or default_kind), settings)


def plan_study(
    job: JobName,
    settings: Settings,
    dataset: Dataset,
    questions: Sequence[Question] | None = None,
    teams_from_base: Callable[[Team], dict[str, Team]] | None = None,
) -> Plan:
    """Plan a job that keeps a folder of results on a dataset.

    By default the questions are the first `limit`, and the teams are those in the settings.
    """
    if settings.judge and dataset.form.kind != "text":
        raise BadInput(
            f"--judge grades text answers, but these are {dataset.form.kind} answers; "
            "leave it out, or add --kind text."
        )
    out, defaults = find_folder(job, settings, dataset)
    builder = TeamBuilder(settings, defaults)
    base = builder.base.with_form(dataset.form)
    teams = teams_from_base(base) if teams_from_base else builder.teams(dataset.form)
    judge = builder.judge() if settings.judge else None
    teacher = builder.teacher(dataset.form) if settings.teacher else None
    models = JobModels(settings, [*teams.values(), *filter(None, [judge, teacher])])
    if questions is None:
        questions = dataset.sample(settings.limit, settings.seed)
    for name, team in teams.items():
        if job not in ("train", "label"):
            _prepare_memory(name, team)
        # Training fits a team anew, and leaves it only its lessons, history or notes.
        if (job != "train" or team.memory) and (seen := team.seen(questions)):
            log.warning(
                "%s was fitted on %s of these questions, so its accuracy on them may be too high.",
                name,
                f"{len(seen):,}",
            )
    manifest = Manifest(
        job=job,
        seed=settings.seed,
        trials=settings.trials,
        base=base,
        # A search or a training adds its result to the folder once it has one.
        teams={} if job in ("tune", "train", "label") else teams,
        questions=tuple(question.id for question in questions),
        judge=settings.judge,
        margin=settings.margin,
        by=check_columns(settings.by, dataset),
        default_prompts=dict(PROMPTS),
        defaults=defaults,
        definitions=models.definitions,
    )
    return Plan(settings, dataset, questions, teams, judge, models, manifest, out, teacher)


def plan_requests(job: JobName, settings: Settings) -> Plan:
    """Plan a job whose questions come one at a time. It keeps a folder only if --out is given."""
    builder = TeamBuilder(settings)
    teams = builder.independent_teams()
    for name, team in teams.items():
        _prepare_memory(name, team)
    manifest = Manifest(
        job=job,
        seed=settings.seed,
        trials=1,
        base=builder.base,
        teams=teams,
        questions=(),
        default_prompts=dict(PROMPTS),
        defaults=DEFAULTS_VERSION,
    )
    dataset = Dataset("requests", Form(), ("id", "question"), ())
    out = Path(settings.out).expanduser() if settings.out else None
    return Plan(
        settings, dataset, (), teams, None, JobModels(settings, teams.values()), manifest, out
    )


def _prepare_memory(name: str, team: Team) -> None:
    """Index a trained team's cases before its first question, and point out one that has none."""
    if team.cases and not team.keeps_cases:
        # A fit that left its classifier out is no mistake of the user's.
        if not team.fitted_on:
            log.warning(
                '%s does not use its cases; under [learning], put memory = ["cases"].', name
            )
    elif team.cases or CLASSIFIER in team.models:
        with located(f"Team {name!r}"):
            index_for(team)
    elif team.learning and team.learning.memory and not (team.memory or team.fitted_on):
        log.warning("%s has learned nothing yet; moot train fills its memory.", name)
    if team.target:
        _prepare_memory(name, team.target)


def find_folder(job: JobName, settings: Settings, dataset: Dataset) -> tuple[Path, int]:
    """The job's folder, and the version of moot's defaults that the run there began with."""
    for defaults in range(1, DEFAULTS_VERSION + 1):
        base = TeamBuilder(settings, defaults).base.with_form(dataset.form)
        out = Path(settings.out).expanduser()
        out = out if settings.out else _default_folder(job, settings, dataset, base)
        if manifest := stored_manifest(out):
            return out, manifest.defaults
    return out, DEFAULTS_VERSION


def _default_folder(job: JobName, settings: Settings, dataset: Dataset, base: Team) -> Path:
    """A folder named after the data and the settings, so that the same command resumes."""
    source = Path(dataset.source)
    place = str(source.resolve()) if source.exists() else dataset.source
    name = re.sub(r"[^\w-]+", "-", source.stem)
    # Spelled out, so that a setting added in a later release renames no folder.
    form = base.form
    sampling = (base.models, base.temperature, base.max_tokens, base.follow_up)
    wording = (form.kind, form.labels, form.instruction, form.template, base.personas, base.prompts)
    later = filter(None, [base.thinking, definitions_of(base.named_models or {}), base.reply])
    key = digest(place, settings.seed, sampling, wording, *later).hex()[:6]
    return RUNS_FOLDER / (f"{name}-{key}" if job == "run" else f"{job}-{name}-{key}")


def subset(dataset: Dataset, questions: Sequence[Question]) -> Dataset:
    """The dataset with only these questions."""
    chosen = {question.id for question in questions}
    return replace(dataset, questions=tuple(q for q in dataset.questions if q.id in chosen))


def without_duplicates_of(
    held_out: Sequence[Question], questions: Sequence[Question]
) -> list[Question]:
    """The questions, less any that is also held out under another id, case or spacing."""
    taken = {question.fingerprint for question in held_out}
    kept = [question for question in questions if question.fingerprint not in taken]
    if repeats := len(questions) - len(kept):
        log.warning("Left out: %s with the same words as a held-out one.", counted(repeats, "row"))
    return kept
