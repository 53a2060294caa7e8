"""Members: whatever answers a row, be it a language model, a classifier or a user's own.

The built-in predictors are imported here, and register themselves as a user's own would.
"""

from moot.teams.members import classifier, kernel, states
from moot.teams.members.member import Context, Member
from moot.teams.members.predictor import Predictor
from moot.teams.members.registry import (
    is_predictor,
    predictor_named,
    register_member,
)

__all__ = [
    "Context",
    "Member",
    "Predictor",
    "classifier",
    "is_predictor",
    "kernel",
    "predictor_named",
    "register_member",
    "states",
]
