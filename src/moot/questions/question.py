"""Questions, and a set of them with the way they are to be answered."""

from typing import Any

from msgspec import Struct

from moot.answers import Kind, kind_named
from moot.common.hashing import digest


class Question(Struct, frozen=True, omit_defaults=True):
    id: str
    """The given id, or else a hash of the content; never a row number."""
    text: str
    choices: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    """The accepted answers in canonical form; empty where none is known."""
    field: str = ""
    """What the agents are told they are experts in."""
    row: dict[str, Any] = {}
    """The user's own row, carried through to exports."""
    system: str = ""
    """With `earlier`, the chat that a served question ends: the caller's own instructions."""
    earlier: tuple[tuple[str, str], ...] = ()
    """Pairs of a message and its reply, oldest first."""


class Form(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How rows become questions and what sort of answer they want. Empty means "work it out"."""

    kind: str = ""
    labels: tuple[str, ...] = ()
    instruction: str = ""
    template: str = ""

    def kind_for(self, question: Question) -> Kind:
        return kind_named(self.kind, question.choices or self.labels)


class Dataset(Struct, frozen=True):
    source: str
    form: Form
    columns: tuple[str, ...]
    questions: tuple[Question, ...]
    """One per row, in the file's order. A row with no question has the text ""."""

    def sample(self, limit: int | None, seed: int) -> list[Question]:
        """The first of one seeded order, which depends on neither the limit nor the rows' order."""
        asked = (question for question in self.questions if question.text)
        return sorted(asked, key=lambda question: digest(seed, question.id))[:limit]


def content_id(text: str, choices: tuple[str, ...] = ()) -> str:
    return digest(text, choices).hex()[:10]
