"""Sorts a sheet's rows by where their answers come from, which decides what each can show."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from msgspec.structs import replace

from moot.common.text import counted
from moot.questions import Dataset, Question
from moot.run_folder.copies import by_wording, repeated_answers
from moot.run_folder.corrections import Corrections, in_audit_order

log = logging.getLogger("moot")


@dataclass(frozen=True)
class SheetRows:
    teaching: list[Question]
    """Every row with a known or a corrected answer."""
    corrected: set[str]
    """The ids of those that a person has reviewed."""
    known: list[Question]
    """One row of each text that may be a fair sample: the user's own, and then the audited."""
    audited: set[str]
    """The ids of those that moot drew at random from the sheet as it is now."""
    lone: set[str]
    """The ids of the teaching rows whose text no other has. Only they stand for the new rows."""
    new: list[Question]
    """The rows that the team must answer."""
    repeats: int
    """How many blank rows take the answer of a known copy."""
    rest: list[Question]
    """One row of each text that the user left blank, whether or not a review has answered it."""

    @classmethod
    def of(
        cls, dataset: Dataset, rows: Sequence[Question], corrections: Corrections
    ) -> "SheetRows":
        """Sort these rows of the dataset, keeping their order."""
        corrected = corrections.answers(dataset.questions)
        repeats = repeated_answers(dataset.questions, corrected)
        latest = {
            row.id: replace(row, answers=(corrected[row.id],)) if row.id in corrected else row
            for row in rows
        }
        teaching = [row for row in latest.values() if row.answers]
        # A known answer is corrected when the team disputes it, so the first one must test.
        given = [row for row in rows if row.answers]
        blank = [latest[row.id] for row in rows if not row.answers]
        drawn = _drawn(blank, corrections)
        audited = _still_random(drawn, blank, corrections.audit_seed)
        # Drawn before other rows were added, these are no fairer than the user's own.
        given += [row for row in blank if row.id in drawn and row.id not in audited]
        texts = distinct([*given, *blank])
        return cls(
            teaching=teaching,
            corrected=corrected.keys() & latest.keys(),
            known=distinct([*given, *(row for row in blank if row.id in audited)]),
            audited=audited,
            lone={first.id for first, *others in by_wording(teaching).values() if not others},
            new=[row for row in blank if not row.answers and row.id not in repeats],
            repeats=sum(row.id in repeats for row in blank),
            rest=texts[len(distinct(given)) :],
        )


def distinct(rows: Sequence[Question]) -> list[Question]:
    """The first row of each text."""
    return [copies[0] for copies in by_wording(rows).values()]


def _still_random(drawn: set[str], blank: Sequence[Question], seed: int) -> set[str]:
    """Those of the `drawn` rows that an audit of today's sheet would begin with."""
    order = (row.id for row in in_audit_order(blank, seed))
    return set(takewhile(drawn.__contains__, order))


def _drawn(blank: Sequence[Question], corrections: Corrections) -> set[str]:
    answered = {row.id: bool(row.answers) for row in blank}
    drawn = [name for name in corrections.audited if name in answered]
    skipped = sum(not answered[name] for name in drawn)
    if 0 < skipped < len(drawn):
        log.warning(
            "The audit lacks a correction for %s, so only the rows before the first of those "
            "count as known. Correct all of it.",
            counted(skipped, "row"),
        )
    # Past a row that was skipped, perhaps for being hard, the sample is no longer random.
    return set(takewhile(answered.__getitem__, drawn))
