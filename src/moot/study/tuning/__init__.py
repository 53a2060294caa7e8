"""The search for the best team, and its confirmation on questions that the search never saw."""

from moot.study.tuning.confirmation import prepare_tuning

__all__ = ["prepare_tuning"]
