"""Pure functions from stored transcripts to numbers."""

from moot.analysis.summary import Summary, TeamSummary, summarise

__all__ = ["Summary", "TeamSummary", "summarise"]
