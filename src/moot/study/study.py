"""A job that has been checked and costed: what run, tune, train and probe each prepare."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from moot.common.tasks import run_sync
from moot.journal import Journaled
from moot.journal.budget import BudgetSpent
from moot.run_folder import lock_folder
from moot.study.plan import Plan
from moot.study.rehearsal import Estimate
from moot.study.restarting import begin
from moot.study.runner import Runner, Watcher

log = logging.getLogger("moot")


@dataclass(frozen=True)
class Study:
    plan: Plan
    work: Callable[[Runner], Awaitable[None]]
    title: str
    estimate: Estimate

    def carry_out(self, watcher: Watcher) -> None:
        # Outside the event loop, where Ctrl-C can stop a download.
        self.plan.supply.providers.fetch()
        run_sync(self.carry_out_async(watcher))

    async def carry_out_async(self, watcher: Watcher) -> None:
        """Open the folder, connect the models, and do the work, or as much as a cap allows."""
        plan = self.plan
        await asyncio.to_thread(plan.supply.providers.fetch)
        with lock_folder(plan.out) as folder:
            begin(folder, plan.manifest, plan.dataset)
            paid = folder.journal.ledger.spend().calls
            reuse = f"; the folder holds {paid:,} already" if paid else ""
            log.info("%s: %s%s", self.title, self.estimate, reuse)
            try:
                async with plan.supply.connect(folder.journal) as (provider, budget):
                    model = Journaled(provider, folder.journal, watcher.paid)
                    await self.work(Runner(plan, folder, model, budget, watcher))
            except BudgetSpent as spent:
                folder.amend(stopped=str(spent))
