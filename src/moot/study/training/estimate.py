"""What training will cost, from a rehearsal of it."""

from msgspec.structs import replace

from moot.questions import Question
from moot.study.plan import Plan
from moot.study.rehearsal import Estimate, Rehearsal, typical
from moot.teams import Task, Team, Turn, answer
from moot.teams.learning import Feedback, learn


async def estimate_training(
    plan: Plan, network: Team, stages: list[list[Question]], validation: int
) -> Estimate:
    """A judge's calls are left out."""
    rehearsal = Rehearsal(plan.supply.prices)
    total = Estimate()
    team = replace(network, follow_up=False)
    question, tests = typical(plan.questions), len(plan.questions)
    for number, examples in enumerate([[], *stages]):
        team = await _study(rehearsal, team, examples)
        total += rehearsal.take()
        await answer("", team, question, rehearsal, trial=number)
        total += rehearsal.take() * (validation + tests)
    if plan.settings.baselines:
        alone = replace(network, options=network.options | {"layers": "1"}, follow_up=False)
        alone = await _study(rehearsal, alone, [q for examples in stages for q in examples])
        total += rehearsal.take()
        await answer("", alone, question, rehearsal, trial=-1)
        # One agent given feedback, and a vote of three whose first is the agent shown examples.
        total += rehearsal.take() * 4 * tests
    return total


async def _study(rehearsal: Rehearsal, team: Team, examples: list[Question]) -> Team:
    async def teacher(task: Task, own: Turn, leader: Turn) -> Feedback:
        return Feedback(task.prompt("was_wrong"), task.prompt("revise"))

    for example in examples:
        team = await learn(Task(team, example, rehearsal, 0, 0), teacher)
    return team
