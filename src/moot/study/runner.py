"""Puts a plan's questions to its teams, and stores each transcript as it is finished."""

import logging
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from moot.common.tasks import for_each, run_sync
from moot.common.text import counted
from moot.journal import Journaled
from moot.models import Reply
from moot.questions import Question
from moot.study.folder import Folder, writing
from moot.study.grading import grade
from moot.study.judging import Judge
from moot.study.plan import Plan
from moot.teams import Transcript, answer

log = logging.getLogger("moot")


class Watcher:
    """Told how a run is going. This one does nothing about it."""

    def planned(self, transcripts: int) -> None:
        """This many more transcripts are about to be made."""

    def paid(self, reply: Reply) -> None: ...

    def finished(self, transcript: Transcript) -> None: ...


class Job(NamedTuple):
    question: Question
    trial: int
    team: str


def run_plan(plan: Plan, watcher: Watcher) -> None:
    plan.providers.fetch()
    with writing(plan.out) as folder:
        folder.begin(plan.manifest, plan.dataset)
        if jobs := list(_unfinished(plan, folder)):
            log.info("%s", describe_cost(plan, len({(j.question.id, j.trial) for j in jobs})))
            run_sync(_run_jobs(jobs, plan, folder, watcher))


def describe_cost(plan: Plan, question_trials: int) -> str:
    estimate = plan.estimate
    return (
        f"{counted(len(plan.manifest.teams), 'team')} on {counted(len(plan.questions), 'question')}"
        f", {counted(plan.settings.trials, 'trial')}: "
        f"up to {counted(estimate.calls * question_trials, 'call')} plus follow-ups, "
        f"roughly {float(f'{estimate.tokens * question_trials:.2g}'):,.0f} tokens"
    )


def _unfinished(plan: Plan, folder: Folder) -> Iterator[Job]:
    finished = folder.journal.finished()
    for trial in range(plan.settings.trials):
        for question in plan.questions:
            for team in plan.manifest.teams:
                if (team, question.id, trial) not in finished:
                    yield Job(question, trial, team)


async def _run_jobs(jobs: Sequence[Job], plan: Plan, folder: Folder, watcher: Watcher) -> None:
    teams = {name: folder.manifest.runnable(team) for name, team in plan.manifest.teams.items()}
    concurrency = plan.settings.concurrency
    if slots := plan.providers.slots:
        # One question's teams go in turn, so that each finds the last one's prefix still cached.
        batches = [list(b) for _, b in groupby(jobs, lambda job: (job.question.id, job.trial))]
        at_once = max(1, min(slots, concurrency) // plan.estimate.width)
    else:
        batches = [[job] for job in jobs]
        at_once = concurrency
    watcher.planned(len(jobs))
    async with plan.providers.connect(concurrency) as provider:
        model = Journaled(provider, folder.journal, watcher.paid)
        base = folder.manifest.runnable(folder.manifest.base)
        judge = Judge(plan.settings.judge, model, base.prompts, base.max_tokens)

        async def work(batch: list[Job]) -> None:
            for question, trial, name in batch:
                team = teams[name]
                said = await answer(
                    name, team, question, model, seed=plan.settings.seed, trial=trial
                )
                transcript = await grade(
                    said, question, team.form.kind_for(question), judge if judge.name else None
                )
                folder.save(transcript)
                watcher.finished(transcript)

        await for_each(batches, work, at_once)
