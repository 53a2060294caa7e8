"""What a search is after, and how promising each team looks for it."""

from collections.abc import Sequence
from math import erfc, inf, sqrt

from msgspec import Struct

from moot.analysis.standings import Entry
from moot.analysis.verdict import Unit, Verdict
from moot.common.text import dollars


class Aim(Struct, frozen=True, kw_only=True):
    """The best accuracy within a spend per question, or the cheapest team to reach a target."""

    unit: Unit = "tokens"
    most_spend: float | None = None
    target: float | None = None

    def __str__(self) -> str:
        goal = "the best accuracy"
        if self.target is not None:
            goal = f"the cheapest team that reaches {self.target:.0%}"
        if self.most_spend is None:
            return goal
        most = (
            f"{self.most_spend:,.0f} tokens" if self.unit == "tokens" else dollars(self.most_spend)
        )
        return f"{goal} within {most} a question"

    def affords(self, spend: float) -> bool:
        return spend <= (inf if self.most_spend is None else self.most_spend)

    def is_met(self, entry: Entry) -> bool:
        return self.affords(entry.spend) and entry.accuracy >= (self.target or 0)

    def by_promise(self, entries: Sequence[Entry]) -> list[Entry]:
        """The likeliest to win in the end comes first."""
        if self.target is None:
            return sorted(entries, key=lambda e: (not self.affords(e.spend), -e.accuracy, e.spend))
        chances, none_cheaper = {}, 1.0
        for entry in sorted(entries, key=lambda entry: entry.spend):
            reaches = _chance_above(entry, self.target) * self.affords(entry.spend)
            chances[entry.name] = none_cheaper * reaches
            none_cheaper *= 1 - reaches
        return sorted(entries, key=lambda entry: (-chances[entry.name], -entry.accuracy))

    def pick(self, entries: Sequence[Entry], margin: float) -> Entry:
        """Where no team meets the aim, the one that comes nearest."""
        cheapest = min(entries, key=lambda entry: entry.spend)
        affordable = [entry for entry in entries if self.affords(entry.spend)] or [cheapest]
        if self.target is not None and (enough := list(filter(self.is_met, entries))):
            return min(enough, key=lambda entry: entry.spend)
        # A leader's score is the luckiest of many, so a small lead is not worth paying for.
        top = max(entry.accuracy for entry in affordable)
        close = [entry for entry in affordable if entry.accuracy >= top - margin]
        return min(close, key=lambda entry: (entry.spend, -entry.accuracy))

    def overrule(self, winner: Entry, confirmed: Sequence[Entry], verdict: Verdict) -> Entry:
        """A baseline takes the winner's place only on clear evidence.

        Taking whichever scored highest would make the reported accuracy too high.
        """
        choice = next(entry for entry in confirmed if entry.name == verdict.recommend)
        if self.target is not None and choice.spend > winner.spend and self.is_met(winner):
            return winner
        lost = any(gap.team == winner.name and gap.clear_loss for gap in verdict.against_leader)
        clear = lost or not verdict.too_close
        return choice if clear and self.is_met(choice) else winner


def _chance_above(entry: Entry, target: float) -> float:
    # Two more questions, one right and one wrong, keep a perfect record from looking certain.
    n = len(entry.scores) + 2
    share = (sum(entry.scores.values()) + 1) / n
    return erfc((target - share) / sqrt(2 * share * (1 - share) / n)) / 2
