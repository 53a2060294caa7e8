"""Runs the race. It stores no results of its own: a second start replays it from the journal."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from moot.analysis import Entry, Race, Tuning, spend_of
from moot.common.errors import MootError
from moot.common.tasks import for_each
from moot.common.text import counted
from moot.journal import call_key
from moot.journal.budget import Amount, BudgetSpent
from moot.models import Model, Reply, Request
from moot.questions import Question
from moot.study.runner import Runner
from moot.study.tuning.plan import TuningPlan

log = logging.getLogger("moot")

SHARE_OF_CAP = 0.6
"""What the race plans on. The rest is for the confirmation."""
MOST_OF_CAP = 0.8
"""Where the race ends regardless, as when lost calls or an earlier search took part of the cap."""


class _Tally:
    """What the search costs, paid now or on an earlier start, so that a resume takes its course."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.keys: set[bytes] = set()
        self.spent = Amount()

    async def complete(self, request: Request) -> Reply:
        reply = await self._model.complete(request)
        if (key := call_key(request)) not in self.keys:
            self.keys.add(key)
            self.spent += Amount.of(reply)
        return reply


@dataclass
class _Record:
    scores: dict[str, float] = field(default_factory=dict)
    spends: list[Amount] = field(default_factory=list)

    @property
    def mean(self) -> Amount:
        spends = self.spends or [Amount()]
        return Amount(fmean(s.tokens for s in spends), fmean(s.cost for s in spends))


class Search:
    def __init__(self, runner: Runner, job: TuningPlan) -> None:
        self._tally = _Tally(runner.model)
        self._runner, self._job = runner.through(self._tally), job
        self._records = {name: _Record() for name in job.candidates}
        self._share = runner.budget.cap * SHARE_OF_CAP
        self._asked = 0

    async def run(self) -> Tuning:
        job, tally = self._job, self._tally
        singles = [name for name, team in job.candidates.items() if team.method == "single"]
        race = Race(list(job.candidates), len(job.search), job.aim, keep=singles)
        for lap, checkpoint in enumerate(race.checkpoints, 1):
            laps_left = len(race.checkpoints) - lap
            try:
                with self._runner.budget.only(MOST_OF_CAP):
                    await self._lap(race.running, checkpoint, laps_left)
            except BudgetSpent:
                if not self._asked:
                    raise self._runner.budget.spent(
                        "the race's share of it is too small for one question, at about "
                        f"{job.plan.each.tokens:,} tokens"
                    ) from None
                laps_left = 0
            race.record(self._entries(race.running), laps_left)
            left = counted(len(race.running), "team")
            log.info("After %s: %s left", counted(self._asked, "question"), left)
            if len(race.running) == 1 or not laps_left:
                break
        return Tuning(
            aim=job.aim,
            candidates=race.candidates(),
            winner=race.winner(job.plan.settings.margin / 100),
            search_calls=len(tally.keys),
            search_tokens=round(tally.spent.tokens),
        )

    async def _lap(self, teams: Sequence[str], checkpoint: int, laps_left: int) -> None:
        """Under a cap, each lap has an equal part of what is left, and ends when that is spent."""
        tally = self._tally
        if not self._runner.budget.capped:
            await self._ask(teams, checkpoint)
            return
        start, first = tally.spent, self._asked
        allowance = (self._share - start) * (1 / (laps_left + 1))
        each = sum((self._records[name].mean for name in teams), Amount())
        if not first:
            each = self._job.plan.each.amount
            if not self._share.covers(each):
                raise BudgetSpent
        while self._asked < checkpoint:
            fitting = (allowance + start - tally.spent).holds(each)
            if fitting < 1 and self._asked:
                return
            step = min(fitting / 2, 8 * self._asked)
            await self._ask(teams, min(checkpoint, self._asked + max(1, int(step))))
            each = (tally.spent - start) * (1 / (self._asked - first))

    async def _ask(self, teams: Sequence[str], until: int) -> None:
        runner, questions = self._runner, self._job.search[self._asked : until]

        async def work(batch: tuple[Question, Sequence[str]]) -> None:
            question, names = batch
            for name in names:
                said = await runner.attempt(name, self._job.candidates[name], question)
                if said.correct is not None:
                    self._records[name].scores[question.id] = said.correct
                    self._records[name].spends.append(Amount(said.tokens, said.cost or 0))
                runner.watcher.finished(said.error)

        groups = [teams] if runner.in_turn else [[name] for name in teams]
        runner.watcher.planned(len(questions) * len(teams))
        await for_each(((q, group) for q in questions for group in groups), work, runner.at_once)
        self._asked = until

    def _entries(self, teams: Sequence[str]) -> list[Entry]:
        records = {name: self._records[name] for name in teams}
        most = max(len(record.scores) for record in records.values())
        if not most:
            raise MootError("No team finished a question; the same command tries again.")
        for name in teams:
            if len(records[name].scores) < most / 2:
                log.warning("%s leaves the race: it failed on most questions.", name)
                del records[name]
        unit = self._job.aim.unit
        return [
            Entry(name, dict(its.scores), spend_of(its.spends, unit))
            for name, its in records.items()
        ]
