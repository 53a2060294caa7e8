"""The record of `moot label`, the rule for marking a row for review, and the outcome in words."""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from moot.analysis.accuracy import score_value
from moot.analysis.spending import Unit
from moot.common.text import counted, dollars
from moot.journal import Spend
from moot.teams import Transcript

DEFAULT_THRESHOLD = 0.9
"""Without a guarantee, rows below this confidence are marked for review."""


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
    version: int = 1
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
    """What differs between the known rows and the rest."""
    disputes: tuple[Dispute, ...] = ()
    dearest: str = ""
    dearest_tokens: int = 0
    dearest_cost: float | None = None
    for_review: bool = False
    """Whether the team was chosen for leaving fewer rows to review."""
    by_score: bool = False
    """Whether every row has a score of its own, which then stands in for its confidence."""
    measure: str = "accuracy"

    @property
    def chosen_by(self) -> str:
        return "row" if self.by_score else "known row"

    def with_rows(self, numbers: Mapping[str, int]) -> "Labelling":
        disputes = tuple(replace(one, row=numbers.get(one.id)) for one in self.disputes)
        return replace(self, disputes=disputes)

    def needs_review(self, transcript: Transcript | None) -> bool:
        if transcript is None or transcript.answer is None:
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
        if done.rows:
            yield f"Marked for review: {marked} of {rows}. {_promise(done)}"
    if done.unlike:
        yield (
            f"Warning: the known rows differ from the rest in {' and '.join(done.unlike)}, so "
            "these figures may not hold. Label a random sample with moot review --audit."
        )
    if done.disputes:
        yield f"The team disputes {counted(len(done.disputes), 'known answer')}, marked for review."
    alone = _spent(done.dearest_tokens, done.dearest_cost)
    rival = f"; {done.dearest} alone would have taken about {alone}" if done.dearest else ""
    rival = rival if done.rows else ""
    yield f"All the calls in this folder took {_spent(spend.tokens, spend.cost)}{rival}."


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
    if done.for_review:
        return f"as it should leave fewer rows for review, of {among}"
    if own.accuracy == best.accuracy:
        return f"{most} of {among}"
    if not any(one.affordable and one.accuracy > own.accuracy for one in done.tried):
        return f"{most} that the budget allows, of {among}"
    return f"the cheapest that came close to the best, of {among}"


def _expected(done: Labelling) -> str:
    if done.accuracy is None or done.ci is None:
        return "Accuracy is unknown, as no known row checked it; moot review --audit gets you some."
    if done.by_score:
        return f"Its answers score {done.accuracy:.1%} on average."
    low, high = done.ci
    level = "{:.1%} right" if done.measure == "accuracy" else "a score of {:.1%}"
    return (
        f"Expect {level.format(done.accuracy)} ({low:.0%} to {high:.0%}), from "
        f"{counted(done.checked_on, 'known row')} that had no part in choosing it."
    )


def _promise(done: Labelling) -> str:
    if done.by_score:
        return f"A row is marked if it scores under {DEFAULT_THRESHOLD:.0%}."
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
    text = f"Nothing is certified, as the known rows cannot support {asked}."
    if short.precision:
        text += f" They can support {_percent(short.precision)}, for {counted(short.rows, 'row')}."
    if short.more_known_rows is None:
        return f"{text} More known rows are unlikely to help; a stronger model might."
    return f"{text} About {counted(short.more_known_rows, 'more known row')} could certify {asked}."


def _percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def _spent(tokens: int, cost: float | None) -> str:
    return dollars(cost) if cost else counted(tokens, "token")
