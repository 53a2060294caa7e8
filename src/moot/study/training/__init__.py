"""Training a network by feedback in language, beside the baselines that it has to beat."""

from moot.study.training.plan import TrainingPlan, plan_training
from moot.study.training.stages import run_training

__all__ = ["TrainingPlan", "plan_training", "run_training"]
