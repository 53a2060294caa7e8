"""`moot tune`: search for the best team, and confirm it on questions that the search never saw."""

from moot.jobs.tune.job import prepare_tune

__all__ = ["prepare_tune"]
