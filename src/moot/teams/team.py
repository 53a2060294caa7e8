"""A team's definition: everything needed to run it again, and never a key."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from moot.models import is_reasoning_model
from moot.questions import Form
from moot.teams.memory import AgentName, Memory
from moot.teams.prompts import PROMPTS

Count = Annotated[int, Meta(ge=1)]
Temperature = Annotated[float, Meta(ge=0, le=2)]
MOST_AGENTS = 1000
Agents = Annotated[int, Meta(ge=1, le=MOST_AGENTS)]
Group = Annotated[int, Meta(ge=2, le=MOST_AGENTS)]
Rounds = Annotated[int, Meta(ge=1, le=100)]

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
    target: "Team | UnsetType" = UNSET
    """The team that it hands questions to. Unlike None, UNSET is left out of files and hashes."""

    @property
    def is_plain_vote(self) -> bool:
        """Untrained agents of one model that each answer alone; a single agent is one too."""
        fixed_size = self.method in ("single", "vote") and not self.options.get("lead")
        return fixed_size and len(set(self.models)) == 1 and not self.memory

    @property
    def all_models(self) -> tuple[str, ...]:
        return self.models + (self.target.all_models if self.target else ())

    def alone(self, model: str) -> "Team":
        """One untrained agent of this model, with the team's settings."""
        prompts = {name: text for name, text in self.prompts.items() if name in PROMPTS}
        one = replace(self, method="single", options={}, models=(model,), prompts=prompts)
        return replace(one, memory={}, target=UNSET)

    def with_cap(self, max_tokens: int | None) -> "Team":
        """A reasoning model's thinking counts toward its cap, so its default is higher."""
        reasons = any(map(is_reasoning_model, self.models))
        default = REASONING_MAX_TOKENS if reasons else DEFAULT_MAX_TOKENS
        return replace(self, max_tokens=max_tokens or default)

    def with_form(self, form: Form) -> "Team":
        """Set, with its target, to answer questions of this form. Each keeps its instruction."""
        form = replace(form, instruction=self.form.instruction or form.instruction)
        return replace(self, form=form, target=self.target and self.target.with_form(form))

    def with_prompts(self, defaults: Mapping[str, str]) -> "Team":
        """With these wherever it, or its target, has no wording of its own."""
        target = self.target and self.target.with_prompts(defaults)
        return replace(self, prompts={**defaults, **self.prompts}, target=target)
