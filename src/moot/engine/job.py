"""A job that is ready to run, and what every job does at its start and its end."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from moot.common.tasks import run_sync
from moot.engine.estimate import describe_estimate
from moot.engine.plan import Plan
from moot.engine.progress import Forecast, Progress
from moot.engine.regrading import check_judge, regrade
from moot.engine.runner import Runner, open_runner
from moot.journal import BudgetSpent
from moot.models.usage import Usage

log = logging.getLogger("moot")

T = TypeVar("T")


@dataclass(frozen=True)
class Job(Generic[T]):
    """A job that has been checked and estimated, and has called nothing yet."""

    plan: Plan
    work: Callable[[Runner], Awaitable[T]]
    title: str
    estimate: Usage
    width: int
    """The most agents that speak at once on one question."""
    open_ended: bool = False
    """Whether its results decide its steps, so that its progress is counted in calls."""

    @property
    def out(self) -> Path:
        assert self.plan.out, "this job keeps no folder"
        return self.plan.out

    def run(self, progress: Progress) -> T | None:
        # Outside the event loop, where Ctrl-C can stop a download.
        self.plan.models.providers.fetch()
        return run_sync(self.run_async(progress), pays=True)

    async def run_async(self, progress: Progress) -> T | None:
        """Do the work. If a cap stops it, the folder records why and the result is None."""
        await asyncio.to_thread(self.plan.models.providers.fetch)
        forecast = Forecast(progress) if self.open_ended else None
        async with open_runner(self.plan, forecast or progress, self.width) as runner:
            if not self.plan.out:
                return await self.work(runner)
            paid = runner.folder.journal.ledger.calls()
            reuse = f"; the folder holds {paid:,} already" if paid else ""
            log.info("%s: %s%s", self.title, describe_estimate(self.estimate), reuse)
            if forecast:
                affordable = min(1, runner.budget.cap.times_allowed(self.estimate))
                forecast.start(round(self.estimate.calls * affordable), paid)
            runner.folder.journal.put_documents(under_way=True)
            result = None
            try:
                await regrade(runner)
                await check_judge(runner)
                result = await self.work(runner)
                if forecast:
                    forecast.end()
            except BudgetSpent as spent:
                runner.folder.update_manifest(stopped=str(spent))
            runner.folder.journal.put_documents(under_way=False)
            return result
