"""Pure functions from stored transcripts to numbers."""

from moot.analysis.accuracy import scores
from moot.analysis.aim import Aim
from moot.analysis.learning import (
    Contest,
    Stage,
    Training,
    best_stage,
    scores_of,
    stages_without_gain,
)
from moot.analysis.make_ups import make_ups
from moot.analysis.probe import CONTROL, OPPOSITIONS
from moot.analysis.race import Race, Tuning
from moot.analysis.spending import LARGEST_VOTE, Spent, Unit, spend_of, unit_of
from moot.analysis.standings import Entry
from moot.analysis.summary import Evidence, Summary, summarise
from moot.analysis.team_summary import TeamSummary

__all__ = [
    "CONTROL",
    "LARGEST_VOTE",
    "OPPOSITIONS",
    "Aim",
    "Contest",
    "Entry",
    "Evidence",
    "Race",
    "Spent",
    "Stage",
    "Summary",
    "TeamSummary",
    "Training",
    "Tuning",
    "Unit",
    "best_stage",
    "make_ups",
    "scores",
    "scores_of",
    "spend_of",
    "stages_without_gain",
    "summarise",
    "unit_of",
]
