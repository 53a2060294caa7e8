"""The societies in a run that can be set side by side, and their scores trial by trial."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from msgspec.structs import replace

from moot.analysis.panel import panel_rounds, vote_score
from moot.common.hashing import digest
from moot.teams import Team, Ties, Transcript, method_named


@dataclass(frozen=True)
class Society:
    team: str
    traits: str
    strategy: str
    ties: Ties
    graded: Sequence[Transcript]

    @cached_property
    def scores(self) -> list[float]:
        """Each trial's accuracy."""
        return self._by_trial(lambda transcript: bool(transcript.correct))

    def scores_after(self, number: int) -> list[float]:
        """Each trial's accuracy, had the society voted after this round."""

        def score(transcript: Transcript) -> float:
            rounds = panel_rounds(transcript)
            if number >= len(rounds) - 1:
                return bool(transcript.correct)
            return vote_score(rounds[number], transcript.right or (), self.ties)

        return self._by_trial(score)

    def at_least_as_good(self, other: "Society") -> list[bool]:
        """For each trial, on the questions that both finished."""
        theirs = {(t.trial, t.id): bool(t.correct) for t in other.graded}
        leads: dict[int, int] = defaultdict(int)
        for t in self.graded:
            if (t.trial, t.id) in theirs:
                leads[t.trial] += bool(t.correct) - theirs[t.trial, t.id]
        return [lead >= 0 for lead in leads.values()]

    def _by_trial(self, score: Callable[[Transcript], float]) -> list[float]:
        trials = defaultdict(list)
        for transcript in self.graded:
            trials[transcript.trial].append(score(transcript))
        return [fmean(trials[trial]) for trial in sorted(trials)]


def comparable(
    by_team: Mapping[str, Sequence[Transcript]], teams: Mapping[str, Team]
) -> tuple[list[Society], list[str]]:
    """The most graded societies that differ only in traits and rounds, and the others' names.

    Another model or tie rule would pass for an effect of whatever else differed.
    """
    families: dict[bytes, dict[tuple[str, str], Society]] = defaultdict(dict)
    names = []
    for name, team in teams.items():
        graded = [t for t in by_team.get(name, ()) if t.correct is not None]
        if team.method == "society" and graded:
            options = method_named("society").check(team.options)
            design = (options.pop("traits").lower(), options.pop("rounds").upper())
            family = families[digest(replace(team, options=options))]
            family.setdefault(design, Society(name, *design, options["ties"], graded))
            names.append(name)
    chosen = list(max(families.values(), key=len).values()) if families else []
    kept = {society.team for society in chosen}
    return chosen, [name for name in names if name not in kept]
