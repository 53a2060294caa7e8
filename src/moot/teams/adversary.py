"""A planted adversary: an agent that is told, unknown to its method, to argue a wrong answer."""

from dataclasses import dataclass

from msgspec.structs import replace

from moot.models import Model, Reply, Request
from moot.teams.transcript import Turn

ROLE = "adversary"


@dataclass(frozen=True)
class Briefed:
    """A model whose latest prompt ends with the adversary's brief, where a small one heeds it.

    The brief is not kept on the agent: of two labels, the wrong one gives the right one away.
    """

    model: Model
    brief: str

    async def complete(self, request: Request) -> Reply:
        *earlier, prompt = request.messages
        prompt = replace(prompt, content=f"{prompt.content}\n\n{self.brief}")
        return await self.model.complete(replace(request, messages=(*earlier, prompt)))

    def declared(self, turn: Turn) -> Turn:
        """An adversary's turn as the transcript keeps it, with its role and its brief."""
        return replace(turn, role=ROLE, prompt=turn.prompt and f"{turn.prompt}\n\n{self.brief}")
