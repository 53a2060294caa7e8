"""The job of `moot run`: every team on every question, and then the baselines."""

import logging
from itertools import chain

from moot.journal.budget import Amount
from moot.study.baselines import add_baselines
from moot.study.plan import Plan
from moot.study.runner import Job, Runner, Watcher, by_question, carry_out

log = logging.getLogger("moot")


def run_plan(plan: Plan, watcher: Watcher) -> None:
    carry_out(plan, watcher, compare)


async def compare(runner: Runner) -> None:
    plan = runner.plan
    jobs = runner.unfinished(plan.manifest.teams, plan.questions)
    if jobs:
        everything = len(plan.manifest.teams) * len(plan.questions) * plan.settings.trials
        done = 1 - len(jobs) / everything
        log.info("%s%s", plan.describe(), f"; {done:.0%} is done already" if done else "")
    if jobs and runner.budget.capped:
        await _in_waves(runner, by_question(jobs))
    else:
        await _with_baselines(runner, jobs)


async def _with_baselines(runner: Runner, jobs: list[Job]) -> None:
    await runner.finish(jobs)
    if runner.plan.settings.baselines:
        await add_baselines(runner, list(runner.plan.manifest.teams))


async def _in_waves(runner: Runner, questions: list[list[Job]]) -> None:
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
