"""Training a network by feedback in language, beside the baselines that it has to beat."""

from moot.study.training.stages import prepare_training

__all__ = ["prepare_training"]
