"""The record of what an earlier release did in a folder, which is never paid for again unasked."""

from msgspec import Struct

from moot.common.hashing import digest
from moot.questions import Question, as_text


class Inherited(Struct, frozen=True, kw_only=True):
    version: int = 1
    calls: int
    """How many of the journal's calls it made. They are the first ones."""
    complete: bool
    """Whether its job had nothing left to do."""
    trials: int
    questions: dict[str, str]
    """The id of each question that it was given, under each of that question's `marks`."""
    teams: tuple[str, ...]
    """The names of the teams that it ran or raced. Empty if it had yet to choose one."""
    corrections: dict[str, str] | None
    """By id, the corrected answers. None if some came after its last start."""

    def id_of(self, question: Question) -> str | None:
        """The id that the question had then. None if the user has added or edited it since."""
        return next((self.questions[m] for m in marks(question) if m in self.questions), None)


def marks(question: Question) -> list[str]:
    """Hashes of its content and of its row. Only an edit changes both.

    A new release may read the same row as another text, and a new column changes only the row.
    """
    content = (question.id, question.text, question.choices, question.answers)
    # A number that its cell shows with leading zeros was once read without them.
    row = {column: as_text(cell).lstrip("0") for column, cell in question.row.items()}
    return [digest(part).hex()[:12] for part in (content, row) if part]
