"""What a team was told in each stage of its training, and what its agents kept of it."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from moot.questions import Question
from moot.teams import Turn, agent_name
from moot.teams.memory import Memory


class FeedbackGiven(Struct, frozen=True):
    """What one agent, or the teacher in its place, was told after an example, and its reply."""

    id: str
    question: str
    agent: str
    answer: str | None
    """The agent's own answer to the example."""
    told: str
    said: str
    model: str
    """The one that replied."""


def feedback_given(
    question: Question, answers: Iterable[Turn], replies: Iterable[Turn]
) -> list[FeedbackGiven]:
    """Pair the replies to feedback with the last answers from the same seats."""
    given = {turn.seat: turn.answer for turn in answers if not turn.remark}
    return [
        FeedbackGiven(
            *(question.id, question.text, agent_name(turn.seat), given.get(turn.seat)),
            *(turn.prompt, turn.text, turn.model),
        )
        for turn in replies
        if turn.prompt  # A classifier is told nothing.
    ]


class StageLog(Struct, frozen=True):
    feedback: tuple[FeedbackGiven, ...]
    memory: dict[str, Memory]
    """Each agent's lessons and notes at the end of the stage."""

    @classmethod
    def of(cls, feedback: Iterable[FeedbackGiven], memory: Mapping[str, Memory]) -> "StageLog":
        # A history would repeat the feedback of every stage so far.
        return cls(tuple(feedback), {a: replace(its, history=()) for a, its in memory.items()})


class TrainingLog(Struct, frozen=True):
    """Stored apart from `Training`, which is part of every summary and so stays small."""

    stages: tuple[StageLog, ...] = ()
    """From stage 0, which has what the team knew at the start."""
