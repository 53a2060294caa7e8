"""The built-in methods, which register themselves as a user's own would."""

from moot.teams.methods import (
    council,
    dylan,
    escalate,
    judge,
    moa,
    network,
    probe,
    reconcile,
    refine,
    society,
    vote,
)

__all__ = [
    "council",
    "dylan",
    "escalate",
    "judge",
    "moa",
    "network",
    "probe",
    "reconcile",
    "refine",
    "society",
    "vote",
]
