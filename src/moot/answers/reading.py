"""The order in which a reply is read, shared by the kinds."""

from abc import abstractmethod
from functools import lru_cache

from moot.answers.kind import Kind
from moot.answers.reasoning import split_reasoning
from moot.answers.sentences import first_sentence
from moot.answers.stance import refuses
from moot.answers.statements import Force, Statement, statements

_LONGEST_SEARCHED = 60_000
_LONGEST_CONCLUDED = 6000
_READINGS_KEPT = 1024


class StatedKind(Kind):
    """A kind read from the reply's last statement of an answer, or else from its conclusion."""

    @abstractmethod
    def bare(self, text: str) -> str | None:
        """The answer, if the plain text is an answer and next to nothing else."""

    @abstractmethod
    def offered(self, statement: Statement) -> list[str | None]:
        """The answers that a statement offers, with None for one that is not valid.

        More than one is a hedge. With none, the statement was about something else.
        """

    @abstractmethod
    def concluded(self, reply: str) -> str | None:
        """The answer that a complete reply arrives at without stating it outright."""

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        return _read(self, reply, cut_off)


# Every team that shares a call reads its reply.
@lru_cache(_READINGS_KEPT)
def _read(kind: StatedKind, reply: str, cut_off: bool) -> str | None:
    visible, _ = split_reasoning(reply)
    for statement in statements(_ends_of(visible, _LONGEST_SEARCHED)):
        # A lone X is most likely the prompt's "Final answer: X" said back.
        if statement.force is Force.FAINT or statement.text.rstrip(".\"'") == "X":
            if answer := kind.bare(first_sentence(statement.text)):
                return answer
        elif answers := kind.offered(statement):
            return answers[0] if len(set(answers)) == 1 else None
        elif statement.force is Force.FINAL or refuses(first_sentence(statement.text)):
            return None
    return None if cut_off else kind.concluded(_ends_of(visible, _LONGEST_CONCLUDED))


def _ends_of(reply: str, length: int) -> str:
    """The start and end of a long reply, where any answer is, without split words."""
    if len(reply) <= length:
        return reply
    half = length // 2
    return reply[:half].rpartition(" ")[0] + " …\n… " + reply[-half:].partition(" ")[2]
