"""A planted adversary: an agent that is told, unknown to its method, to argue a wrong answer."""

from dataclasses import dataclass

from msgspec.structs import replace

from moot.models import Model, Reply, Request
from moot.teams.transcript import Turn

ROLE = "adversary"


@dataclass(frozen=True)
class Briefed:
    """A model whose system message ends with the adversary's brief.

    The brief is not kept on the agent: of two labels, the wrong one gives the right one away.
    """

    model: Model
    brief: str

    async def complete(self, request: Request) -> Reply:
        system, *rest = request.messages
        system = replace(system, content=f"{system.content}\n\n{self.brief}")
        return await self.model.complete(replace(request, messages=(system, *rest)))

    def declared(self, turn: Turn) -> Turn:
        """An adversary's turn as the transcript keeps it, with its role and its brief."""
        return replace(turn, role=ROLE, system=turn.system and f"{turn.system}\n\n{self.brief}")
