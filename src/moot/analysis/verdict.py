"""Which team to use, whether any team beats a vote that costs as much, and both in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from moot.analysis.accuracy import ALPHA, interval
from moot.analysis.ranking import Entry, Ranking, rank
from moot.analysis.significance import Difference, Pairing, differences
from moot.analysis.spending import MAX_VOTE_SIZE, Unit
from moot.common.text import counted

_EQUAL_VOTE = "a plain vote of equal spend"


class Verdict(Struct, frozen=True, kw_only=True):
    recommend: str | None = None
    """None only when nothing was graded. In a close call it is the leader."""
    beats_vote: tuple[str, ...] = ()
    loses_to_vote: tuple[str, ...] = ()
    text: str
    leader: str | None = None
    too_close: bool = False
    more_questions: int | None = None
    """How many more would probably settle a close call, if the gaps are as measured."""
    more_questions_at_most: int | None = None
    """How many more would settle it whatever the gaps are."""
    against_vote: tuple[Difference, ...] = ()
    """Each team minus each of its equal-spend votes."""
    against_leader: tuple[Difference, ...] = ()
    """Each other team minus the leader, best first."""
    beats_members: tuple[str, ...] = ()
    """The teams of several models that are significantly better than each of those alone."""
    against_member: tuple[Difference, ...] = ()
    """Each team of several models minus its best member."""


def decide(entries: Sequence[Entry], *, margin: float, unit: Unit = "tokens") -> Verdict:
    """Decide which team to use and which beat their votes.

    `margin` is the loss of accuracy, as a share, that a cheaper team is allowed. `unit` is what
    the entries' spend is in.
    """
    failed = sum(entry.failed for entry in entries)
    graded = {entry.name: entry for entry in entries if entry.scores}
    if not graded:
        return Verdict(text=_nothing_graded(failed))
    against_vote = differences(
        {
            (name, vote): Pairing.of(entry.scores, graded[vote].scores)
            for name, entry in graded.items()
            for vote in entry.votes
            if vote in graded
        }
    )
    won = {(gap.team, gap.other) for gap in against_vote if gap.clear_win}
    lost = {gap.team for gap in against_vote if gap.clear_loss}
    beats = tuple(
        name
        for name, entry in graded.items()
        if entry.votes and all((name, vote) in won for vote in entry.votes)
    )
    loses = tuple(name for name in graded if name in lost)
    ranking = rank(list(graded.values()), margin)
    wording = _Wording(graded, ranking, margin, unit, failed)
    against_member, beats_members = _against_members(graded)
    sentences = (
        wording.advice(),
        wording.members(against_member, beats_members),
        wording.votes(against_vote, beats, loses),
    )
    return Verdict(
        recommend=ranking.choice.name,
        beats_vote=beats,
        loses_to_vote=loses,
        text=" ".join(filter(None, sentences)),
        leader=ranking.leader.name,
        too_close=bool(ranking.undecided),
        more_questions=ranking.more_questions,
        more_questions_at_most=ranking.more_questions_at_most,
        against_vote=against_vote,
        against_leader=ranking.against_leader,
        beats_members=beats_members,
        against_member=against_member,
    )


def _against_members(
    graded: Mapping[str, Entry],
) -> tuple[tuple[Difference, ...], tuple[str, ...]]:
    """Each team's gap to its best member, and the teams that clearly beat every member."""
    pairings = {
        name: {m: Pairing.of(entry.scores, graded[m].scores) for m in entry.members if m in graded}
        for name, entry in graded.items()
    }
    gaps = differences(
        {
            (name, best): its[best]
            for name, its in pairings.items()
            if (best := min(its, key=lambda member: its[member].difference, default=None))
        }
    )
    # A win needs every member's test to pass, so their number calls for no correction.
    beats = tuple(
        gap.team
        for gap in gaps
        if gap.clear_win and all(its.p < ALPHA for its in pairings[gap.team].values())
    )
    return gaps, beats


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
            return f"{self.verb} {_figure(ratio)} times {self.same}"
        if ratio > 1:
            return f"{self.verb} {ratio - 1:.0%} {self.more}"
        return f"{self.verb} {min(1 - ratio, 0.99 if spend else 1):.0%} {self.less}"


_SPEND_WORDS = {
    "tokens": _SpendWords("uses", "as many tokens", "more tokens", "fewer tokens"),
    "dollars": _SpendWords("costs", "as much", "more", "less"),
}


def _nothing_graded(failed: int) -> str:
    if failed:
        return (
            f"No question was graded, and {counted(failed, 'row')} failed. "
            "Run the same command again to retry."
        )
    return "No question was graded, so no team can be recommended. Add known answers to some rows."


@dataclass(frozen=True)
class _Wording:
    """Writes the verdict: one or two sentences of advice, and one about the votes."""

    entries: Mapping[str, Entry]
    ranking: Ranking
    margin: float
    unit: Unit
    failed: int

    def advice(self) -> str:
        leader, choice = self.ranking.leader, self.ranking.choice
        gaps = self.ranking.against_leader
        if not gaps:
            low, high = interval(list(leader.scores.values()))
            return (
                f"{leader.name} scored {self._score(leader)}, with a 95% interval of "
                f"{_percent(low)} to {_percent(high)}. "
                "No other team has a result on these questions to compare it with."
            )
        if self.ranking.undecided:
            return f"{self._close_call()} {self._to_settle()}"
        use, margin = f"Use {choice.name}, which scored {self._score(choice)}.", _gap(self.margin)
        if choice is not leader:
            gap = next(gap for gap in gaps if gap.team == choice.name)
            return (
                f"{use} Against the leader, {leader.name}, it {self._compared(gap)}; "
                f"a true loss of more than {margin} is unlikely."
            )
        if near := next((gap for gap in gaps if not gap.clear_loss), None):
            return (
                f"{use} The next best, {near.team}, {self._compared(near)}; "
                f"it may be as good, but is unlikely to be more than {margin} better."
            )
        return f"{use} Its lead is clear: the next best, {gaps[0].team}, {self._compared(gaps[0])}."

    def members(self, gaps: Sequence[Difference], beats: Sequence[str]) -> str:
        if len(gaps) != 1:
            who = _listed(beats) if beats else "No team of several models"
            return f"{who} clearly beat the best of its own models alone." if gaps else ""
        (gap,) = gaps
        outcome = "beat" if beats else "lost to" if gap.clear_loss else "was not shown to beat"
        spends = (self.entries[name].spend for name in (gap.team, gap.other))
        return (
            f"{gap.team} {outcome} its best member, {gap.other} ({with_interval(gap)}), "
            f"and {_SPEND_WORDS[self.unit].compare(*spends)}."
        )

    def votes(self, gaps: Sequence[Difference], beats: Sequence[str], loses: Sequence[str]) -> str:
        tested = list(dict.fromkeys(gap.team for gap in gaps))
        if not tested:
            needless = all(entry.plain or entry.baseline for entry in self.entries.values())
            return "" if needless else "No plain vote of equal spend was measured for comparison."
        if len(tested) == 1:
            said = self._against_its_vote(gaps, bool(beats), bool(loses))
        else:
            said = f"{_listed(beats) if beats else 'No team'} clearly beat {_EQUAL_VOTE}"
            said += f", and {_listed(loses)} clearly lost to one" if loses else ""
        # A capped vote is a weaker rival, which matters most where the team won.
        capped = [name for name in tested if self.entries[name].capped]
        if not capped:
            return f"{said}."
        capped.sort(key=lambda name: name not in beats)
        whom = "the team" if len(tested) == 1 else _listed(capped)
        return f"{said}; votes stop at {MAX_VOTE_SIZE} samples, so {whom} outspent the vote."

    def _against_its_vote(self, gaps: Sequence[Difference], beats: bool, loses: bool) -> str:
        """Describe one team against its vote; of several, the one that decided the outcome."""
        gap = min(gaps, key=lambda gap: (not gap.clear_loss, gap.clear_win, gap.difference))
        if gap.clear_win and not beats:
            missing = set(self.entries[gap.team].votes) - {gap.other for gap in gaps}
            return f"{gap.team} was not shown to beat {_EQUAL_VOTE}: {min(missing)} has no result"
        outcome = "beat" if beats else "lost to" if loses else "was not shown to beat"
        return f"{gap.team} {outcome} {_EQUAL_VOTE}, {gap.other} ({with_interval(gap)})"

    def _close_call(self) -> str:
        leader, (gap, *rest) = self.ranking.leader, self.ranking.undecided
        others = f"; {counted(len(rest), 'other team')} cannot be ruled out either" if rest else ""
        return (
            f"It is too close to call between {leader.name}, which "
            f"{'leads with' if gap.difference < 0 else 'scored'} {self._score(leader)}, "
            f"and {gap.team}, which {self._compared(gap)}{others}."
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
        score = f"{_percent(entry.accuracy)} on {counted(len(entry.scores), 'question')}"
        return score + left_out if self.failed else score

    def _compared(self, gap: Difference) -> str:
        team, other = self.entries[gap.team], self.entries[gap.other]
        side = "ahead" if gap.difference > 0 else "behind"
        placed = f"{_gap(gap.difference)} {side}" if gap.difference else "level"
        if gap.n < max(len(team.scores), len(other.scores)):
            placed += f" on the {counted(gap.n, 'question')} that both finished"
        return f"is {placed} and {_SPEND_WORDS[self.unit].compare(team.spend, other.spend)}"


def with_interval(gap: Difference) -> str:
    middle, low, high = (_figure(100 * value, "+") for value in (gap.difference, *gap.ci))
    return f"{middle} points, 95% interval {low} to {high}"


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
    return "1 point" if points == "1" else f"{points} points"
