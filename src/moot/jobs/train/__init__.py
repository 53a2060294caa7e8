"""`moot train`: a team learns from the rows with known answers."""

from moot.jobs.train.job import prepare_train

__all__ = ["prepare_train"]
