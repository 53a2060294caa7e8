"""The societies in a run that can be compared, and their scores trial by trial."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from moot.analysis.accuracy import score_value, scores
from moot.analysis.groups import means_by
from moot.analysis.social import panel_rounds, vote_score
from moot.common.hashing import digest
from moot.teams import Team, Ties, Transcript, method_named


def make_ups(agents: int) -> dict[str, str]:
    """Return the society paper's five ways to fill this many seats with its two traits.

    Some are the same at two and three agents.
    """
    easy_going = {
        "all overconfident": 0,
        "all easy-going": agents,
        "one overconfident": agents - 1,
        "one easy-going": 1,
        "half and half": agents // 2,
    }
    # Always the overconfident first, so that the make-ups share their opening calls.
    return {name: "o" * (agents - count) + "e" * count for name, count in easy_going.items()}


def make_ups_of(traits: str) -> list[str]:
    """Name every make-up that these traits match, in any order of seats."""
    named = [
        name for name, seats in make_ups(len(traits)).items() if sorted(seats) == sorted(traits)
    ]
    return named or ([f"all {traits[0]}"] if len(set(traits)) == 1 else [])


@dataclass(frozen=True)
class Society:
    team: str
    traits: str
    strategy: str
    ties: Ties
    graded: Sequence[Transcript]
    topology: str = ""
    """Empty where everyone hears everyone."""

    @property
    def name(self) -> str:
        return self.named(self.traits)

    def named(self, traits: str) -> str:
        """Add its topology to a name for its traits, as in `ooee ring`."""
        return f"{traits} {self.topology}".strip()

    @cached_property
    def by_question(self) -> dict[str, float]:
        return scores(self.graded)

    @cached_property
    def scores(self) -> list[float]:
        """Each trial's accuracy."""
        return self._by_trial(score_value)

    def scores_after(self, number: int) -> list[float]:
        """Return each trial's accuracy if the society had voted after this round."""

        def score(transcript: Transcript) -> float:
            rounds = panel_rounds(transcript)
            if number >= len(rounds) - 1:
                return score_value(transcript)
            return vote_score(rounds[number], transcript.right or (), self.ties)

        return self._by_trial(score)

    def at_least_as_good(self, other: "Society") -> list[bool]:
        """Tell, for each trial, whether it did as well as `other` on the questions they share."""
        theirs = {(t.trial, t.id): score_value(t) for t in other.graded}
        leads: dict[int, float] = defaultdict(float)
        for t in self.graded:
            if (t.trial, t.id) in theirs:
                leads[t.trial] += score_value(t) - theirs[t.trial, t.id]
        return [round(lead, 9) >= 0 for lead in leads.values()]

    def _by_trial(self, score: Callable[[Transcript], float]) -> list[float]:
        means = means_by((transcript.trial, score(transcript)) for transcript in self.graded)
        return [means[trial] for trial in sorted(means)]


def comparable(
    by_team: Mapping[str, Sequence[Transcript]], teams: Mapping[str, Team]
) -> tuple[list[Society], list[str]]:
    """Return the largest set of societies that differ only in design, and the names of the rest.

    The design is the traits, the rounds and the topology. Another model or tie rule would look
    like an effect of those.
    """
    families: dict[bytes, dict[tuple[str, str, str], Society]] = defaultdict(dict)
    names = []
    for name, team in teams.items():
        graded = [t for t in by_team.get(name, ()) if t.score]
        if team.method == "society" and graded:
            options = method_named("society").check(team.options)
            traits, rounds = options.pop("traits").lower(), options.pop("rounds").upper()
            topology = options.pop("topology", None) or ""
            society = Society(name, traits, rounds, options["ties"], graded, topology)
            family = families[digest(replace(team, options=options))]
            family.setdefault((traits, rounds, topology), society)
            names.append(name)
    chosen = list(max(families.values(), key=len).values()) if families else []
    kept = {society.team for society in chosen}
    return chosen, [name for name in names if name not in kept]
