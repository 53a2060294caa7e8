"""Puts questions to teams, and stores each transcript as it is finished."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from moot.common.tasks import for_each, run_sync
from moot.journal import Journaled
from moot.models import Model, Reply
from moot.questions import Question
from moot.study.folder import Folder, writing
from moot.study.grading import grade
from moot.study.judging import Judge
from moot.study.plan import Plan
from moot.teams import Team, Transcript, answer

T = TypeVar("T")


class Watcher:
    """Told how a run is going. This one does nothing about it."""

    def planned(self, steps: int) -> None:
        """This many more steps are to come; a step is one team's work on one question."""

    def paid(self, reply: Reply) -> None: ...

    def finished(self, error: str = "") -> None:
        """One step is over."""


class Job(NamedTuple):
    question: Question
    trial: int
    team: str


class Runner:
    """An open folder with its models connected: what run, train, tune and probe work with."""

    def __init__(self, plan: Plan, folder: Folder, model: Model, watcher: Watcher) -> None:
        self.plan, self.folder, self.model, self.watcher = plan, folder, model, watcher
        base = folder.manifest.runnable(folder.manifest.base)
        self.judge = Judge(plan.settings.judge, model, base.prompts, base.max_tokens)

    @property
    def at_once(self) -> int:
        """How many questions to work on together."""
        concurrency = self.plan.settings.concurrency
        if slots := self.plan.providers.slots:
            return max(1, min(slots, concurrency) // self.plan.estimate.width)
        return concurrency

    async def attempt(
        self, name: str, team: Team, question: Question, trial: int = 0
    ) -> Transcript:
        """A graded transcript, which is not stored."""
        team, seed = self.folder.manifest.runnable(team), self.plan.settings.seed
        said = await answer(name, team, question, self.model, seed=seed, trial=trial)
        judge = self.judge if self.judge.name else None
        return await grade(said, question, team.form.kind_for(question), judge)

    def unfinished(self, teams: Iterable[str], questions: Sequence[Question]) -> list[Job]:
        finished, teams = self.folder.journal.finished(), list(teams)
        return [
            Job(question, trial, team)
            for trial in range(self.plan.settings.trials)
            for question in questions
            for team in teams
            if (team, question.id, trial) not in finished
        ]

    async def finish(self, jobs: Sequence[Job]) -> None:
        if self.plan.providers.slots:
            # One question's teams go in turn, so that each finds the last one's prefix cached.
            batches = [list(b) for _, b in groupby(jobs, lambda job: (job.question.id, job.trial))]
        else:
            batches = [[job] for job in jobs]
        self.watcher.planned(len(jobs))

        async def work(batch: list[Job]) -> None:
            for question, trial, name in batch:
                team = self.folder.manifest.teams[name]
                transcript = await self.attempt(name, team, question, trial)
                self.folder.save(transcript)
                self.watcher.finished(transcript.error)

        await for_each(batches, work, self.at_once)


def carry_out(plan: Plan, watcher: Watcher, work: Callable[[Runner], Awaitable[T]]) -> T:
    """Open the plan's folder, connect its models, and do the work."""

    async def connected(folder: Folder) -> T:
        async with plan.providers.connect(plan.settings.concurrency) as provider:
            model = Journaled(provider, folder.journal, watcher.paid)
            return await work(Runner(plan, folder, model, watcher))

    plan.providers.fetch()
    with writing(plan.out) as folder:
        folder.begin(plan.manifest, plan.dataset)
        return run_sync(connected(folder))
