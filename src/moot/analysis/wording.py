"""The verdict in words: what to use and why, and how the teams did against their baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from moot.analysis.accuracy import ALPHA, interval
from moot.analysis.measure import Measure
from moot.analysis.ranking import Entry, Ranking
from moot.analysis.significance import Difference
from moot.analysis.spending import MAX_VOTE_SIZE, Unit
from moot.common.text import counted


@dataclass(frozen=True)
class _SpendWords:
    verb: str
    same: str
    more: str
    less: str

    def compare(self, spend: float, other: float) -> str:
        if abs(spend - other) <= other / 100:
            return f"{self.verb} about {self.same}"
        if not other:
            return f"{self.verb} {self.more}"
        ratio = spend / other
        if ratio >= 2:
            return self.times(ratio)
        if ratio > 1:
            return f"{self.verb} {ratio - 1:.0%} {self.more}"
        return f"{self.verb} {min(1 - ratio, 0.99 if spend else 1):.0%} {self.less}"

    def times(self, ratio: float | None) -> str:
        if ratio is None:
            return f"{self.verb} {self.more}"
        return f"{self.verb} {multiple(ratio)} times {self.same}"


SPEND_WORDS = {
    "tokens": _SpendWords("uses", "as many tokens", "more tokens", "fewer tokens"),
    "dollars": _SpendWords("costs", "as much", "more", "less"),
}


def nothing_graded(failed: int) -> str:
    if failed:
        return (
            f"No question was graded, and {counted(failed, 'row')} failed. "
            "Run the same command again to retry."
        )
    return "No question was graded, so no team can be recommended. Add known answers to some rows."


@dataclass(frozen=True)
class Wording:
    """Writes the sentences of a verdict."""

    entries: Mapping[str, Entry]
    ranking: Ranking
    loss: float
    """The margin, in the scores' unit."""
    unit: Unit
    failed: int
    measure: Measure
    names: Mapping[str, str]
    only_team: str
    """What stands for the name of a run's only team, where it is set against its baselines."""

    def advice(self) -> str:
        leader, choice = self.ranking.leader, self.ranking.choice
        gaps, name = self.ranking.against_leader, self._name(choice.name)
        if not gaps:
            low, high = map(self._level, interval(leader.scores.values()))
            return (
                f"{name} scored {self._score(leader)}, with a 95% interval of {low} to {high}. "
                "No other team has a result on these questions to compare it with."
            )
        score, margin = self._score(choice), self._size(self.loss)
        if self.ranking.undecided:
            return f"{self._close_call()} {self._to_settle()}"
        if choice is not leader:
            gap = next(gap for gap in gaps if gap.team == choice.name)
            return (
                f"Use {name}: it is the cheapest team shown to be about as good as the best, with "
                f"{score}. Against the leader, {self._name(leader.name)}, it "
                f"{self._compared(gap)}; a true loss of more than {margin} is unlikely."
            )
        if near := next((gap for gap in gaps if not gap.clear_loss), None):
            return (
                f"Use {name}: it scored {score}, and no cheaper team is as good. "
                f"The next best, {self._name(near.team)}, {self._compared(near)}; "
                f"it may be as good, but is unlikely to be more than {margin} better."
            )
        return (
            f"Use {name}: it is clearly the best, with {score}. "
            f"The next best, {self._name(gaps[0].team)}, {self._compared(gaps[0])}."
        )

    def members(self, gaps: Sequence[Difference], beats: Sequence[str]) -> str:
        if len(gaps) != 1:
            who = self._listed(beats) if beats else "No team of several models"
            return f"{who} clearly beat the best of its own models alone." if gaps else ""
        (gap,) = gaps
        outcome = "beat" if beats else "lost to" if gap.clear_loss else "was not shown to beat"
        spends = (self.entries[name].spend for name in (gap.team, gap.other))
        return (
            f"{self._subject(gap.team)} {outcome} its best member, {self._name(gap.other)} "
            f"({with_interval(gap, self.measure)}), and {SPEND_WORDS[self.unit].compare(*spends)}."
        )

    def votes(self, gaps: Sequence[Difference], beats: Sequence[str], loses: Sequence[str]) -> str:
        tested = list(dict.fromkeys(gap.team for gap in gaps))
        if not tested:
            needless = all(entry.plain or entry.baseline for entry in self.entries.values())
            return "" if needless else "No plain vote of equal spend was measured for comparison."
        if len(tested) == 1:
            return self._against_its_vote(gaps, bool(beats), bool(loses))
        who = self._listed(beats) if beats else "No team"
        said = f"{who} clearly beat a plain vote that spends about as much or more"
        if loses:
            said += f", and {self._listed(loses)} clearly lost to one that spends as much or less"
        unclear = [gap for gap in gaps if gap.spend_could_explain and gap.team not in loses]
        if not unclear:
            return f"{said}."
        # A team that outspent its vote matters most, since it may look like a winner.
        gap = max(unclear, key=lambda gap: gap.difference)
        others = len({gap.team for gap in unclear}) - 1
        more = f" Unequal spends also leave {counted(others, 'other team')} undecided."
        return f"{said}. {self._unequal(gap)}{more if others else ''}"

    def _against_its_vote(self, gaps: Sequence[Difference], beats: bool, loses: bool) -> str:
        """Describe one team against its vote; of several, the one that decided the outcome."""
        gap = min(gaps, key=lambda gap: (not gap.fair_loss, gap.fair_win, gap.difference))
        team = self._subject(gap.team)
        if gap.spend_could_explain:
            return self._unequal(gap)
        if gap.clear_win and not beats:
            missing = self._name(min(set(self.entries[gap.team].votes) - {g.other for g in gaps}))
            return f"{team} was not shown to beat each of its plain votes: {missing} has no result."
        outcome = "beat" if beats else "lost to" if loses else "was not shown to beat"
        return f"{team} {outcome} {self._vote(gap)}."

    def _unequal(self, gap: Difference) -> str:
        side, result = ("ahead of", "win") if gap.difference > 0 else ("behind", "loss")
        capped = self.entries[gap.team].capped and gap.difference > 0
        why = f" (votes stop at {MAX_VOTE_SIZE} samples)" if capped else ""
        return (
            f"{self._subject(gap.team)} is {side} {self._vote(gap)}; "
            f"that is not counted as a {result}, since the spends are unequal{why}."
        )

    def _vote(self, gap: Difference) -> str:
        what = "a plain vote of equal spend" if gap.equal_spend else "its plain vote"
        spend = SPEND_WORDS[self.unit].times(gap.spend_ratio)
        difference = with_interval(gap, self.measure)
        return f"{what}, {self._name(gap.other)}, which {spend} ({difference})"

    def _close_call(self) -> str:
        leader, (gap, *rest) = self.ranking.leader, self.ranking.undecided
        others = f"; {counted(len(rest), 'other team')} cannot be ruled out either" if rest else ""
        why = "leads with" if gap.difference < 0 else "scored"
        return (
            f"Use {self._name(leader.name)} for now: it {why} {self._score(leader)}, but it is too "
            f"close to call against {self._name(gap.team)}, which {self._compared(gap)}{others}."
        )

    def _to_settle(self) -> str:
        likely, most = self.ranking.more_questions, self.ranking.more_questions_at_most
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
        score = f"{self._level(entry.accuracy)} on {counted(len(entry.scores), 'question')}"
        return score + left_out if self.failed else score

    def _compared(self, gap: Difference) -> str:
        team, other = self.entries[gap.team], self.entries[gap.other]
        side = "ahead" if gap.difference > 0 else "behind"
        placed = f"{self._size(gap.difference)} {side}" if gap.difference else "level"
        if gap.n < max(len(team.scores), len(other.scores)):
            placed += f" on the {counted(gap.n, 'question')} that both finished"
        return f"is {placed} and {SPEND_WORDS[self.unit].compare(team.spend, other.spend)}"

    def _name(self, team: str) -> str:
        return f'"{self.names.get(team, team)}"'

    def _subject(self, team: str) -> str:
        own = [entry.name for entry in self.entries.values() if not entry.baseline]
        return self.only_team if own == [team] else self._name(team)

    def _listed(self, teams: Sequence[str]) -> str:
        if len(teams) > 2:
            return f"{self._name(teams[0])} and {len(teams) - 1:,} other teams"
        return " and ".join(map(self._name, teams))

    def _level(self, value: float) -> str:
        return f"{_figure(100 * value)}%" if self.measure.is_share else self.measure.level(value)

    def _size(self, difference: float) -> str:
        if not self.measure.is_share:
            return self.measure.level(abs(difference))
        points = _figure(100 * abs(difference))
        if difference and points == "0":
            return "under 0.1 points"
        return "1 point" if points == "1" else f"{points} points"


def with_interval(gap: Difference, measure: Measure) -> str:
    # The interval is for one comparison alone, so it would seem to contradict the finding.
    chance = ", which may be chance among several tests" if gap.p < ALPHA <= gap.adjusted_p else ""
    if not measure.is_share:
        return f"{measure.gap(gap.difference)}, 95% interval {measure.gap_between(gap.ci)}{chance}"
    middle, low, high = (_figure(100 * value, "+") for value in (gap.difference, *gap.ci))
    return f"{middle} points, 95% interval {low} to {high}{chance}"


def multiple(ratio: float) -> str:
    return _figure(ratio) if ratio >= 2 else f"{ratio:.2f}"


def _figure(number: float, sign: str = "") -> str:
    return f"{number:{sign}.1f}".removesuffix(".0") if round(number, 1) else "0"
