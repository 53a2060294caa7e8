"""An agent: a seat, a model and a conversation. Asking it never changes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from moot.answers import Kind
from moot.models import Draw, Message, Model, Reply, Request
from moot.teams.transcript import Turn

FOLLOW_UP_TOKENS = 48


@dataclass(frozen=True)
class Setting:
    """What all the agents working on one question have in common."""

    model: Model
    kind: Kind
    temperature: float
    max_tokens: int
    follow_up: str | None
    """The prompt that asks for the bare answer, or None to do without."""


class Said(NamedTuple):
    turn: Turn
    agent: "Agent"
    """The same agent, with a conversation that is one turn longer."""


@dataclass(frozen=True)
class Agent:
    setting: Setting
    draw: Draw
    role: str
    model: str
    system: str
    conversation: tuple[Message, ...] = ()

    @property
    def seat(self) -> int:
        return self.draw.seat

    async def ask(self, prompt: str, action: str = "answer", heard: Sequence[Turn] = ()) -> Said:
        """Get a reply and read its answer. `heard` records whose replies the prompt quotes."""
        setting = self.setting
        reply = await self._call(prompt, setting.temperature, setting.max_tokens)
        cut_off = reply.finish == "length"
        answer = setting.kind.read(reply.text, cut_off=cut_off)
        forced = False
        if answer is None and setting.follow_up and reply.finish != "refusal":
            answer = await self._after(prompt, reply.text)._bare_answer(setting.follow_up, reply)
            forced = answer is not None
        turn = Turn(
            self.seat,
            self.role,
            self.model,
            action,
            prompt=prompt,
            text=reply.text,
            answer=answer,
            heard=tuple(sorted(peer.seat for peer in heard)),
            forced=forced,
            cut_off=cut_off,
        )
        return Said(turn, self._after(prompt, turn.said))

    async def _bare_answer(self, prompt: str, unread: Reply) -> str | None:
        kind = self.setting.kind
        grammar = kind.grammar and f'root ::= "Final answer: " ({kind.grammar})'
        # A model that reasons first needs room to do so again, and an open answer can be long.
        room = self.setting.max_tokens if unread.reasoning or kind.open_ended else FOLLOW_UP_TOKENS
        reply = await self._call(prompt, 0.0, room, grammar)
        return kind.read(reply.text, cut_off=reply.finish == "length")

    async def _call(
        self, prompt: str, temperature: float, max_tokens: int, grammar: str | None = None
    ) -> Reply:
        messages = (Message("system", self.system), *self.conversation, Message("user", prompt))
        request = Request(self.model, messages, self.draw, temperature, max_tokens, grammar)
        return await self.setting.model.complete(request)

    def _after(self, prompt: str, reply: str) -> "Agent":
        # Some servers refuse a conversation with an empty turn in it.
        exchange = (Message("user", prompt), Message("assistant", reply or "…"))
        return replace(self, conversation=self.conversation + exchange)
