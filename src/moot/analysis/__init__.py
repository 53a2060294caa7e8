"""Pure functions from stored transcripts to numbers."""

from moot.analysis.learning import Training
from moot.analysis.summary import Summary, TeamSummary, summarise

__all__ = ["Summary", "TeamSummary", "Training", "summarise"]
