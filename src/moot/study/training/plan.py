"""What to train, on which examples, and what to validate and test it on."""

import logging
from dataclasses import dataclass

from msgspec.structs import replace

from moot.common.errors import BadInput, unknown
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.questions import Dataset, Question, load_questions
from moot.study.lineup import line_up
from moot.study.plan import Plan, load_data, make_plan
from moot.study.rehearsal import Estimate
from moot.study.settings import Settings
from moot.study.splits import apart_from, only
from moot.study.training.estimate import estimate_training
from moot.teams import Team

log = logging.getLogger("moot")

DEFAULT_NETWORK = "network:layers=3-1"
MOST_VALIDATION = 50
MOST_TEST = 200


@dataclass(frozen=True)
class TrainingPlan:
    plan: Plan
    """Its questions are the test questions."""
    name: str
    network: Team
    stages: list[list[Question]]
    validation: list[Question]
    estimate: Estimate


def plan_training(settings: Settings) -> TrainingPlan:
    settings = replace(settings, teams=settings.teams or (DEFAULT_NETWORK,))
    teams, form = line_up(settings)
    if [team.method for team in teams.values()] != ["network"]:
        raise BadInput(f"train takes one network, such as --team {DEFAULT_NETWORK}.")
    if settings.goal:
        form = replace(form, kind=form.kind or "text")
        (network,) = teams.values()
        settings = replace(settings, judge=settings.judge or network.models[-1])
    dataset = load_data(settings, form)
    _check_judging(settings, dataset)
    usable = _usable(dataset, settings)
    if settings.test:
        test = load_questions(settings.test, dataset.form, settings)
        test = only(test, _usable(test, settings))
    else:
        size = min(settings.limit or min(MOST_TEST, len(usable) // 4), len(usable) // 2)
        test, usable = only(dataset, usable[: max(1, size)]), usable[max(1, size) :]
    usable = apart_from(usable, test.questions)
    # From the far end, so that more stages or test questions leave it as it is.
    cut = max(0, len(usable) - _validation_size(settings, len(usable)))
    examples, validation = apart_from(usable[:cut], usable[cut:]), usable[cut:]
    if not examples:
        raise BadInput(
            f"{dataset.source} has no rows left to train on once the test and validation "
            "questions are set apart; give more rows, or a lower --validation."
        )
    used, size = examples[: settings.stages * settings.stage_size], settings.stage_size
    stages = [used[start : start + size] for start in range(0, len(used), size)]
    plan = make_plan(settings, test, "train")
    log.info(
        "Training on %s of %s in %s (--stages, --stage-size); %s to validate, %s to test",
        f"{len(used):,}",
        counted(len(examples), "example"),
        counted(len(stages), "stage"),
        f"{len(validation):,}",
        f"{len(plan.questions):,}",
    )
    ((name, network),) = plan.manifest.teams.items()
    # The folder's teams are the trained ones, which join it once there are any.
    plan = plan.with_teams({})
    estimate = run_sync(estimate_training(plan, network, stages, len(validation)))
    return TrainingPlan(plan, name, network, stages, validation, estimate)


def _usable(dataset: Dataset, settings: Settings) -> list[Question]:
    questions = dataset.sample(None, settings.seed)
    if usable := [question for question in questions if question.answers or settings.goal]:
        return usable
    raise BadInput(
        f"{dataset.source} has no known answers; name their column with --answer-column, "
        "or tell a judge what to look for with --goal."
    )


def _validation_size(settings: Settings, available: int) -> int:
    if settings.goal:
        return 0
    if settings.validation is None:
        return min(MOST_VALIDATION, available // 4)
    return settings.validation


def _check_judging(settings: Settings, dataset: Dataset) -> None:
    if settings.goal and dataset.form.kind != "text":
        raise BadInput(f"--goal is for text answers, but these are {dataset.form.kind} answers.")
    if settings.check and settings.check_column not in dataset.columns:
        raise unknown("check_column", settings.check_column, dataset.columns)
