"""The facts that the sections are written from, and how their numbers and names are written."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from moot.analysis import Summary, TeamSummary
from moot.analysis.words import Word
from moot.common.text import counted
from moot.report.content import Cell
from moot.run_folder.learned import Learned

Interval = tuple[float, float]


@dataclass(frozen=True)
class Findings:
    """A run's summary, and the further facts that only a full report collects."""

    summary: Summary
    words: Mapping[str, Sequence[Word]] = field(default_factory=dict)
    words_stride: int = 1
    """The words were counted on one question in this many."""
    unfinished: int = 0
    """How many of the teams' transcripts are missing or failed."""
    learned: Learned | None = None

    @cached_property
    def ranked(self) -> list[TeamSummary]:
        """The teams, most accurate first and then cheapest first."""
        if self.summary.probe:
            return []  # A probe stores its conditions as teams, but they do not compete.
        return sorted(
            self.summary.teams,
            key=lambda team: (team.accuracy is None, -(team.accuracy or 0), self.spend(team)),
        )

    @cached_property
    def featured(self) -> list[TeamSummary]:
        """The teams as a figure picks them: the recommended one first, and baselines last."""
        chosen = self.summary.verdict.recommend
        return sorted(self.ranked, key=lambda team: (team.team != chosen, team.baseline))

    @cached_property
    def short(self) -> dict[str, str]:
        return short_names([team.team for team in self.summary.teams])

    @property
    def caveat(self) -> str:
        if not self.unfinished:
            return ""
        return (
            f"This run lacks {counted(self.unfinished, 'transcript')} (not yet made, or failed), "
            "so its figures may change."
        )

    def spend(self, team: TeamSummary) -> float:
        return team.spend(self.summary.unit)


def left_out(total: int, shown: int) -> str:
    """Return a sentence for the note of a figure that cannot hold every team, or nothing."""
    return f" The top {shown} of {total:,} are drawn; the table has all." if total > shown else ""


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def share_of(part: int, whole: int) -> str:
    return f"{part / whole:.0%} of {whole:,}" if whole else ""


def percent_range(interval: Interval | None) -> str:
    return f"{interval[0] * 100:.0f}–{interval[1]:.0%}" if interval else ""


def gauge_cell(share: float | None, interval: Interval | None) -> Cell:
    if share is None or interval is None:
        return Cell("")
    return Cell(percent(share), "strong", (interval[0], share, interval[1]))


def points(difference: float) -> str:
    return f"{difference * 100:+z.1f}".replace("-", "−")


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def points_range(interval: Interval) -> str:
    return " to ".join(map(points, interval))


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Shorten names for figures: `society:traits=ooe,rounds=DD` to `ooe DD`, if unambiguous."""
    specs = {name: name.partition(":") for name in names}
    teams = Counter(method for method, _, _ in specs.values())
    uses = Counter((m, option) for m, _, options in specs.values() for option in options.split(","))
    short = {}
    for name, (method, _, options) in specs.items():
        words = [] if method == "society" and "traits=" in options else [method]
        for option in options.split(","):
            key, _, value = option.partition("=")
            if key in ("traits", "rounds", "agents", "layers"):
                words.append(value)
            elif not uses[method, option] == teams[method] > 1:
                words.append(value.rpartition("/")[2] if key == "models" else option)
        short[name] = " ".join(words).strip()
    times = Counter(short.values())
    return {name: text if times[text] == 1 else name for name, text in short.items()}
