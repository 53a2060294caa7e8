"""What the sections are written from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from moot.analysis import Summary, TeamSummary
from moot.analysis.words import Word
from moot.common.text import counted
from moot.report.phrases import short_names


@dataclass(frozen=True)
class Findings:
    summary: Summary
    words: Mapping[str, Sequence[Word]]
    words_stride: int
    """The words were counted on one question in this many."""
    unfinished: int
    """How many of the teams' transcripts are missing or failed."""

    @cached_property
    def ranked(self) -> list[TeamSummary]:
        """The most accurate first, and the cheaper of equals."""
        return sorted(
            self.summary.teams,
            key=lambda team: (team.accuracy is None, -(team.accuracy or 0), self.spend(team)),
        )

    @cached_property
    def featured(self) -> list[TeamSummary]:
        """In the order of their claim to a place in a figure that cannot hold them all."""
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
    """The sentence that a figure's note needs when the figure cannot hold every team."""
    return f" The top {shown} of {total:,} are drawn; the table has all." if total > shown else ""
