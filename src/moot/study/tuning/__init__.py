"""The search for the best team, and its confirmation on questions that the search never saw."""

from moot.study.tuning.confirmation import run_tuning
from moot.study.tuning.plan import TuningPlan, plan_tuning

__all__ = ["TuningPlan", "plan_tuning", "run_tuning"]
