"""The job of `moot run`: every team on every question, and then the baselines."""

from itertools import chain

from moot.common.text import counted
from moot.journal.budget import Amount
from moot.questions import Dataset
from moot.study.baselines import add_baselines
from moot.study.plan import make_plan
from moot.study.runner import Runner, Step, by_question
from moot.study.settings import Settings
from moot.study.study import Study


def prepare_run(settings: Settings, dataset: Dataset | None = None) -> Study:
    plan = make_plan(settings, dataset)
    teams = counted(len(plan.manifest.teams), "team")
    baselines = " with baselines" if plan.each_baseline.calls else ""
    return Study(plan, compare, f"{teams}{baselines} on {plan.extent}", plan.estimate)


async def compare(runner: Runner) -> None:
    steps = runner.unfinished(runner.plan.manifest.teams, runner.plan.questions)
    if steps and runner.budget.capped:
        await _in_waves(runner, by_question(steps))
    else:
        await _with_baselines(runner, steps)


async def _with_baselines(runner: Runner, steps: list[Step]) -> None:
    await runner.finish(steps)
    if runner.plan.settings.baselines:
        await add_baselines(runner, list(runner.plan.manifest.teams))


async def _in_waves(runner: Runner, questions: list[list[Step]]) -> None:
    """Under a cap, a question starts only while what it is likely to cost still fits.

    Each wave takes part of what is left and is finished, baselines and all, before the next is
    sized by what questions have really cost. So the run ends with whole questions.
    """
    plan, budget = runner.plan, runner.budget
    guess = plan.each + plan.each_baseline
    each = Amount(guess.tokens, guess.cost or 0)
    # The guess assumes replies of a typical length, so the first waves are small.
    started, before = 0, budget.used
    if earlier := len(plan.questions) * plan.settings.trials - len(questions):
        each = min(each, before * (1 / earlier), key=lambda amount: amount.tokens)
    while started < len(questions):
        fitting = budget.usable.holds(each)
        if fitting < 1:
            raise budget.spent(f"one more question would take about {each.tokens:,.0f} tokens")
        size = max(1, int(min(fitting / (2 if started else 8), 8 * max(1, started))))
        wave = questions[started : started + size]
        await _with_baselines(runner, list(chain(*wave)))
        started += len(wave)
        # Questions that were replayed, or that failed, say nothing of what the next will cost.
        if budget.used != before:
            each = (budget.used - before) * (1 / started)
