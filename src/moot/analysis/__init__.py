"""Pure functions from stored transcripts to numbers. The report puts them into words."""

from moot.analysis.accuracy import scores
from moot.analysis.measure import Measure
from moot.analysis.probe import CONTROL, OPPOSITIONS, probe_of
from moot.analysis.ranking import Entry
from moot.analysis.societies import make_ups
from moot.analysis.spending import MAX_VOTE_SIZE, Spent, Unit, spend_of, unit_of
from moot.analysis.summary import Evidence, Summary, TeamSummary, summarise
from moot.analysis.training import (
    Ablation,
    Contest,
    Fit,
    Member,
    Stage,
    Training,
    Trial,
    best_stage,
    gain_of,
    scores_of,
    stages_without_gain,
)
from moot.analysis.tuning import Aim, Race, Tuning
from moot.analysis.verdict import Verdict

__all__ = [
    "CONTROL",
    "MAX_VOTE_SIZE",
    "OPPOSITIONS",
    "Ablation",
    "Aim",
    "Contest",
    "Entry",
    "Evidence",
    "Fit",
    "Measure",
    "Member",
    "Race",
    "Spent",
    "Stage",
    "Summary",
    "TeamSummary",
    "Training",
    "Trial",
    "Tuning",
    "Unit",
    "Verdict",
    "best_stage",
    "gain_of",
    "make_ups",
    "probe_of",
    "scores",
    "scores_of",
    "spend_of",
    "stages_without_gain",
    "summarise",
    "unit_of",
]
