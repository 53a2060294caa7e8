"""The answers that a person typed into a sheet or a review, which a `label` folder keeps."""

from collections.abc import Iterable, Mapping
from math import inf
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from moot.common.hashing import digest
from moot.questions import Dataset, Question
from moot.run_folder.folder import RunFolder


class Correction(Struct, frozen=True):
    answer: str
    fingerprint: str
    """Of the question that was corrected, so that an edited row loses its correction."""
    known: tuple[str, ...] | None = None
    """The row's known answers when it was corrected."""
    typed_at: float = 0
    """When the file that held it was saved, in seconds since 1970."""


class Corrections(Struct, frozen=True):
    version: int = 1
    by_id: dict[str, Correction] = {}
    audited: tuple[str, ...] = ()
    """The rows that were drawn at random. Only their corrections can test or certify a team."""
    audit_seed: int = 0
    """The seed of the order in which they were drawn."""

    def answers(self, questions: Iterable[Question]) -> dict[str, str]:
        """The corrected answers of those of these questions that have one, by id."""
        found = ((question, self.by_id.get(question.id)) for question in questions)
        return {q.id: its.answer for q, its in found if its and its.fingerprint == wording(q)}

    def lacking(self, typed: Mapping[str, Correction]) -> set[str]:
        """The ids of those that would change what is kept."""
        after = self.updated(typed).by_id
        said = {name: (kept.answer, kept.fingerprint) for name, kept in self.by_id.items()}
        return {n for n in typed if said.get(n) != (after[n].answer, after[n].fingerprint)}

    def updated(self, typed: Mapping[str, Correction]) -> "Corrections":
        """These with more corrections. Of two for one row, the later is kept."""
        later = {
            name: new
            for name, new in typed.items()
            if name not in self.by_id or new.typed_at >= self.by_id[name].typed_at
        }
        return replace(self, by_id=self.by_id | later)

    def as_of(self, dataset: Dataset) -> "Corrections":
        """These without any whose row has since been given another answer in the data itself."""
        by_id, saved_at = dict(self.by_id), time_saved(dataset.source)
        for question in dataset.questions:
            if (old := by_id.get(question.id)) is None or old.fingerprint != wording(question):
                continue
            retyped = old.known is not None and folded(old.known) != folded(question.answers)
            if question.answers and retyped and saved_at >= old.typed_at:
                del by_id[question.id]
            else:
                by_id[question.id] = replace(old, known=question.answers)
        return replace(self, by_id=by_id)


def in_audit_order(rows: Iterable[Question], seed: int) -> list[Question]:
    """The rows in a random order, in which each keeps its rank as others come and go."""
    return sorted(rows, key=lambda row: digest("audit", seed, row.id))


def folded(answers: Iterable[str]) -> list[str]:
    """Labels take the commonest spelling in a file, which other rows can change."""
    return [answer.casefold() for answer in answers]


def time_saved(path: str | Path) -> float:
    """When a file was last saved. Data that is not a file counts as new."""
    file = Path(path).expanduser()
    return file.stat().st_mtime if file.is_file() else inf


def wording(question: Question) -> str:
    """A fingerprint that also changes with the order of the options, as the right letter does."""
    return digest(question.fingerprint, question.choices).hex()[:12]


def corrections_of(folder: RunFolder) -> Corrections:
    return folder.document("corrections", Corrections) or Corrections()
