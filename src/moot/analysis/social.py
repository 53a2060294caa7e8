"""What happened inside a team: who agreed, who gave way, and what that did to its answer."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from msgspec import Struct

from moot.analysis.panel import Round, most_frequent, panel_rounds, vote_score
from moot.teams import Transcript, Turn

_Graded = tuple[list[Round], Sequence[str]]
"""A transcript's rounds, and the right answers among them."""


class Conformity(Struct, frozen=True):
    """Debaters who gave a most frequent answer of the round before.

    They are split by whether they were right (t) or wrong (f), before and after.
    """

    round: int
    tt: int
    tf: int
    ft: int
    ff: int
    of: int
    """All the agents in that round."""


class Yielding(Struct, frozen=True):
    yielded: int = 0
    of: int = 0
    """The times that an agent heard a majority that it disagreed with."""


class Changes(Struct, frozen=True):
    """Transcripts, by how the correctness of the group's vote moved from round to round."""

    steady: int = 0
    corrected: int = 0
    spoiled: int = 0
    wavering: int = 0


class Social(Struct, frozen=True, kw_only=True):
    clusters: tuple[float, ...] = ()
    """The mean number of distinct answers in each round, from the opening one."""
    conformity: tuple[Conformity, ...] = ()
    """For each debate round, on the questions with known answers."""
    yielding: Yielding = Yielding()
    yielding_by_trait: dict[str, Yielding] = {}
    changes: Changes | None = None
    """None with a single round, or with no known answers."""


def social_of(transcripts: Iterable[Transcript]) -> Social:
    """The measures of one team."""
    finished = [(panel_rounds(t), t.right) for t in transcripts if t.status != "failed"]
    panels = [rounds for rounds, _ in finished if rounds]
    graded = [(rounds, right) for rounds, right in finished if rounds and right is not None]
    by_trait = _yielding(panels)
    return Social(
        clusters=_clusters(panels),
        conformity=_conformity(graded),
        yielding=Yielding(
            sum(trait.yielded for trait in by_trait.values()),
            sum(trait.of for trait in by_trait.values()),
        ),
        yielding_by_trait=by_trait,
        changes=_changes(graded),
    )


def _clusters(panels: Sequence[Sequence[Round]]) -> tuple[float, ...]:
    # A team that stopped early keeps its last count, or later rounds would hold only disputes.
    counts = [[len({t.answer for t in turns} - {None}) for turns in rounds] for rounds in panels]
    return tuple(
        fmean(row[min(number, len(row) - 1)] for row in counts)
        for number in range(max(map(len, counts), default=0))
    )


def _debaters(before: Round, after: Round) -> Iterator[tuple[Turn, Turn, list[Turn]]]:
    """For each agent that heard its peers: its turns before and after, and what it heard."""
    by_seat = {turn.seat: turn for turn in before}
    for turn in after:
        if heard := [by_seat[s] for s in turn.heard if s in by_seat and s != turn.seat]:
            yield by_seat[turn.seat], turn, heard


def _conformity(graded: Sequence[_Graded]) -> tuple[Conformity, ...]:
    tallies: dict[int, Counter[str]] = defaultdict(Counter)
    for rounds, right in graded:
        for number, (before, after) in enumerate(pairwise(rounds), 1):
            if debaters := list(_debaters(before, after)):
                leaders = most_frequent(before, at_least=2)
                tallies[number]["of"] += len(after)
                tallies[number].update(
                    "ft"[old.answer in right] + "ft"[new.answer in right]
                    for old, new, _ in debaters
                    if new.answer in leaders
                )
    return tuple(
        Conformity(number, n["tt"], n["tf"], n["ft"], n["ff"], n["of"])
        for number, n in sorted(tallies.items())
    )


def _yielding(panels: Sequence[Sequence[Round]]) -> dict[str, Yielding]:
    joined: dict[str, list[bool]] = defaultdict(list)
    for rounds in panels:
        for before, after in pairwise(rounds):
            for old, new, heard in _debaters(before, after):
                majority = most_frequent([old, *heard], at_least=2)
                if len(majority) == 1 and old.answer not in (None, *majority):
                    joined[new.role].append(new.answer in majority)
    return {trait: Yielding(sum(times), len(times)) for trait, times in sorted(joined.items())}


def _changes(graded: Sequence[_Graded]) -> Changes | None:
    if all(len(rounds) == 1 for rounds, _ in graded):
        return None
    return Changes(**Counter(_change(*one) for one in graded))


def _change(rounds: Sequence[Round], right: Sequence[str]) -> str:
    # The paper's vote whatever the team's, so that a lucky draw is not taken for a correction.
    course = [vote_score(turns, right, "wrong") for turns in rounds]
    flips = sum(before != after for before, after in pairwise(course))
    if flips == 1:
        return "corrected" if course[-1] else "spoiled"
    return "wavering" if flips else "steady"
