"""Plans a training: the examples, the validation and test questions, and the estimate."""

import logging
from dataclasses import dataclass
from itertools import chain, count

from msgspec.structs import replace

from moot.common.errors import BadInput, unknown
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.models.usage import Usage
from moot.questions import Dataset, Question, load_questions
from moot.settings import Settings
from moot.study.estimate import Estimator, typical
from moot.study.plan import Plan, load_data, plan_study, subset, without_duplicates_of
from moot.teams import Task, Team, Turn
from moot.teams.learning import Feedback, learn

log = logging.getLogger("moot")

MAX_VALIDATION = 50
MAX_TEST = 200


@dataclass(frozen=True)
class TrainingPlan:
    plan: Plan
    """Its questions are the test questions."""
    name: str
    network: Team
    stages: list[list[Question]]
    validation: list[Question]


def split_rows(settings: Settings, dataset: Dataset) -> tuple[Dataset, list[Question]]:
    """The test questions, and the rows to learn from, none of which repeats one of them."""
    usable = _usable(dataset, settings)
    if settings.test:
        test = load_questions(settings.test, dataset.form, settings)
        test = subset(test, _usable(test, settings))
    else:
        size = _test_size(settings, len(usable))
        test, usable = subset(dataset, usable[:size]), usable[size:]
    return test, without_duplicates_of(test.questions, usable)


def rows_to_split(settings: Settings, to_learn_from: int) -> int:
    """The fewest known rows that leave this many once the test questions are set apart."""
    if settings.test:
        return to_learn_from
    return next(n for n in count(1) if n - _test_size(settings, n) >= to_learn_from)


def _test_size(settings: Settings, rows: int) -> int:
    return max(1, min(settings.limit or min(MAX_TEST, rows // 4), rows // 2))


def plan_training(settings: Settings, team: Team) -> TrainingPlan:
    for aim in ("target", "max_tokens_per_question", "max_cost_per_question"):
        if getattr(settings, aim) is not None:
            flag = aim.replace("_", "-")
            raise BadInput(f"--{flag} is for a team that is fitted, such as cascade.")
    if settings.goal:
        settings = replace(settings, judge=settings.judge or team.models[-1])
    dataset = load_data(settings, default_kind="text" if settings.goal else "")
    _check_judging(settings, dataset)
    test, usable = split_rows(settings, dataset)
    # From the far end, so that more stages or test questions leave it as it is.
    cut = max(0, len(usable) - _validation_size(settings, len(usable)))
    examples, validation = without_duplicates_of(usable[cut:], usable[:cut]), usable[cut:]
    if not examples:
        raise BadInput(
            f"{dataset.source} has no rows left to train on once the test and validation "
            "questions are set apart; give more rows, or a lower --validation."
        )
    used, size = examples[: settings.stages * settings.stage_size], settings.stage_size
    stages = [used[start : start + size] for start in range(0, len(used), size)]
    plan = plan_study("train", settings, test)
    log.info(
        "Training on %s of %s in %s (--stages, --stage-size); %s to validate, %s to test",
        f"{len(used):,}",
        counted(len(examples), "example"),
        counted(len(stages), "stage"),
        f"{len(validation):,}",
        f"{len(plan.questions):,}",
    )
    ((name, network),) = plan.teams.items()
    return TrainingPlan(plan, name, network, stages, validation)


def estimate_training(training: TrainingPlan) -> tuple[Usage, int]:
    """What training would use if every stage ran, and the most agents that speak at once."""
    plan = training.plan
    checker = Estimator(plan.models.prices)
    run_sync(checker.teams(plan.teams, typical(plan.questions)))
    return run_sync(_estimate(training, Estimator(plan.models.prices))), checker.width


async def _estimate(training: TrainingPlan, estimator: Estimator) -> Usage:
    async def teacher(task: Task, own: Turn, leader: Turn) -> Feedback:
        return Feedback(task.prompt("was_wrong"), task.prompt("revise"))

    async def taught(team: Team, examples: list[Question]) -> Team:
        for example in examples:
            team = await learn(Task(team, example, estimator.model, 0, 0), teacher)
        return team

    plan, total = training.plan, Usage()
    team = untrained = replace(training.network, follow_up=False)
    question, tests = typical(plan.questions), len(plan.questions)
    for number, examples in enumerate([[], *training.stages]):
        team = await taught(team, examples)
        total += estimator.take()
        await estimator.answer(team, question, trial=number)
        total += estimator.take() * (len(training.validation) + tests)
    if plan.settings.baselines:
        alone = replace(untrained, options=untrained.options | {"layers": "1"})
        alone = await taught(alone, list(chain(*training.stages)))
        total += estimator.take()
        await estimator.answer(alone, question, trial=-1)
        # One agent given feedback, and a vote of three whose first is the agent shown examples.
        total += estimator.take() * (4 * tests)
    return total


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
        return min(MAX_VALIDATION, available // 4)
    return settings.validation


def _check_judging(settings: Settings, dataset: Dataset) -> None:
    if settings.goal and dataset.form.kind != "text":
        raise BadInput(f"--goal is for text answers, but these are {dataset.form.kind} answers.")
    if settings.check and settings.check_column not in dataset.columns:
        raise unknown("check_column", settings.check_column, dataset.columns)
