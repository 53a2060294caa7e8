"""Teaches a team its examples one by one, with feedback from the known answer or from a judge."""

import logging
from collections.abc import Sequence

from moot.analysis.training_log import FeedbackGiven, feedback_given
from moot.common.errors import MootError
from moot.engine.runner import Runner
from moot.engine.scoring import Grader, Judge, ScorerFailed
from moot.models import CallFailed, Model, Reply, Request, TryAgain
from moot.models.usage import Meter
from moot.questions import Question
from moot.teams import Task, Team, Turn
from moot.teams.learning import Feedback, Teacher, known_text, learn, score_text
from moot.teams.prompts import quotation

log = logging.getLogger("moot")


class Trainer:
    def __init__(self, runner: Runner, team: Team) -> None:
        self.team = runner.folder.manifest.runnable(team.uncalibrated)
        self.meter = Meter(runner.model)
        self._runner = runner
        self._grader = runner.using(self.meter).grader
        self._warned = False

    async def teach(self, examples: Sequence[Question]) -> list[FeedbackGiven]:
        settings = self._runner.plan.settings
        given: list[FeedbackGiven] = []
        for question in examples:
            task = Task(self.team, question, self.meter, settings.seed, 0)
            if settings.goal and self._grader.judge:
                teacher = _judge_teacher(self._grader.judge, settings.goal)
            else:
                teacher = _grading_teacher(question, self._grader)
            try:
                self.team = await learn(task, teacher)
            except (CallFailed, ScorerFailed) as failure:
                log.warning("Example %s is skipped: %s", question.id, failure)
            else:
                said = [turn for turns in task.rounds for turn in turns]
                given += feedback_given(question, said, (t for t in said if t.action == "feedback"))
            if not self._warned and any(turn.dropped for turns in task.rounds for turn in turns):
                self._warned = True
                log.warning(
                    "From example %s on, the history outgrows the model's context, so its oldest "
                    "examples are dropped; memory=notes stays small.",
                    question.id,
                )
        return given


def _grading_teacher(question: Question, grader: Grader) -> Teacher:
    known = known_text(question)

    async def teach(task: Task, own: Turn, leader: Turn) -> Feedback:
        score, outright = await grader.score(own.answer, question, task.team.form)
        if not (outright and known):
            return Feedback(score_text(task, score), task.prompt("improve"))
        if score.value:
            return Feedback(task.prompt("was_right", known=known), task.prompt("keep"))
        return Feedback(task.prompt("was_wrong", known=known), task.prompt("revise"))

    return teach


def _judge_teacher(judge: Judge, goal: str) -> Teacher:
    """A teacher for one example, which gives every agent the judge's critique of the answer."""
    critique: list[str] = []

    async def teach(task: Task, own: Turn, leader: Turn) -> Feedback:
        if not critique:
            critique.append(
                await judge.critique(task.question_text, leader.answer or leader.text, goal)
            )
        outcome = task.prompt("was_judged", reply=quotation(critique[0]))
        return Feedback(outcome, task.prompt("improve"))

    return teach


class StopOnOutage:
    """A model that stops training at an outage, since a skipped example changes its course."""

    def __init__(self, model: Model) -> None:
        self._model = model

    async def complete(self, request: Request) -> Reply:
        try:
            return await self._model.complete(request)
        except TryAgain as failure:
            raise MootError(f"A call failed ({failure}); the same command resumes.") from None
