"""The verdict in words: one or two sentences of advice, and one about the votes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from moot.analysis.accuracy import interval
from moot.analysis.paired import Difference
from moot.analysis.spending import LARGEST_VOTE
from moot.analysis.standings import Entry, Standings
from moot.common.text import counted

Unit = Literal["tokens", "dollars"]


def nothing_graded(failed: int) -> str:
    if failed:
        return (
            f"No question was graded, and {counted(failed, 'row')} failed. "
            "Run the same command again to retry."
        )
    return "No question was graded, so no team can be recommended. Add known answers to some rows."


@dataclass(frozen=True)
class Wording:
    entries: Mapping[str, Entry]
    standings: Standings
    margin: float
    unit: Unit
    failed: int

    def advice(self) -> str:
        leader, choice = self.standings.leader, self.standings.choice
        gaps = self.standings.against_leader
        if not gaps:
            low, high = interval(list(leader.scores.values()))
            return (
                f"{leader.name} scored {self._score(leader)}, with a 95% interval of "
                f"{_percent(low)} to {_percent(high)}. "
                "No other team has a result on these questions to compare it with."
            )
        if self.standings.undecided:
            return f"{self._close_call()} {self._to_settle()}"
        use, margin = f"Use {choice.name}, which scored {self._score(choice)}.", _gap(self.margin)
        if choice is not leader:
            gap = next(gap for gap in gaps if gap.team == choice.name)
            return (
                f"{use} It {self._spends(choice, leader)} the leader, {leader.name}, and is "
                f"{self._placed(gap)}, which rules out a loss of more than {margin}."
            )
        level = next((gap for gap in gaps if not gap.significant), None)
        rival = self.entries[(level or gaps[0]).team]
        if level:
            return (
                f"{use} No other team is likely to be more than {margin} better: the nearest, "
                f"{rival.name}, is {self._placed(level)} and {self._spends(rival, leader)} it."
            )
        return (
            f"{use} Its lead is more than chance explains: the next best, {rival.name}, is "
            f"{self._placed(gaps[0])} and {self._spends(rival, leader)} it."
        )

    def votes(self, gaps: Sequence[Difference], beats: Sequence[str], loses: Sequence[str]) -> str:
        tested = list(dict.fromkeys(gap.team for gap in gaps))
        if not tested:
            needless = all(entry.plain or entry.baseline for entry in self.entries.values())
            return "" if needless else "No plain vote of equal spend was measured for comparison."
        if len(tested) == 1:
            said = _against_its_vote(gaps, bool(beats), bool(loses))
        else:
            said = f"{_listed(beats) if beats else 'No team'} clearly beat {_EQUAL_VOTE}"
            said += f", and {_listed(loses)} clearly lost to one" if loses else ""
        # The cap flatters a team, so it matters most where the team won.
        capped = [name for name in tested if self.entries[name].capped]
        if not capped:
            return f"{said}."
        capped.sort(key=lambda name: name not in beats)
        whom = "the team" if len(tested) == 1 else _listed(capped)
        return f"{said}; votes stop at {LARGEST_VOTE} samples, so {whom} outspent the vote."

    def _close_call(self) -> str:
        leader, (gap, *rest) = self.standings.leader, self.standings.undecided
        rival = self.entries[gap.team]
        others = f", and against {counted(len(rest), 'other team')}" if rest else ""
        return (
            f"{leader.name} {'leads with' if gap.difference < 0 else 'scored'} "
            f"{self._score(leader)}, but it is too close to call against {rival.name}, which is "
            f"{self._placed(gap)} and {self._spends(rival, leader)} it{others}."
        )

    def _to_settle(self) -> str:
        likely, most = self.standings.more_questions, self.standings.more_questions_at_most
        if likely is None:
            return "With a margin of zero, no number of questions can settle a tie."
        if likely == most:
            return f"About {likely:,} more questions should settle it."
        otherwise = f"; if not, it could take {most:,}" if most else ""
        return (
            f"About {likely:,} more questions would probably settle it if these scores hold"
            f"{otherwise}."
        )

    def _score(self, entry: Entry) -> str:
        left_out = f" (leaving out the run's {counted(self.failed, 'failed row')})"
        score = f"{_percent(entry.accuracy)} on {counted(len(entry.scores), 'question')}"
        return score + left_out * bool(self.failed)

    def _placed(self, gap: Difference) -> str:
        side = "ahead" if gap.difference > 0 else "behind"
        placed = f"{_gap(gap.difference)} {side}" if gap.difference else "level"
        if all(gap.n == len(self.entries[name].scores) for name in (gap.team, gap.other)):
            return placed
        return f"{placed} on the {counted(gap.n, 'question')} that both finished"

    def _spends(self, entry: Entry, other: Entry) -> str:
        """To be followed by the other's name."""
        ratio = entry.spend / other.spend if other.spend else 2.0 if entry.spend else 1.0
        if abs(ratio - 1) < 0.01:
            same = "uses about as many tokens" if self.unit == "tokens" else "costs about as much"
            return f"{same} as"
        more, less = ("more tokens", "fewer tokens") if self.unit == "tokens" else ("more", "less")
        verb = "uses" if self.unit == "tokens" else "costs"
        if not other.spend:
            return f"{verb} {more} than"
        if ratio >= 2:
            return f"{verb} {_figure(ratio)} times {more} than"
        if ratio > 1:
            return f"{verb} {ratio - 1:.0%} {more} than"
        return f"{verb} {min(1 - ratio, 0.99):.0%} {less} than"


_EQUAL_VOTE = "a plain vote of equal spend"


def _against_its_vote(gaps: Sequence[Difference], beats: bool, loses: bool) -> str:
    """Of a team's several votes, the one that decided the outcome is named."""
    deciding = [gap for gap in gaps if (gap.difference < 0 and gap.significant) == loses]
    gap = min(deciding, key=lambda gap: (gap.significant and gap.difference > 0, gap.difference))
    outcome = "beat" if beats else "lost to" if loses else "was not shown to beat"
    low, high = (_figure(100 * end, "+") for end in gap.ci)
    return (
        f"{gap.team} {outcome} {_EQUAL_VOTE}, {gap.other} "
        f"({_figure(100 * gap.difference, '+')} points, 95% interval {low} to {high})"
    )


def _listed(names: Sequence[str]) -> str:
    if len(names) > 2:
        return f"{names[0]} and {len(names) - 1:,} other teams"
    return " and ".join(names)


def _figure(number: float, sign: str = "") -> str:
    return f"{number:{sign}.1f}".removesuffix(".0") if round(number, 1) else "0"


def _percent(share: float) -> str:
    return f"{_figure(100 * share)}%"


def _gap(share: float) -> str:
    points = _figure(100 * abs(share))
    if share and points == "0":
        return "under 0.1 points"
    return f"{points} point{'s' * (points != '1')}"
