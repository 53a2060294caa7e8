"""Teams: async functions from a question to a transcript, built from immutable agents."""

from moot.teams import methods
from moot.teams.agent import Agent, Said
from moot.teams.answering import Meter, answer
from moot.teams.prompts import PROMPTS
from moot.teams.registry import method
from moot.teams.task import OnRound, Task
from moot.teams.team import Team
from moot.teams.transcript import Decision, Status, Transcript, Turn

__all__ = [
    "PROMPTS",
    "Agent",
    "Decision",
    "Meter",
    "OnRound",
    "Said",
    "Status",
    "Task",
    "Team",
    "Transcript",
    "Turn",
    "answer",
    "method",
    "methods",
]
