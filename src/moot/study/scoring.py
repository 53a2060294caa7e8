"""Scores a transcript against the known answers, with a judge model where one is given."""

import logging
from dataclasses import dataclass

from msgspec.structs import replace

from moot.answers import Kind
from moot.common.tasks import settle
from moot.models import CallFailed, Model
from moot.questions import Form, Question, content_id
from moot.teams import Score, Task, Team, Transcript, Turn
from moot.teams.prompts import quotation

log = logging.getLogger("moot")


@dataclass(frozen=True)
class Judge:
    """A judge model. Its calls go through the journal, and count toward no team's cost."""

    agent: Team
    model: Model

    async def choose(self, prompt: str, labels: tuple[str, ...], **values: str) -> Turn:
        """Ask with a named prompt. The turn's answer is one of the labels, or None."""
        task = self._task(prompt, labels)
        turn, _ = await task.agent(0, "judge").ask(task.prompt(prompt, **values), "judge")
        return turn

    async def critique(self, question: str, answer: str, goal: str) -> str:
        task = self._task("critique", ())
        prompt = task.prompt("critique", question=question, reply=quotation(answer), goal=goal)
        turn, _ = await task.agent(0, "judge").remark(prompt, "critique")
        return turn.text

    async def compare(self, question: str, own: str | None, other: str | None, goal: str) -> int:
        """1 if `own` is preferred in both orders, -1 if `other` is, and else 0."""
        if own is None or other is None or own == other:
            return (own is not None) - (other is not None)
        turns = await settle(
            self.choose("compare", ("A", "B"), question=question, goal=goal, first=a, second=b)
            for a, b in ((quotation(own), quotation(other)), (quotation(other), quotation(own)))
        )
        picks = [turn.answer for turn in turns]
        return (picks == ["A", "B"]) - (picks == ["B", "A"])

    def _task(self, prompt: str, labels: tuple[str, ...]) -> Task:
        team = replace(self.agent, form=Form("label", labels), follow_up=True)
        # One draw for every team and trial, so that the same case gets the same verdict.
        return Task(team, Question(content_id(prompt), ""), self.model, seed=0, trial=0)


async def grade(
    transcript: Transcript, question: Question, kind: Kind, judge: Judge | None = None
) -> Transcript:
    """Score the team's answer, and for the social measures every agent's too."""
    if not question.answers or transcript.status == "failed":
        return transcript
    answers = dict.fromkeys([transcript.answer, *(turn.answer for turn in transcript.turns())])
    given = [answer for answer in answers if answer is not None]
    scoring = (score(answer, question, kind, judge) for answer in given)
    try:
        scores = await settle(scoring) if judge or kind.slow else [await one for one in scoring]
    except CallFailed as failure:
        return replace(transcript, status="failed", error=f"The judge failed: {failure}")
    right = tuple(answer for answer, its in zip(given, scores, strict=True) if its.value == 1)
    explained = transcript.answer is not None and scores[0].explanation
    return replace(transcript, right=right, grade=scores[0] if explained else None)


async def score(answer: str, question: Question, kind: Kind, judge: Judge | None) -> Score:
    """1 if the answer matches a known one or the judge accepts it, and else 0."""
    for known in question.answers:
        if await kind.matches(known, answer):
            return Score(1.0)
    if judge is None:
        return Score(0.0)
    known = " or ".join(question.answers)
    verdict = await judge.choose(
        "grade", ("yes", "no"), question=question.text, known=known, reply=quotation(answer)
    )
    if verdict.answer is None:
        log.warning("The judge gave no verdict on %s, so the plain comparison stands.", question.id)
    return Score(float(verdict.answer == "yes"), verdict.said)
