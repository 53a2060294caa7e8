"""Marks the answers in a transcript against the known ones."""

import logging

from msgspec.structs import replace

from moot.answers import Kind
from moot.common.tasks import settle
from moot.models import CallFailed
from moot.questions import Question
from moot.study.judging import Judge
from moot.teams import Transcript
from moot.teams.prompts import quotation

log = logging.getLogger("moot")


async def grade(
    transcript: Transcript, question: Question, kind: Kind, judge: Judge | None = None
) -> Transcript:
    """Every agent's answer is graded, not only the team's, for the social measures."""
    if not question.answers or transcript.status == "failed":
        return transcript
    answers = [transcript.answer, *(turn.answer for turn in transcript.turns())]
    given = [answer for answer in dict.fromkeys(answers) if answer is not None]
    try:
        verdicts = await settle(accepted(answer, question, kind, judge) for answer in given)
    except CallFailed as failure:
        return replace(transcript, status="failed", error=f"The judge failed: {failure}")
    return replace(transcript, right=tuple(a for a, ok in zip(given, verdicts, strict=True) if ok))


async def accepted(answer: str, question: Question, kind: Kind, judge: Judge | None) -> bool:
    for known in question.answers:
        if await kind.matches(known, answer):
            return True
    if judge is None:
        return False
    ruling = await judge.rule(
        "grade",
        ("yes", "no"),
        question=question.text,
        known=" or ".join(question.answers),
        reply=quotation(answer),
    )
    if ruling.answer is None:
        log.warning("The judge gave no verdict on %s, so the plain comparison stands.", question.id)
    return ruling.answer == "yes"
