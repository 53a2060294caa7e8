"""Estimates a training, as if every stage ran and every change to a lesson were tried."""

from itertools import chain

from msgspec.structs import replace

from moot.engine.baselines.ablations import ablations
from moot.engine.estimate import Estimator, typical
from moot.jobs.train.plan import TrainingPlan
from moot.models.usage import Usage
from moot.questions import Question
from moot.teams import Task, Team, Turn
from moot.teams.learning import Feedback, learn
from moot.teams.memory import Case, Learning

STAND_IN_CASES = 50


async def estimate_training(plan: TrainingPlan) -> tuple[Usage, Usage, int]:
    """The whole job, one test question with its votes, and the most agents that speak at once."""
    question = typical(plan.questions)
    estimator, team = Estimator.of(plan), _with_some_cases(plan)
    each = await estimator.teams({plan.name: team}, question)
    if plan.as_in_paper:
        return await _feedback(plan, team, len(plan.questions)), each, estimator.width
    total, test = each * len(plan.fit_rows), each
    if plan.settings.baselines:
        test += await estimator.baselines({plan.name: team}, question)
        others = ablations(team, plan.team, plan.known[:STAND_IN_CASES], with_classifier=False)
        test += await estimator.teams(
            {str(part): others[part] for part in others}, question, warn=False
        )
    total += test * (len(plan.questions) * plan.settings.trials)
    if plan.teacher:
        teacher = replace(plan.teacher, learning=team.learning, cases=team.cases)
        label = await Estimator.of(plan).answer(teacher, question)
        total += label.usage * len(plan.unlabelled)
    if plan.writes_a_codebook:
        stages, entries = plan.stages([]), 2 * plan.settings.stage_size
        # An entry is written from about ten rows, which is about as much as two questions.
        written = len(team.form.labels) + entries * len(stages)
        total += each * (2 * written + sum(len(rows) + len(plan.validation) for rows in stages))
    elif "lessons" in team.memory_kinds:
        tries = plan.settings.stage_size
        # Each try answers a batch, and writing its lessons takes about one question more.
        rows = (len(plan.validation) + (len(batch) + 1) * (tries + 1) for batch in plan.stages([]))
        total += each * sum(rows)
    elif plan.stages(plan.unlabelled):
        total += await _feedback(plan, team, 0)
    return total, test, estimator.width


def _with_some_cases(plan: TrainingPlan) -> Team:
    team = plan.team
    if not team.keeps_cases:
        return team
    rows = (plan.known or plan.questions)[
        : max(STAND_IN_CASES, (team.learning or Learning()).cases)
    ]
    # Every label has a case, as in the trained team, or the shortlist would hold them all.
    fillers = (Case(f"{rows[0].text} ", label) for label in team.form.labels)
    return replace(team, cases=(*map(Case.of, rows), *fillers))


async def _feedback(plan: TrainingPlan, untrained: Team, tests: int) -> Usage:
    estimator = Estimator.of(plan)

    async def teacher(task: Task, own: Turn, leader: Turn) -> Feedback:
        return Feedback(task.prompt("was_wrong"), task.prompt("revise"))

    async def taught(team: Team, examples: list[Question]) -> Team:
        for example in examples:
            team = await learn(Task(team, example, estimator.model, 0, 0), teacher)
        return team

    total, question, stages = Usage(), typical(plan.questions), plan.stages(plan.unlabelled)
    team = untrained = replace(untrained, follow_up=False)
    for number, examples in enumerate([[], *stages]):
        team = await taught(team, examples)
        total += estimator.take()
        await estimator.answer(team, question, trial=number)
        total += estimator.take() * (len(plan.validation) + tests)
    if plan.as_in_paper and plan.settings.baselines:
        alone = replace(untrained, options=untrained.options | {"layers": "1"})
        alone = await taught(alone, list(chain(*stages)))
        total += estimator.take()
        await estimator.answer(alone, question, trial=-1)
        # One agent given feedback, and a vote of three whose first is the agent shown examples.
        total += estimator.take() * (4 * tests)
        if not plan.settings.goal:
            # The network's own answers, which size its vote, are counted already.
            await estimator.teams({plan.name: team}, question, warn=False)
            total += await estimator.baselines({plan.name: team}, question) * tests
    return total
