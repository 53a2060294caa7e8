"""The job of `moot run`: every team on every question, and then the baselines."""

from itertools import chain

from moot.common.text import counted
from moot.questions import Dataset
from moot.study.baselines import add_baselines, lacking_baselines
from moot.study.plan import make_plan
from moot.study.runner import Runner, Step
from moot.study.settings import Settings
from moot.study.study import Study


def prepare_run(settings: Settings, dataset: Dataset | None = None) -> Study:
    plan = make_plan(settings, dataset)
    teams = counted(len(plan.manifest.teams), "team")
    baselines = " with baselines" if plan.each_baseline.calls else ""
    return Study(plan, compare, f"{teams}{baselines} on {plan.extent}", plan.estimate)


async def compare(runner: Runner) -> None:
    steps = runner.unfinished(runner.plan.manifest.teams, runner.plan.questions)
    if runner.budget.capped:
        await _in_waves(runner, _by_cell(runner, steps))
    else:
        await runner.finish(steps)
    if runner.plan.settings.baselines:
        await add_baselines(runner)


def _by_cell(runner: Runner, steps: list[Step]) -> dict[tuple[str, int], list[Step]]:
    """Each question and trial that needs work, if only its baselines, with its teams' steps."""
    plan = runner.plan
    cells: dict[tuple[str, int], list[Step]] = {}
    for step in steps:
        cells.setdefault((step.question.id, step.trial), []).append(step)
    lacking = lacking_baselines(runner) - cells.keys() if plan.settings.baselines else set()
    in_order = ((q.id, trial) for trial in range(plan.settings.trials) for q in plan.questions)
    return {cell: [] for cell in in_order if cell in lacking} | cells


async def _in_waves(runner: Runner, waiting: dict[tuple[str, int], list[Step]]) -> None:
    """Under a cap, a question starts only while what it is likely to cost still fits.

    Each wave takes part of what is left and is finished, baselines and all, before the next is
    sized by what questions have really cost. So the run ends with whole questions.
    """
    plan, budget = runner.plan, runner.budget
    each = (plan.each + plan.each_baseline).amount
    started, before = 0, budget.used
    if earlier := len(plan.questions) * plan.settings.trials - len(waiting):
        each = min(each, before * (1 / earlier), key=lambda amount: amount.tokens)
    while waiting:
        fitting = budget.usable.holds(each)
        if fitting < 1:
            raise budget.spent(f"one more question would take about {each.tokens:,.0f} tokens")
        # The guess assumes replies of a typical length, so the first waves are small.
        size = max(1, int(min(fitting / (2 if started else 8), 8 * max(1, started))))
        wave = [waiting.pop(cell) for cell in list(waiting)[:size]]
        await runner.finish(list(chain(*wave)))
        if plan.settings.baselines:
            await add_baselines(runner, later=waiting)
        started += len(wave)
        # Questions that were replayed, or that failed, say nothing of what the next will cost.
        if budget.used != before:
            each = (budget.used - before) * (1 / started)
