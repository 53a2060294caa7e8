"""Teams: async functions from a question to a transcript, built from immutable agents."""

from moot.teams import methods
from moot.teams.agent import Agent, TurnResult
from moot.teams.answering import answer
from moot.teams.fitting import FitData
from moot.teams.members import Predictor, register_member
from moot.teams.memory import agent_name
from moot.teams.prompts import PROMPTS
from moot.teams.registry import method, method_named
from moot.teams.task import OnRound, Task
from moot.teams.team import Team
from moot.teams.transcript import Decision, Score, Status, Transcript, Turn
from moot.teams.voting import Ties

__all__ = [
    "PROMPTS",
    "Agent",
    "Decision",
    "FitData",
    "OnRound",
    "Predictor",
    "Score",
    "Status",
    "Task",
    "Team",
    "Ties",
    "Transcript",
    "Turn",
    "TurnResult",
    "agent_name",
    "answer",
    "method",
    "method_named",
    "methods",
    "register_member",
]
