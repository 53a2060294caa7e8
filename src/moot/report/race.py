"""A search in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from moot.analysis.tuning import Tuning
from moot.common.text import counted, dollars
from moot.report.transcripts import plain, text_table

MOST_SHOWN = 12


def race_view(tuning: Tuning) -> Iterator[RenderableType]:
    money = tuning.aim.unit == "dollars"
    yield plain(
        f"\nThe race for {tuning.aim} took {counted(tuning.search_calls, 'call')}. "
        "Its scores flatter the winner."
    )
    yield text_table(
        ["Candidate", "Questions", "Right", "Cost/q" if money else "Tokens/q", ""],
        [
            [
                candidate.team,
                f"{candidate.laps[-1].questions:,}",
                f"{candidate.laps[-1].accuracy:.1%}",
                dollars(candidate.spend) if money else f"{candidate.spend:,.0f}",
                "winner" * (candidate.team == tuning.winner),
            ]
            for candidate in tuning.candidates[:MOST_SHOWN]
        ],
    )
    if (hidden := len(tuning.candidates) - MOST_SHOWN) > 0:
        yield plain(f"The report has {hidden:,} more.\n")
    yield plain("On questions that the search never saw:")
