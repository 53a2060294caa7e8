"""Teaches lessons or a codebook: a change stays only if it helps on rows that did not prompt it."""

import logging
from collections.abc import Sequence
from itertools import chain, zip_longest

from moot.analysis import Trial, gain_of, scores
from moot.analysis.training_log import FeedbackGiven, feedback_given
from moot.engine.runner import Runner
from moot.jobs.train.plan import TrainingPlan
from moot.models import CallFailed
from moot.questions import Question
from moot.teams import Team, Transcript
from moot.teams.codebook import CodebookWriter
from moot.teams.lessons import Advice, Change, Writers, merged, propose

log = logging.getLogger("moot")

Proposal = list[tuple[str, Change]]
"""Changes that are checked together, each with the id of what prompted it."""


class LessonTrainer:
    def __init__(
        self, runner: Runner, plan: TrainingPlan, team: Team, batches: Sequence[Sequence[Question]]
    ) -> None:
        self.team = runner.folder.manifest.runnable(team.uncalibrated)
        self._runner, self.meter = runner.metered()
        self.trials: list[Trial] = []
        self._plan, self._batches = plan, batches
        self._stage = 0
        self._used: set[str] = set()

    async def teach(self, examples: Sequence[Question]) -> list[FeedbackGiven]:
        if not examples:
            return []
        self._stage += 1
        teach = self._teach_codebook if self._plan.writes_a_codebook else self._teach_lessons
        try:
            advice, answers = await teach(examples)
        except CallFailed as failure:
            log.warning("Stage %s is skipped: %s", self._stage, failure)
            return []
        turns = {answer.id: list(answer.turns()) for answer in answers}
        given = (feedback_given(a.about, turns.get(a.about.id, ()), [a.reply]) for a in advice)
        return list(chain(*given))

    async def _teach_lessons(
        self, examples: Sequence[Question]
    ) -> tuple[list[Advice], list[Transcript]]:
        """Have changes proposed for the worst mistakes, and try each on the next batch."""
        answers = await self._answers(self.team, examples)
        marks = scores(answers)
        full = max([1.0, *marks.values()])
        answered = zip(examples, answers, strict=True)
        wrong = [(q, t) for q, t in answered if marks.get(q.id, full) < full]
        wrong.sort(key=lambda mistake: marks[mistake[0].id])
        mistakes = [m for m in wrong if m[0].id not in self._used][: self._plan.settings.stage_size]
        self._used.update(question.id for question, _ in mistakes)
        advice = await propose(self._writers(), mistakes)
        others = _apart(self._batches[self._stage % len(self._batches)], [q for q, _ in mistakes])
        # Every agent's first change is tried together, then every second one, and so on.
        for changes in zip_longest(*map(_proposal, advice)):
            await self._try(list(filter(None, changes)), others)
        return advice, answers

    async def _teach_codebook(
        self, examples: Sequence[Question]
    ) -> tuple[list[Advice], list[Transcript]]:
        """Draft every entry at the first stage, and later revise those of confused labels."""
        held_out = self._plan.validation or self._batches[-1]
        writer = CodebookWriter(self._writers(), _apart(list(chain(*self._batches)), held_out))
        if self._stage == 1 and not any(memory.codebook for memory in self.team.memory.values()):
            advice = await writer.draft(await self._answers(self.team, held_out))
        else:
            rows = _apart(examples, held_out)
            answers = await self._answers(self.team, rows)
            advice = await writer.revise(rows, answers, self._plan.settings.stage_size)
        await self._try(list(chain(*map(_proposal, advice))), held_out)
        return advice, []

    async def _try(self, proposal: Proposal, rows: Sequence[Question]) -> None:
        if not (changes := [change for _, change in proposal]):
            return
        before = await self._answers(self.team, rows)
        gain = gain_of(await self._answers(merged(self.team, changes), rows), before)
        if gain > 0:
            self.team = merged(self.team, changes, gain)
        self.trials += (
            Trial(self._stage, source, agent, old, new, gain, len(scores(before)), label)
            for source, (agent, old, new, label) in proposal
        )

    def _writers(self) -> Writers:
        teacher = self._plan.teacher and self._runner.folder.manifest.runnable(self._plan.teacher)
        return Writers(self.team, self.meter, self._plan.settings.seed, teacher)

    async def _answers(self, team: Team, rows: Sequence[Question]) -> list[Transcript]:
        return await self._runner.answers(team, rows, may_fail=True)


def _proposal(advice: Advice) -> Proposal:
    return [(advice.about.id, change) for change in advice.changes]


def _apart(rows: Sequence[Question], others: Sequence[Question]) -> list[Question]:
    taken = {other.fingerprint for other in others}
    return [row for row in rows if row.fingerprint not in taken]
