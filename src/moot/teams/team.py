"""A team's definition: everything needed to run it again, and never a key."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from moot.questions import Form
from moot.teams.memory import AgentName, Memory

Count = Annotated[int, Meta(ge=1)]
Temperature = Annotated[float, Meta(ge=0, le=2)]
MOST_AGENTS = 1000
Agents = Annotated[int, Meta(ge=1, le=MOST_AGENTS)]

DEFAULT_TEMPERATURE = 0.7
DEFAULT_MAX_TOKENS = 1024
REASONING_MAX_TOKENS = 16_384


class Team(Struct, frozen=True, kw_only=True):
    method: str
    models: Annotated[tuple[str, ...], Meta(min_length=1)]
    """Taken in turn by the seats."""
    temperature: Temperature = DEFAULT_TEMPERATURE
    max_tokens: Count = DEFAULT_MAX_TOKENS
    follow_up: bool = True
    options: dict[str, Any] = {}
    form: Form = Form()
    personas: dict[str, str] = {}
    """The user's own traits, by letter."""
    memory: dict[AgentName, Memory] = {}
    prompts: dict[str, str] = {}

    @property
    def is_plain_vote(self) -> bool:
        """Untrained agents of one model that each answer alone; a single agent is one too."""
        fixed_size = self.method in ("single", "vote") and not self.options.get("lead")
        return fixed_size and len(set(self.models)) == 1 and not self.memory

    @property
    def all_models(self) -> tuple[str, ...]:
        return self.models
