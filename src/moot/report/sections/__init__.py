"""The report's sections. Each is a function that yields paragraphs, figures and tables."""

from collections.abc import Callable, Iterable

from moot.report.content import Block, Section
from moot.report.sections import breakdowns, paper, probe, race, social, teams, training, verdict
from moot.report.sections.findings import Findings

__all__ = ["Findings", "sections_of"]

Outline = dict[str, Callable[[Findings], Iterable[Block]]]

TEAMS_OUTLINE: Outline = {
    "Verdict": verdict.verdict,
    "Search": race.search,
    "Teams": teams.teams,
    "Breakdowns": breakdowns.by_column,
    "Agreement": breakdowns.by_agreement,
    "Societies": paper.societies,
    "Inside the teams": social.inside,
    "Training": training.learning,
}
# A probe's "teams" are its conditions, which it would be wrong to rank.
PROBE_OUTLINE: Outline = {"Peer pressure": probe.pressure}


def sections_of(found: Findings) -> list[Section]:
    outline = PROBE_OUTLINE if found.summary.probe else TEAMS_OUTLINE
    sections = (Section.of(title, write(found)) for title, write in outline.items())
    return [section for section in sections if section]
