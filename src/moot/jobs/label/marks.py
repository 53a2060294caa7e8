"""Decides which new rows a person must check, and certifies the others."""

from collections.abc import Iterable, Sequence
from functools import partial
from math import ceil

from msgspec.structs import replace

from moot.analysis.accuracy import score_value
from moot.analysis.classes import given_up
from moot.analysis.guarantees import (
    OWN_ROWS_RISK,
    RISK,
    TOPICS_RISK,
    PrecisionTest,
    rows_for_a_perfect_record,
)
from moot.analysis.labelling import DEFAULT_THRESHOLD, Labelling, Reason, Shortfall
from moot.jobs.label.evidence import Evidence
from moot.jobs.label.plan import MAX_ROWS_TO_CHECK, LabelPlan
from moot.run_folder.copies import by_wording
from moot.teams import Transcript
from moot.teams.confidence import MIN_ROWS_TO_CALIBRATE

COPIES_EXPECTED = 3
"""A fair sample lacks a text that it should hold this often in only one sheet of twenty."""
MIN_AUDIT = 100


def with_marks(
    record: Labelling,
    plan: LabelPlan,
    evidence: Evidence,
    held_out: Sequence[Transcript],
    checked: Sequence[Transcript],
    new: Sequence[Transcript],
    *,
    has_predictor: bool,
) -> Labelling:
    """The record with its threshold, and with the rows that are marked whatever their confidence.

    `held_out` answers the rows that chose the team, and `checked` the fair rows that did not.
    """
    marked = dict[str, Reason].fromkeys(_unvouched_copies(plan, len(evidence.fair)), "copies")
    marked |= {answer.id: "failed" for answer in new if answer.lacks_a_member}
    rows, neighbours = [*evidence.fair, *plan.rows.new], evidence.neighbours
    unsupported, risk = set[str](), OWN_ROWS_RISK
    if neighbours:
        has_labels = plan.dataset.form.kind == "label"
        given = {answer.id: answer.answer for answer in (*held_out, *checked, *new) if has_labels}
        unlike, unsupported = neighbours.strangers(rows, evidence.fair, given)
        marked = dict[str, Reason].fromkeys(unlike, "unlike") | marked
        # Where meaning says little of the label, as with sentiment, such rows are no worse.
        goes_by_topic = bool(unsupported) and _errs_more_on(unsupported, held_out)
        risk = TOPICS_RISK if goes_by_topic else risk
        # A classifier's own confidence already falls on them.
        unsupported = unsupported if goes_by_topic and not has_predictor else set()
    risk = RISK if evidence.is_audit else risk
    certify = partial(_with_threshold, plan, evidence, checked, new, unsupported, risk)
    record = certify(replace(record, marked=marked))
    if neighbours and (lost := _lost_labels(record, plan, [*held_out, *checked])):
        marked = dict(record.marked)
        for label in lost:
            examples = plan.labelled.having(label, plan.rows.known)
            marked |= dict.fromkeys(neighbours.resembling(rows, examples), "label")
        # The mistakes that led to these marks are now under them, so the first test must hold too.
        again = certify(replace(record, marked=marked, lost_labels=tuple(lost)))
        passed = [test.threshold for test in (record, again) if test.threshold is not None]
        record = replace(again, threshold=max(passed) if len(passed) == 2 else None)
    in_order = {row.id: record.marked[row.id] for row in plan.rows.new if row.id in record.marked}
    return replace(record, marked=in_order)


def _errs_more_on(ids: set[str], answers: Sequence[Transcript]) -> bool:
    """Whether the team is wrong at least twice as often on these rows as on the others."""
    inside = [score_value(answer) < 1 for answer in answers if answer.id in ids]
    outside = [score_value(answer) < 1 for answer in answers if answer.id not in ids]
    return sum(inside) * len(outside) >= 2 * sum(outside) * len(inside)


def _unvouched_copies(plan: LabelPlan, fair: int) -> Iterable[str]:
    """The new rows whose known copies disagree, and those of a common text that has none.

    One mistake on a common text is many, and the known rows say nothing of that text.
    """
    taught = by_wording(plan.rows.teaching)
    for wording, copies in by_wording(plan.rows.new).items():
        expected = (len(copies) - 1) / len(plan.rows.new) * fair
        if wording in taught or (len(copies) > 2 and expected >= COPIES_EXPECTED):
            yield from (row.id for row in copies)


def _lost_labels(record: Labelling, plan: LabelPlan, answers: Sequence[Transcript]) -> list[str]:
    """The labels whose known rows would mostly be given another, and go unmarked."""
    as_reviewed = [
        replace(answer, answer=plan.known_answers[answer.id])
        if record.needs_review(answer)
        else answer
        for answer in answers
    ]
    return given_up(plan.labelled.classes_of(as_reviewed))


def _with_threshold(
    plan: LabelPlan,
    evidence: Evidence,
    checked: Sequence[Transcript],
    new: Sequence[Transcript],
    unsupported: set[str],
    risk: float,
    record: Labelling,
) -> Labelling:
    """The record with the confidence that is certified. `unsupported` rows are the last to be."""
    precision = record.precision
    if record.unlike and len(evidence.fair) < (MIN_ROWS_TO_CALIBRATE if precision is None else 1):
        perfect = rows_for_a_perfect_record(precision or DEFAULT_THRESHOLD, len(plan.rows.new))
        audit = min(len(plan.rows.new), max(MIN_AUDIT, 50 * ceil(3 * perfect / 50)))
        needed = Shortfall(precision=None, rows=0, more_known_rows=audit)
        return replace(record, threshold=None, shortfall=needed)
    if precision is None:
        return record
    known, others = (
        [t for t in answers if t.confidence is not None and t.id not in record.marked]
        for answers in (checked, new)
    )
    rank = {t.id: (t.confidence or 0) - (t.id in unsupported) for t in (*known, *others)}
    test = PrecisionTest.of(
        ((rank[answer.id], score_value(answer) == 1) for answer in known),
        (rank[answer.id] for answer in others),
        calibrated=all(answer.calibrated for answer in known),
        risk=risk,
    )
    if (least := test.threshold(precision)) is None:
        shortfall = (
            _shortfall(test, precision, plan, evidence, len(known)) if plan.rows.new else None
        )
        return replace(record, threshold=None, shortfall=shortfall)
    # Only a row that would pass on its confidence alone needs a mark of its own.
    held_back = (name for name in unsupported & rank.keys() if rank[name] < least <= rank[name] + 1)
    marked = record.marked | dict[str, Reason].fromkeys(held_back, "unlike")
    return replace(record, threshold=max(least, 0.0), marked=marked, shortfall=None)


def _shortfall(
    test: PrecisionTest, precision: float, plan: LabelPlan, evidence: Evidence, tested: int
) -> Shortfall:
    have = len(evidence.fair)
    # A third of any more rows would go to choosing and calibrating the team.
    perfect = rows_for_a_perfect_record(precision, len(plan.rows.new), test.risk) * 1.5
    more = ceil(perfect) - have if have < perfect else None
    if (growth := test.growth_needed(precision)) and tested * growth <= MAX_ROWS_TO_CHECK:
        more = max(more or 0, ceil(have * (growth - 1)))
    lower, rows = test.best_below(precision) or (None, 0)
    return Shortfall(precision=lower, rows=rows, more_known_rows=more)
