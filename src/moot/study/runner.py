"""Puts questions to teams, and stores each transcript as it is finished."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from moot.common.tasks import for_each
from moot.journal.budget import Budget
from moot.models import Model, Reply
from moot.questions import Question
from moot.run_folder import RunFolder
from moot.study.grading import grade
from moot.study.judging import Judge
from moot.study.plan import Plan
from moot.teams import Team, Transcript, answer


class Watcher:
    """Told how a run is going. This one does nothing about it."""

    def planned(self, steps: int) -> None:
        """This many more steps are to come; a step is one team's work on one question."""

    def paid(self, reply: Reply) -> None: ...

    def finished(self, error: str = "") -> None:
        """One step is over."""


class Step(NamedTuple):
    question: Question
    trial: int
    team: str


@dataclass(frozen=True)
class Runner:
    """An open folder with its models connected: what run, train, tune and probe work with."""

    plan: Plan
    folder: RunFolder
    model: Model
    budget: Budget
    watcher: Watcher

    @cached_property
    def judge(self) -> Judge:
        base = self.folder.manifest.runnable(self.folder.manifest.base)
        name = self.plan.settings.judge
        room = base.alone(name).with_cap(self.plan.settings.max_tokens).max_tokens
        return Judge(name, self.model, base.prompts, room)

    @property
    def at_once(self) -> int:
        return self.plan.supply.at_once(self.plan.width)

    @property
    def in_turn(self) -> bool:
        """On an embedded model a question's teams go in turn, to find the last one's prefix."""
        return bool(self.plan.supply.providers.slots)

    def through(self, model: Model) -> "Runner":
        return replace(self, model=model)

    async def attempt(
        self, name: str, team: Team, question: Question, trial: int = 0
    ) -> Transcript:
        """A graded transcript, which is not stored."""
        team, seed = self.folder.manifest.runnable(team), self.plan.settings.seed
        said = await answer(name, team, question, self.model, seed=seed, trial=trial)
        judge = self.judge if self.judge.name else None
        return await grade(said, question, team.form.kind_for(question), judge)

    def unfinished(self, teams: Iterable[str], questions: Sequence[Question]) -> list[Step]:
        """Those that failed before come last, so that they cannot block the rest again."""
        journal, teams = self.folder.journal, list(teams)
        finished, failed = journal.finished(), journal.finished(failed=True)
        steps = [
            Step(question, trial, team)
            for trial in range(self.plan.settings.trials)
            for question in questions
            for team in teams
            if (team, question.id, trial) not in finished
        ]
        return sorted(steps, key=lambda step: (step.team, step.question.id, step.trial) in failed)

    async def finish(self, steps: Sequence[Step]) -> None:
        async def work(batch: Sequence[Step]) -> None:
            for question, trial, name in batch:
                team = self.folder.manifest.teams[name]
                transcript = await self.attempt(name, team, question, trial)
                self.folder.save(transcript)
                self.watcher.finished(transcript.error)

        self.watcher.planned(len(steps))
        batches = _by_question(steps) if self.in_turn else ([step] for step in steps)
        await for_each(batches, work, self.at_once)


def _by_question(steps: Iterable[Step]) -> list[list[Step]]:
    return [list(its) for _, its in groupby(steps, lambda step: (step.question.id, step.trial))]
