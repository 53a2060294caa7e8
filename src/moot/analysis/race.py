"""Successive halving: teams answer the same questions, and the least promising drop out."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from moot.analysis.accuracy import interval
from moot.analysis.aim import Aim
from moot.analysis.paired import Pairing
from moot.analysis.standings import Entry

FEWEST_TO_JUDGE = 20
GROWTH = 1.9
CLEARLY_BEHIND = 3.0
"""In standard errors."""
CLEARLY_TOO_DEAR = 1.25


class Lap(Struct, frozen=True):
    questions: int
    """Counted from the start of the race."""
    accuracy: float


class Candidate(Struct, frozen=True, kw_only=True):
    """A team on the search's questions. The search favours the lucky, so these scores flatter."""

    team: str
    laps: tuple[Lap, ...]
    ci: tuple[float, float]
    spend: float
    on_frontier: bool
    """No team that costs no more scored higher."""


class Tuning(Struct, frozen=True, kw_only=True):
    aim: Aim
    candidates: tuple[Candidate, ...]
    """Those that lasted longest come first."""
    winner: str
    search_calls: int
    search_tokens: int
    best: str | None = None
    """The winner, or a baseline that overruled it; None until the confirmation is over."""
    text: str = ""


class Race:
    def __init__(
        self, teams: Sequence[str], questions: int, aim: Aim, keep: Collection[str] = ()
    ) -> None:
        """Those to `keep` leave only when they are clearly behind."""
        self.running = list(teams)
        self.checkpoints = [questions]
        while self.checkpoints[0] / GROWTH >= FEWEST_TO_JUDGE:
            self.checkpoints.insert(0, round(self.checkpoints[0] / GROWTH))
        self._aim, self._keep, self._starters = aim, keep, len(teams)
        self._latest: dict[str, Entry] = {}
        self._laps: dict[str, list[Lap]] = {}

    def record(self, entries: Sequence[Entry], laps_left: int) -> None:
        """Take the running teams' results so far, and drop those that need not go on."""
        entries = [entry for entry in entries if entry.scores]
        for entry in entries:
            self._latest[entry.name] = entry
            self._laps.setdefault(entry.name, []).append(Lap(len(entry.scores), entry.accuracy))
        first, *others = self._aim.by_promise(entries)
        if laps_left:
            others = [entry for entry in others if not self._hopeless(entry, first)]
            places = self.places(laps_left)
            others = others[: places - 1] + [
                e for e in others[places - 1 :] if e.name in self._keep
            ]
        self.running = [entry.name for entry in (first, *others)]

    def places(self, laps_left: int) -> int:
        """Halving, or faster where there are too few laps to end with two by halving."""
        evenly = self._starters ** (laps_left / len(self.checkpoints))
        return max(1 << laps_left, round(evenly))

    def winner(self, margin: float) -> str:
        return self._aim.pick([self._latest[name] for name in self.running], margin).name

    def candidates(self) -> tuple[Candidate, ...]:
        entries = sorted(
            self._latest.values(), key=lambda e: (-len(e.scores), -e.accuracy, e.spend)
        )
        return tuple(
            Candidate(
                team=entry.name,
                laps=tuple(self._laps[entry.name]),
                ci=interval(list(entry.scores.values())),
                spend=entry.spend,
                on_frontier=not any(_dominates(other, entry) for other in entries),
            )
            for entry in entries
        )

    def _hopeless(self, entry: Entry, first: Entry) -> bool:
        aim = self._aim
        if not aim.affords(entry.spend / CLEARLY_TOO_DEAR):
            return True
        if aim.target is not None and entry.spend < first.spend:
            return False
        return Pairing.of(first.scores, entry.scores).z_above(0) > CLEARLY_BEHIND


def _dominates(one: Entry, other: Entry) -> bool:
    """Teams left the race at different times, so they meet on the questions that both answered."""
    lead = Pairing.of(one.scores, other.scores).difference
    return (one.spend <= other.spend and lead > 0) or (one.spend < other.spend and lead == 0)
