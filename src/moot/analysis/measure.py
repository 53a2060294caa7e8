"""What teams are compared by, and how a figure of it is written."""

from collections.abc import Collection, Iterable
from math import log10

from msgspec import Struct

from moot.teams import Transcript

Interval = tuple[float, float]


def are_shares(values: Collection[float]) -> bool:
    return min(values, default=0) >= 0 and max(values, default=1) <= 1


def span_of(values: Collection[float]) -> float:
    """Return the size of the scores' scale: 1 for shares, and else the range of most of them."""
    if are_shares(values):
        return 1.0
    # A twentieth is left off each end, so that one wild score does not set the scale.
    ordered, cut = sorted(values), len(values) // 20
    return (ordered[-1 - cut] - ordered[cut]) or (ordered[-1] - ordered[0]) or abs(ordered[0])


class Measure(Struct, frozen=True):
    """What a run's teams are compared by."""

    name: str = "accuracy"
    """Or "score", where a rubric or a scorer gives more than right and wrong."""
    is_share: bool = True
    """Whether every score lies from 0 to 1, and so is shown as a percentage."""
    span: float = 1.0
    """The difference in score that 100 points of margin stand for."""

    @classmethod
    def of(cls, transcripts: Iterable[Transcript]) -> "Measure":
        graded = [(t, score.value) for t in transcripts if (score := t.score)]
        if all(is_right_or_wrong(t) for t, _ in graded):
            return cls()
        return cls.of_scores([value for _, value in graded])

    @classmethod
    def of_scores(cls, values: Collection[float]) -> "Measure":
        return cls("score", are_shares(values), span_of(values))

    @property
    def title(self) -> str:
        return self.name.capitalize()

    def level(self, value: float | None) -> str:
        """Write a mean, as 71.5% or as 3.42."""
        if value is None:
            return ""
        return f"{value:.1%}" if self.is_share else self._number(value)

    def between(self, interval: Interval | None) -> str:
        """Write a mean's interval, as 64–77% or as 3.10 to 3.74."""
        if interval is None:
            return ""
        low, high = interval
        if self.is_share:
            return f"{low * 100:.0f}–{high:.0%}"
        return f"{self._number(low)} to {self._number(high)}"

    def gap(self, difference: float) -> str:
        """Write a difference with its sign: in points for shares, and else in the score's unit."""
        if self.is_share:
            return f"{difference * 100:+z.1f}".replace("-", "−")
        return self._number(difference, "+")

    def gap_between(self, interval: Interval) -> str:
        return " to ".join(map(self.gap, interval))

    def _number(self, value: float, sign: str = "") -> str:
        # To about a thousandth of the span, as a percentage is to a tenth of a point.
        places = max(0, 3 - round(log10(self.span)))
        return f"{value:{sign}z,.{places}f}".replace("-", "−")


def is_right_or_wrong(transcript: Transcript) -> bool:
    """Whether a graded transcript's score says only that. A row with no answer is wrong."""
    said = transcript.correct is not None or transcript.answer is None
    return (
        said and (score := transcript.score) is not None and score.value == bool(transcript.correct)
    )
