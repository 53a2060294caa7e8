"""`moot label`: choose a team on the known rows, label the rest, and mark those to review."""

from moot.jobs.label.job import prepare_label

__all__ = ["prepare_label"]
