"""A team's definition: everything needed to run it again, and never a key."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from moot.models import Thinking
from moot.models.profiles import NamedModel, profile_of
from moot.questions import Form, Question
from moot.settings import DEFAULT_TEMPERATURE, Count, ReplyStyle, Temperature
from moot.teams.confidence import Calibration
from moot.teams.memory import AgentName, Memory
from moot.teams.prompts import PROMPTS
from moot.teams.transcript import Basis

MAX_AGENTS = 1000
MAX_ROUNDS = 100
Agents = Annotated[int, Meta(ge=1, le=MAX_AGENTS)]
SeveralAgents = Annotated[int, Meta(ge=2, le=MAX_AGENTS)]
Rounds = Annotated[int, Meta(ge=1, le=MAX_ROUNDS)]

DEFAULT_MAX_TOKENS = 1024
THINKING_MAX_TOKENS = 16_384
DEFAULTS_VERSION = 2
"""Raised when a default changes. A run folder keeps the defaults of its first start."""


class Team(Struct, frozen=True, kw_only=True):
    """A method with its options, models and prompts.

    Later fields default to UNSET, which unlike None is left out of files and hashes.
    """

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
    """The team that it hands questions to."""
    thinking: Thinking | UnsetType = UNSET
    named_models: dict[str, NamedModel] | UnsetType = UNSET
    """The definitions of those of its models that have one."""
    reply: ReplyStyle | UnsetType = UNSET
    """Unset is reasoned, or in a spec or a file whatever its method prefers."""
    calibration: dict[Basis, Calibration] | UnsetType = UNSET
    fitted_on: str | UnsetType = UNSET
    """Short hashes of the questions that it was fitted on, separated by spaces."""

    @property
    def is_direct(self) -> bool:
        return self.reply == "direct"

    @property
    def uncalibrated(self) -> "Team":
        return replace(self, calibration=UNSET, fitted_on=UNSET)

    def seen(self, questions: Iterable[Question]) -> set[str]:
        """The ids of those of these questions that the team was fitted on."""
        fitted_on = set((self.fitted_on or "").split())
        return {q.id for q in questions if q.fingerprint in fitted_on} if fitted_on else set()

    @property
    def is_plain_vote(self) -> bool:
        """Whether it is untrained agents of one model that each answer alone, or just one."""
        fixed_size = self.method in ("single", "vote") and not self.options.get("lead")
        return fixed_size and len(set(self.models)) == 1 and not self.memory

    @property
    def all_models(self) -> tuple[str, ...]:
        """Its models, and those of its target."""
        return self.models + (self.target.all_models if self.target else ())

    def thinks(self, model: str, defaults: int = DEFAULTS_VERSION) -> bool:
        """Whether this model is expected to think before it answers."""
        if self.thinking and self.thinking != "off":
            return True
        profile = profile_of(model, self.named_models or {})
        if self.thinking or self.is_direct:
            return profile.thinks and "off" not in profile.thinking_levels
        return profile.legacy_thinks if defaults == 1 else profile.thinks

    def thinking_for(self, model: str) -> Thinking | None:
        """The level to ask for. Few models give probabilities while they think."""
        if self.is_direct and not self.thinking:
            return "off" if profile_of(model, self.named_models or {}).thinks else None
        return self.thinking or None

    def alone(self, model: str) -> "Team":
        """One untrained agent of this model, with the team's settings."""
        prompts = {name: text for name, text in self.prompts.items() if name in PROMPTS}
        one = replace(self, method="single", options={}, models=(model,), prompts=prompts)
        one = replace(one.uncalibrated, reply="direct" if self.is_direct else UNSET)
        return replace(one, memory={}, target=UNSET).with_named_models(self.named_models or {})

    def with_named_models(self, named: Mapping[str, NamedModel]) -> "Team":
        """The team with the definitions that it and its target need, and no others."""
        own = {name: named[name] for name in self.models if name in named}
        target = self.target and self.target.with_named_models(
            {**(self.target.named_models or {}), **named}
        )
        return replace(self, named_models=own or UNSET, target=target)

    def with_cap(self, max_tokens: int | None, defaults: int = DEFAULTS_VERSION) -> "Team":
        """The team with this token cap, or else a default that leaves room for any thinking."""
        if max_tokens is None:
            thinks = any(self.thinks(model, defaults) for model in self.models)
            contexts = (profile_of(model, self.named_models or {}).context for model in self.models)
            # Half of a context is left for the prompt.
            halves = [max(1, context // 2) for context in contexts if context]
            max_tokens = min([THINKING_MAX_TOKENS if thinks else DEFAULT_MAX_TOKENS, *halves])
        return replace(self, max_tokens=max_tokens)

    def with_form(self, form: Form) -> "Team":
        """The team and its target, set for this form of question. Each keeps its instruction."""
        form = replace(form, instruction=self.form.instruction or form.instruction)
        return replace(self, form=form, target=self.target and self.target.with_form(form))

    def with_prompts(self, defaults: Mapping[str, str]) -> "Team":
        """The team and its target, with these prompts wherever they have none of their own."""
        target = self.target and self.target.with_prompts(defaults)
        return replace(self, prompts={**defaults, **self.prompts}, target=target)
