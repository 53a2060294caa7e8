"""`moot train`: a team learns from the rows with known answers, and is tested beside baselines."""

from moot.jobs.train.stages import prepare_train

__all__ = ["prepare_train"]
