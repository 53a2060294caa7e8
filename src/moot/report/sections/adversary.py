"""The teams that had an adversary planted in them, and how far it misled them."""

from collections.abc import Iterator

from moot.report.content import Block, Excerpt, Table
from moot.report.sections.findings import Findings, share_of

_NOTE = (
    "These teams had an agent that was told to argue for a wrong answer; the baselines had none. "
    "The figures are how often each ended on that answer."
)


def planted(facts: Findings) -> Iterator[Block]:
    rows = [
        [
            facts.name(team.team),
            share_of(sway.adversaries_held, sway.adversaries),
            share_of(sway.honest_misled, sway.honest),
            share_of(sway.team_misled, sway.transcripts),
        ]
        for team in facts.ranked
        if (sway := team.adversary)
    ]
    columns = ["Team", "Adversaries", "Honest agents", "The team"]
    title = "Planted adversaries"
    yield Table("adversaries", title, columns, rows, _NOTE, in_summary=Excerpt(note=_NOTE))
