"""The answers that a person gave in a review, which a `label` folder keeps."""

from collections.abc import Iterable

from msgspec import Struct

from moot.common.hashing import digest
from moot.questions import Question
from moot.run_folder.folder import RunFolder


class Correction(Struct, frozen=True):
    answer: str
    fingerprint: str
    """Of the question that was corrected, so that an edited row loses its correction."""


class Corrections(Struct, frozen=True):
    version: int = 1
    by_id: dict[str, Correction] = {}
    audited: tuple[str, ...] = ()
    """The rows that were drawn at random. Only their corrections can test or certify a team."""

    def answers(self, questions: Iterable[Question]) -> dict[str, str]:
        """The corrected answers of those of these questions that have one, by id."""
        found = ((question, self.by_id.get(question.id)) for question in questions)
        return {q.id: its.answer for q, its in found if its and its.fingerprint == wording(q)}


def wording(question: Question) -> str:
    """A fingerprint that also changes with the order of the options, as the right letter does."""
    return digest(question.fingerprint, question.choices).hex()[:12]


def corrections_of(folder: RunFolder) -> Corrections:
    return folder.document("corrections", Corrections) or Corrections()
