"""An agent: a seat, a model and a conversation. Agents are immutable."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from msgspec import structs

from moot.answers import Kind
from moot.models import ContextOverflow, Draw, Message, Model, Reply, Request
from moot.teams.memory import Conversation
from moot.teams.team import Team
from moot.teams.transcript import Turn

FOLLOW_UP_TOKENS = 48


@dataclass(frozen=True)
class Context:
    """What all the agents working on one question have in common."""

    model: Model
    kind: Kind
    team: Team
    follow_up: str | None
    """The prompt that asks for the bare answer, or None to do without."""


class TurnResult(NamedTuple):
    """What asking an agent returns."""

    turn: Turn
    agent: "Agent"
    """The same agent, with a conversation that is one turn longer."""


@dataclass(frozen=True)
class Agent:
    context: Context
    seat: int
    draw: Draw
    role: str
    model: str
    system: str
    examples: tuple[Conversation, ...] = ()
    """What it remembers from before this question, oldest first."""
    conversation: Conversation = ()

    async def ask(
        self, prompt: str, action: str = "answer", heard: Sequence[Turn] = ()
    ) -> TurnResult:
        """Get a reply and read its answer. `heard` records whose replies the prompt quotes."""
        reply, turn, agent = await self._speak(prompt, action, heard)
        if not turn.refused:
            answer = self._read(reply)
            turn = structs.replace(turn, answer=answer)
            if answer is None and (follow_up := self.context.follow_up):
                answer = await agent._after(prompt, reply.text)._follow_up(follow_up, reply)
                turn = structs.replace(turn, answer=answer, forced=answer is not None)
        return TurnResult(turn, agent._after(prompt, turn.said))

    async def remark(self, prompt: str, action: str, heard: Sequence[Turn] = ()) -> TurnResult:
        """Get a reply that is not an answer to the question, such as a critique or a ranking."""
        _, turn, agent = await self._speak(prompt, action, heard)
        return TurnResult(structs.replace(turn, remark=True), agent._after(prompt, turn.text))

    async def _speak(
        self, prompt: str, action: str, heard: Sequence[Turn]
    ) -> tuple[Reply, Turn, "Agent"]:
        team = self.context.team
        reply, agent = await self._call(prompt, team.temperature, team.max_tokens)
        turn = Turn(
            self.seat,
            self.role,
            self.model,
            action,
            prompt=prompt,
            text=reply.text,
            heard=tuple(sorted(peer.seat for peer in heard)),
            cut_off=reply.finish == "length",
            refused=reply.finish == "refusal",
            dropped=self._length - agent._length,
        )
        return reply, turn, agent

    async def _follow_up(self, prompt: str, unread: Reply) -> str | None:
        """Ask for the bare answer, after a reply from which none could be read."""
        kind = self.context.kind
        grammar = kind.grammar and f'root ::= "Final answer: " ({kind.grammar})'
        # A model that thinks first needs room to do so again, and an open answer can be long.
        team = self.context.team
        wordy = unread.reasoning or team.thinks(self.model, defaults=1) or kind.open_ended
        room = team.max_tokens if wordy else FOLLOW_UP_TOKENS
        try:
            reply, _ = await self._call(prompt, 0.0, room, grammar)
        except ContextOverflow:
            return None
        if reply.finish == "refusal":
            return None
        return self._read(reply)

    def _read(self, reply: Reply) -> str | None:
        kind = self.context.kind
        # Small models echo the request, and "one number" must not be read as 1.
        text = reply.text.replace(f'"Final answer:" and {kind.form}', "")
        return kind.read(text, cut_off=reply.finish == "length")

    async def _call(
        self, prompt: str, temperature: float, max_tokens: int, grammar: str | None = None
    ) -> tuple[Reply, "Agent"]:
        """Call the model. Also returns the agent, shortened if the context overflowed."""
        agent = self
        while True:
            earlier = chain(*agent.examples, agent.conversation)
            messages = (Message("system", self.system), *earlier, Message("user", prompt))
            request = Request(
                self.model,
                messages,
                self.draw,
                temperature,
                max_tokens,
                grammar,
                thinking=self.context.team.thinking or None,
            )
            try:
                return await self.context.model.complete(request), agent
            except ContextOverflow:
                if not agent.examples and len(agent.conversation) <= 2:
                    raise
                agent = agent._shorter()

    def _shorter(self) -> "Agent":
        """This agent without its oldest examples, or else its oldest round. The question stays."""
        if self.examples:
            # An eighth at a time, so that a long memory finds its size in a few tries.
            return replace(self, examples=self.examples[max(1, len(self.examples) // 8) :])
        return replace(self, conversation=self.conversation[:1] + self.conversation[3:])

    @property
    def _length(self) -> int:
        return len(self.examples) + len(self.conversation) // 2

    def _after(self, prompt: str, reply: str) -> "Agent":
        # Some servers refuse a conversation with an empty turn in it.
        exchange = (Message("user", prompt), Message("assistant", reply or "…"))
        return replace(self, conversation=self.conversation + exchange)
