"""The job of `moot run`: every team on every question, and then the baselines."""

import logging

from moot.study.baselines import add_baselines
from moot.study.plan import Plan
from moot.study.runner import Runner, Watcher, carry_out

log = logging.getLogger("moot")


def run_plan(plan: Plan, watcher: Watcher) -> None:
    async def work(runner: Runner) -> None:
        if jobs := runner.unfinished(plan.manifest.teams, plan.questions):
            log.info("%s", plan.describe_cost(len({(j.question.id, j.trial) for j in jobs})))
            await runner.finish(jobs)
        if plan.settings.baselines:
            await add_baselines(runner, list(plan.manifest.teams))

    carry_out(plan, watcher, work)
