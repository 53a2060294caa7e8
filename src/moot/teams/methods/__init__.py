"""The built-in methods, which register themselves as a user's own would."""

from moot.teams.methods import (
    cascade,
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
    weighted,
)

__all__ = [
    "cascade",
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
    "weighted",
]
