"""Marks the answers in a transcript against the known ones."""

from msgspec.structs import replace

from moot.answers import Kind
from moot.questions import Question
from moot.teams import Transcript


async def grade(transcript: Transcript, question: Question, kind: Kind) -> Transcript:
    """Every agent's answer is graded, not only the team's, for the social measures."""
    if not question.answers:
        return transcript
    given = dict.fromkeys([transcript.answer, *(turn.answer for turn in transcript.turns())])
    right = [a for a in given if a is not None and await _accepted(a, question, kind)]
    return replace(transcript, right=tuple(right))


async def _accepted(answer: str, question: Question, kind: Kind) -> bool:
    for known in question.answers:
        if await kind.matches(known, answer):
            return True
    return False
