"""The record of `moot label`, the rule for marking a row for review, and the outcome in words."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from moot.analysis.accuracy import score_value
from moot.analysis.classes import ClassScore
from moot.analysis.spending import Unit
from moot.common.text import counted, dollars
from moot.journal import Spend
from moot.teams import Transcript

DEFAULT_THRESHOLD = 0.9
"""Without a guarantee, rows below this confidence are marked for review."""


Reason = Literal["unlike", "copies", "label"]


class Tried(Struct, frozen=True):
    """A candidate's cross-validated result on the rows that chose the team."""

    team: str
    accuracy: float
    spend: float
    affordable: bool


class Dispute(Struct, frozen=True):
    """A known answer that the team is sure is wrong."""

    id: str
    text: str
    known: str
    answer: str
    confidence: float
    row: int | None = None
    """Its number in the user's file. It is filled in with the summary."""


class Shortfall(Struct, frozen=True, kw_only=True):
    """What can be had when the precision that was asked for cannot be certified."""

    precision: float | None
    rows: int
    more_known_rows: int | None
    """None if no number of rows is likely to be enough."""


class Labelling(Struct, frozen=True, kw_only=True):
    version: int = 2
    team: str
    named: bool = False
    """Whether the user named the team."""
    capped: bool = False
    """Whether a spending cap kept some agents from being tried."""
    unit: Unit = "tokens"
    tried: tuple[Tried, ...] = ()
    chosen_on: int = 0
    checked_on: int = 0
    accuracy: float | None = None
    ci: tuple[float, float] | None = None
    rows: int
    """Those without a known answer or a correction."""
    to_review: int = 0
    threshold: float | None = DEFAULT_THRESHOLD
    """The confidence from which a row needs no review; None if every row does."""
    precision: float | None = None
    shortfall: Shortfall | None = None
    agree: float | None = None
    sent_on: int = 0
    """With `agree`, the rows that the dearest model answered."""
    unlike: tuple[str, ...] = ()
    """How the user's known rows differ from the rest. If they do, only audited rows are checked."""
    disputes: tuple[Dispute, ...] = ()
    dearest: str = ""
    dearest_tokens: int = 0
    dearest_cost: float | None = None
    for_review: bool = False
    """Whether the team was chosen for leaving fewer rows to review."""
    by_score: bool = False
    """Whether every row has a score of its own, which then stands in for its confidence."""
    measure: str = "accuracy"
    marked: dict[str, Reason] = {}
    """By id, the new rows that are marked whatever their confidence."""
    for_labels: tuple[str, ...] = ()
    """The labels that the team was chosen for finding."""
    lost_labels: tuple[str, ...] = ()
    """The labels that the team mostly misses, so that rows which may have them are marked."""
    worst_label: ClassScore | None = None
    repeats: int = 0
    """The blank rows, beyond `rows`, that take the answer of a known copy."""

    def __post_init__(self) -> None:
        if self.version == 1 and self.unlike:
            # That version made its promises even on known rows that were unlike the rest.
            shortfall = Shortfall(precision=None, rows=0, more_known_rows=None)
            withdrawn = {"accuracy": None, "ci": None, "checked_on": 0, "threshold": None}
            for name, value in (
                withdrawn | {"to_review": self.rows, "shortfall": shortfall}
            ).items():
                force_setattr(self, name, value)

    @property
    def chosen_by(self) -> str:
        return "row" if self.by_score else "known row"

    @property
    def rows_to_audit(self) -> int | None:
        """The size of the audit to ask for, where the user's known rows can settle nothing."""
        return self.shortfall.more_known_rows if self.unlike and self.shortfall else None

    def with_rows(self, numbers: Mapping[str, int]) -> "Labelling":
        disputes = tuple(replace(one, row=numbers.get(one.id)) for one in self.disputes)
        return replace(self, disputes=disputes)

    def needs_review(self, transcript: Transcript | None) -> bool:
        if transcript is None or transcript.answer is None or transcript.id in self.marked:
            return True
        if self.agree is not None:
            # Where the dear model gives no answer, the cascade falls back on the cheap one's.
            turns = list(transcript.turns())
            return any(turn.error for turn in turns) or turns[-1].answer is None
        confidence = score_value(transcript) if self.by_score else transcript.confidence
        return self.threshold is None or confidence is None or confidence < self.threshold


def outcome(done: Labelling, spend: Spend, names: Mapping[str, str]) -> Iterator[str]:
    """Yield the lines that end the job."""
    rows, marked = counted(done.rows, "row"), f"{done.to_review:,}"
    if not done.rows:
        yield "No row is left to label."
    if done.agree is not None and done.rows:
        unless = ", or are marked for review" if done.to_review else ""
        yield (
            f"With 90% confidence, at least {_percent(done.agree)} of the {rows} have the answer "
            f"that {done.dearest} would give{unless}. That is agreement, not accuracy: its own "
            "mistakes stay."
        )
        yield f"It was asked {done.sent_on:,} of them. Marked for review: {marked}."
    elif done.agree is None:
        yield f'Team: "{names.get(done.team, done.team)}", {_reason(done)}.'
        yield _expected(done)
        if worst := done.worst_label:
            yield (
                f'The label with the lowest recall is "{worst.label}": the team finds '
                f"{worst.right:,} of its {counted(worst.known, 'known row')} ({worst.recall:.0%})."
            )
        if done.rows:
            yield f"Marked for review: {marked} of {rows}. {_promise(done)}"
        if done.threshold is not None:
            yield from _reasons_for_marks(done)
    if done.repeats:
        yield f"Given the known answer of the same text: {counted(done.repeats, 'more row')}."
    if done.disputes:
        yield f"The team disputes {counted(len(done.disputes), 'known answer')}, marked for review."
    alone = _spent(done.dearest_tokens, done.dearest_cost)
    rival = f"; {done.dearest} alone would have taken about {alone}" if done.dearest else ""
    rival = rival if done.rows else ""
    yield f"All the calls in this folder took {_spent(spend.tokens, spend.cost)}{rival}."


def _reasons_for_marks(done: Labelling) -> Iterator[str]:
    reasons = {
        "unlike": "unlike the known rows",
        "copies": "copies of a text that the known rows do not settle",
        "label": f"may be {_quoted(done.lost_labels)}, which the team mostly misses",
    }
    counts = Counter[str](done.marked.values())
    if parts := [f"{counts[name]:,} {text}" for name, text in reasons.items() if counts[name]]:
        yield f"Marked whatever their confidence: {'; '.join(parts)}."


def _quoted(labels: tuple[str, ...]) -> str:
    return " or ".join(f'"{label}"' for label in labels)


def _reason(done: Labelling) -> str:
    if done.named:
        return "as named"
    if not done.tried and done.capped:
        return "as the cap is too low to try others"
    if not done.tried and done.by_score:
        return "as there were too few rows or agents to choose among"
    if not done.tried:
        return "as too few rows are known to choose among teams"
    own = next(one for one in done.tried if one.team == done.team)
    best = max(done.tried, key=lambda one: one.accuracy)
    among = f"{len(done.tried)} tried on {counted(done.chosen_on, done.chosen_by)}"
    most = "the most accurate" if done.measure == "accuracy" else "the best scoring"
    if done.for_labels:
        return f"as the first choice would mostly miss {_quoted(done.for_labels)}, of {among}"
    if done.for_review:
        return f"as it should leave fewer rows for review, of {among}"
    if own.accuracy == best.accuracy:
        return f"{most} of {among}"
    if not any(one.affordable and one.accuracy > own.accuracy for one in done.tried):
        return f"{most} that the budget allows, of {among}"
    return f"the cheapest that came close to the best, of {among}"


def _expected(done: Labelling) -> str:
    differ = f"known rows differ from the rest in {' and '.join(done.unlike)}"
    if done.unlike and done.accuracy is None:
        return f"Accuracy is unknown, as the {differ}."
    if done.accuracy is None or done.ci is None:
        return "Accuracy is unknown, as no known row checked it; moot review --audit gets you some."
    if done.by_score:
        return f"Its answers score {done.accuracy:.1%} on average."
    low, high = done.ci
    level = "{:.1%} right" if done.measure == "accuracy" else "a score of {:.1%}"
    rows = f"{counted(done.checked_on, 'known row')} that had no part in choosing it"
    if done.unlike:
        rows = f"{counted(done.checked_on, 'audited row')}, as the other {differ}"
    return f"Expect {level.format(done.accuracy)} ({low:.0%} to {high:.0%}), from {rows}."


def _promise(done: Labelling) -> str:
    if done.by_score:
        return f"A row is marked if it scores under {DEFAULT_THRESHOLD:.0%}."
    if done.unlike and done.shortfall and (done.precision is None or not done.checked_on):
        rows = f" --rows {count}" if (count := done.rows_to_audit) else ""
        return f"Nothing is certified. An audit would settle it: moot review --audit{rows}."
    if done.precision is None and done.to_review == done.rows:
        return f"None has a confidence of {DEFAULT_THRESHOLD:.0%} or more."
    if done.precision is None:
        return (
            f"The others have a confidence of {DEFAULT_THRESHOLD:.0%} or more; "
            "--precision makes that a guarantee."
        )
    asked = _percent(done.precision)
    if (short := done.shortfall) is None:
        return f"With 90% confidence, the others are at least {asked} right."
    known = "audited" if done.unlike else "known"
    text = f"Nothing is certified, as the {known} rows cannot support {asked}."
    if short.precision:
        text += f" They can support {_percent(short.precision)}, for {counted(short.rows, 'row')}."
    if short.more_known_rows is None:
        return f"{text} More known rows are unlikely to help; a stronger model might."
    more = counted(short.more_known_rows, f"more {known} row")
    return f"{text} About {more} could certify {asked}."


def _percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def _spent(tokens: int, cost: float | None) -> str:
    return dollars(cost) if cost else counted(tokens, "token")
