"""Which team to use, and whether any team beats a vote that costs as much."""

from collections.abc import Sequence

from msgspec import Struct

from moot.analysis.paired import Difference, Pairing, differences
from moot.analysis.spending import Unit
from moot.analysis.standings import Entry, rank
from moot.analysis.verdict_text import Wording, nothing_graded

__all__ = ["MARGIN", "Entry", "Unit", "Verdict", "decide"]

MARGIN = 0.03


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
    """Each team less each of its equal-spend votes."""
    against_leader: tuple[Difference, ...] = ()
    """Each other team less the leader, best first."""


def decide(entries: Sequence[Entry], *, margin: float = MARGIN, unit: Unit = "tokens") -> Verdict:
    """`margin` is the loss of accuracy that a cheaper team is allowed; `unit` is that of spend."""
    failed = sum(entry.failed for entry in entries)
    graded = {entry.name: entry for entry in entries if entry.scores}
    if not graded:
        return Verdict(text=nothing_graded(failed))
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
    standings = rank(list(graded.values()), margin)
    wording = Wording(graded, standings, margin, unit, failed)
    return Verdict(
        recommend=standings.choice.name,
        beats_vote=beats,
        loses_to_vote=loses,
        text=f"{wording.advice()} {wording.votes(against_vote, beats, loses)}".strip(),
        leader=standings.leader.name,
        too_close=bool(standings.undecided),
        more_questions=standings.more_questions,
        more_questions_at_most=standings.more_questions_at_most,
        against_vote=against_vote,
        against_leader=standings.against_leader,
    )
