"""Pure functions from stored transcripts to numbers."""

from moot.analysis.learning import Training
from moot.analysis.summary import Evidence, Summary, summarise
from moot.analysis.team_summary import TeamSummary

__all__ = ["Evidence", "Summary", "TeamSummary", "Training", "summarise"]
