"""Teaches lessons in batches: a change prompted by one batch stays only if it helps on the next."""

import logging
from collections.abc import Sequence

from moot.analysis import Trial, scores
from moot.analysis.training_log import FeedbackGiven, feedback_given
from moot.engine.runner import Runner
from moot.models import CallFailed
from moot.questions import Question
from moot.teams import Team, Transcript
from moot.teams.lessons import merged, propose

log = logging.getLogger("moot")


class LessonTrainer:
    def __init__(self, runner: Runner, team: Team, batches: Sequence[Sequence[Question]]) -> None:
        self.team = runner.folder.manifest.runnable(team.uncalibrated)
        self._runner, self.meter = runner.metered()
        self.trials: list[Trial] = []
        self._batches = batches
        self._taught = 0
        self._used: set[str] = set()

    async def teach(self, examples: Sequence[Question]) -> list[FeedbackGiven]:
        """Try a change for each of the first few mistakes on these rows."""
        given: list[FeedbackGiven] = []
        if not examples:
            return given
        self._taught += 1
        others = self._batches[self._taught % len(self._batches)]
        plan = self._runner.plan
        teacher = plan.teacher and self._runner.folder.manifest.runnable(plan.teacher)
        answers = await self._answers(self.team, examples)
        marks = scores(answers)
        full = max([1.0, *marks.values()])
        answered = zip(examples, answers, strict=True)
        mistakes = [
            (q, t) for q, t in answered if marks.get(q.id, full) < full and q.id not in self._used
        ]
        mistakes.sort(key=lambda mistake: marks[mistake[0].id])
        for question, mistake in mistakes[: plan.settings.stage_size]:
            self._used.add(question.id)
            try:
                changes, replies = await propose(
                    self.team, question, mistake, self.meter, plan.settings.seed, teacher
                )
            except CallFailed as failure:
                log.warning("Example %s is skipped: %s", question.id, failure)
                continue
            given += feedback_given(question, mistake.turns(), replies)
            if not changes:
                continue
            checked = [other for other in others if other.fingerprint != question.fingerprint]
            before = scores(await self._answers(self.team, checked))
            after = scores(await self._answers(merged(self.team, changes), checked))
            gain = round(
                sum(after.get(row, min(0, score)) - score for row, score in before.items()), 2
            )
            if gain > 0:
                self.team = merged(self.team, changes, gain)
            self.trials += (
                Trial(self._taught, question.id, *change, gain, len(before)) for change in changes
            )
        return given

    async def _answers(self, team: Team, rows: Sequence[Question]) -> list[Transcript]:
        return await self._runner.answers(team, rows, may_fail=True)
