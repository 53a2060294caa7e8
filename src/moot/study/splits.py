"""Questions set apart, so that what chooses a team is never what measures it."""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from moot.common.text import counted
from moot.questions import Dataset, Question

log = logging.getLogger("moot")


def only(dataset: Dataset, questions: Sequence[Question]) -> Dataset:
    chosen = {question.id for question in questions}
    return replace(dataset, questions=tuple(q for q in dataset.questions if q.id in chosen))


def apart_from(questions: Sequence[Question], held_out: Sequence[Question]) -> list[Question]:
    """Without any that is also held out, under whatever id, case or spacing."""
    taken = set(map(_wording, held_out))
    kept = [question for question in questions if _wording(question) not in taken]
    if repeats := len(questions) - len(kept):
        log.warning("Left out: %s with the same words as a held-out one.", counted(repeats, "row"))
    return kept


def _wording(question: Question) -> tuple[str, tuple[str, ...]]:
    return " ".join(question.text.casefold().split()), tuple(sorted(question.choices))
