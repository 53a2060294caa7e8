"""An agent: a seat, a model and a conversation. Agents are immutable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

from msgspec import structs

from moot.answers import Composite, Kind, Record, split_reasoning
from moot.models import ContextOverflow, Draw, Message, Model, NotStored, Reply, Request
from moot.teams import direct
from moot.teams.memory import CLASSIFIER, Conversation
from moot.teams.prompts import fill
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
    instruction: str = ""
    direct_format: str = ""
    """In a direct team these two open the system message, where a server caches them."""
    shortlist: Kind | None = None
    """The kind with only the labels that are offered for this question, if not all are."""
    classify: Callable[[], tuple[str | None, float | None]] = lambda: (None, None)
    speakers: dict[int, "Agent"] = field(default_factory=dict)
    """By seat, the agent after its last answer, for training to give feedback to."""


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
    forgotten: int = 0
    """How many of its oldest examples it has dropped to fit the context."""
    recalled: tuple[Conversation, ...] = ()
    """Those of its examples that are cases, until its first turn has recorded them."""

    async def ask(
        self, prompt: str, action: str = "answer", heard: Sequence[Turn] = ()
    ) -> TurnResult:
        """Get a reply and read its answer. `heard` records whose replies the prompt quotes."""
        if self.model == CLASSIFIER:
            label, chance = self.context.classify()
            turn = Turn(self.seat, self.role, self.model, action, text=label or "", answer=label)
            return TurnResult(structs.replace(turn, confidence=chance), self)
        bare = self.context.team.is_direct
        reply, turn, agent = await self._speak(prompt, action, heard, bare=bare)
        if not turn.refused:
            turn = self._with_direct_answer(turn, reply) if bare else turn
            answer = self._read(reply) if turn.answer is None else turn.answer
            turn = structs.replace(turn, answer=answer)
            if (follow_up := self.context.follow_up) and (answer is None or _holds_thinking(reply)):
                again = await agent._after(prompt, reply.text)._follow_up(follow_up, reply)
                turn = self._with_follow_up(turn, reply, again) if again else turn
        agent = self.context.speakers[self.seat] = agent._after(prompt, turn.said)
        return TurnResult(turn, agent)

    async def remark(self, prompt: str, action: str, heard: Sequence[Turn] = ()) -> TurnResult:
        """Get a reply that is not an answer to the question, such as a critique or a ranking."""
        if self.model == CLASSIFIER:
            return TurnResult(Turn(self.seat, self.role, self.model, action, remark=True), self)
        _, turn, agent = await self._speak(prompt, action, heard)
        return TurnResult(structs.replace(turn, remark=True), agent._after(prompt, turn.text))

    async def _speak(
        self, prompt: str, action: str, heard: Sequence[Turn], *, bare: bool = False
    ) -> tuple[Reply, Turn, "Agent"]:
        team = self.context.team
        reply, agent = await self._call(prompt, team.temperature, team.max_tokens, bare=bare)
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
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            system="" if self.conversation else self._system_message(bare=bare),
            recalled=tuple(
                (case[0].content, case[1].content)
                for case in reversed(self.recalled)
                if case in agent.examples
            ),
        )
        return reply, turn, agent

    def _with_direct_answer(self, turn: Turn, reply: Reply) -> Turn:
        kind, text = self.context.kind, direct.unwrapped(reply.text)
        if isinstance(kind, Composite):
            if (answer := self._read(reply)) is None:
                return turn
            whole, fields = direct.probability_of_parts(reply, kind)
            return structs.replace(
                turn, answer=answer, confidence=whole, field_confidences=tuple(fields.items())
            )
        # What a schema or a grammar gave needs no interpreting.
        exact = text in direct.allowed_answers(kind) or text != reply.text
        answer = (kind.known(text) if exact else None) or kind.read(text, cut_off=turn.cut_off)
        confidence = (
            None
            if answer is None
            else direct.probability(reply, answer, self.context.shortlist or kind)
        )
        return structs.replace(turn, text=text, answer=answer, confidence=confidence)

    def _with_follow_up(self, turn: Turn, first: Reply, again: Reply) -> Turn:
        turn = structs.replace(
            turn,
            input_tokens=first.input_tokens + again.input_tokens,
            output_tokens=first.output_tokens + again.output_tokens,
        )
        answer = None if again.finish == "refusal" else self._read(again)
        return turn if answer is None else structs.replace(turn, answer=answer, forced=True)

    async def _follow_up(self, prompt: str, unread: Reply) -> Reply | None:
        """Ask for the bare answer, after a reply from which none could be read."""
        kind = self.context.shortlist or self.context.kind
        grammar = kind.grammar and f'root ::= "Final answer: " ({kind.grammar})'
        # A model that thinks first needs room to do so again, and an open answer can be long.
        team = self.context.team
        wordy = unread.reasoning or team.thinks(self.model, defaults=1) or kind.open_ended
        wordy = wordy or isinstance(kind, Composite)
        schema = kind.schema if isinstance(kind, Record) else None
        if isinstance(kind, Record):
            prompt = fill(prompt, reply=kind.problem(unread.text))
        room = team.max_tokens if wordy else FOLLOW_UP_TOKENS
        try:
            reply, _ = await self._call(
                prompt, 0.0, room, grammar, schema, stored_only=_holds_thinking(unread)
            )
        except (ContextOverflow, NotStored):
            return None
        return reply

    def _read(self, reply: Reply) -> str | None:
        kind = self.context.kind
        # Small models echo the request, and "one number" must not be read as 1.
        text = reply.text.replace(f'"Final answer:" and {kind.form}', "")
        return kind.read(text, cut_off=reply.finish == "length")

    async def _call(
        self,
        prompt: str,
        temperature: float,
        max_tokens: int,
        grammar: str | None = None,
        schema: dict[str, Any] | None = None,
        *,
        bare: bool = False,
        stored_only: bool = False,
    ) -> tuple[Reply, "Agent"]:
        """Call the model. Also returns the agent, shortened if the context overflowed."""
        agent, context, system = self, self.context, self._system_message(bare=bare)
        while True:
            earlier = chain(*agent.examples, agent.conversation)
            messages = (Message("system", system), *earlier, Message("user", prompt))
            request = Request(
                self.model,
                messages,
                self.draw,
                temperature,
                max_tokens,
                grammar,
                schema=schema,
                thinking=context.team.thinking_for(self.model),
                stored_only=stored_only,
            )
            try:
                return await context.model.complete(
                    self._direct(request) if bare else request
                ), agent
            except ContextOverflow:
                if not agent.examples and len(agent.conversation) <= 2:
                    raise
                agent = agent._shorter()

    def _system_message(self, *, bare: bool) -> str:
        context = self.context
        if not context.team.is_direct:
            return self.system
        asked = context.direct_format if bare else ""
        # A shortlist differs by row, so it comes after all that a server can cache.
        parts = (self.system, asked) if context.shortlist else (asked, self.system)
        return "\n\n".join(filter(None, (context.instruction, *parts)))

    def _direct(self, request: Request) -> Request:
        """The request, held to the bare answer and asking for its probability."""
        kind = self.context.shortlist or self.context.kind
        request = structs.replace(request, schema=direct.schema_for(kind), logprobs=True)
        if self.context.team.thinks(self.model) or kind.open_ended or isinstance(kind, Record):
            return request
        grammar = kind.grammar and f"root ::= {kind.grammar}"
        cap = min(request.max_tokens, direct.MAX_TOKENS)
        return structs.replace(request, grammar=grammar, max_tokens=cap)

    def _shorter(self) -> "Agent":
        """This agent without its oldest examples, or else its oldest round. The question stays."""
        if self.examples:
            # An eighth at a time, so that a long memory finds its size in a few tries.
            cut = max(1, len(self.examples) // 8)
            return replace(self, examples=self.examples[cut:], forgotten=self.forgotten + cut)
        return replace(self, conversation=self.conversation[:1] + self.conversation[3:])

    @property
    def _length(self) -> int:
        return len(self.examples) + len(self.conversation) // 2

    def _after(self, prompt: str, reply: str) -> "Agent":
        # Some servers refuse a conversation with an empty turn in it.
        exchange = (Message("user", prompt), Message("assistant", reply or "…"))
        # Spelled out, because `replace` takes several times as long and every turn comes here.
        return Agent(
            *(self.context, self.seat, self.draw, self.role, self.model, self.system),
            *(self.examples, self.conversation + exchange, self.forgotten),
        )


def _holds_thinking(reply: Reply) -> bool:
    """Whether an earlier release stored this reply with its thinking still in the text.

    Peers were shown the answer of its follow-up, if it got one. So it gets one now exactly if the
    journal has it, however it reads today, or every later round would be paid for again.
    """
    return not reply.reasoning and split_reasoning(reply.text)[0] != reply.text.strip()
