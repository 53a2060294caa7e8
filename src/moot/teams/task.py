"""What a method works with: one question, agents to put it to, and ways to combine them."""

import random
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from string import ascii_uppercase
from typing import Literal

from moot.common.hashing import digest
from moot.common.tasks import settle
from moot.models import Draw, Model
from moot.questions import Question
from moot.teams.agent import Agent, Said, Setting
from moot.teams.memory import Memory, agent_name
from moot.teams.prompts import PROMPTS, fill, quotation
from moot.teams.team import Team
from moot.teams.transcript import Decision, Turn

Ties = Literal["draw", "wrong"]
OnRound = Callable[[Sequence[Sequence[Turn]]], None]


class Task:
    def __init__(
        self,
        team: Team,
        question: Question,
        model: Model,
        seed: int,
        trial: int,
        on_round: OnRound | None = None,
    ) -> None:
        self.team = team
        self.question = question
        self.kind = team.form.kind_for(question)
        self.posed = posed(question, team.form.instruction)
        self.rounds: list[tuple[Turn, ...]] = []
        self._seed, self._trial = seed, trial
        self._on_round = on_round
        self._prompts = {**PROMPTS, **team.prompts}
        self._common = {
            "question": self.posed,
            "form": self.kind.form,
            "format": fill(self._prompts["format"], form=self.kind.form),
            "field": question.field or self._prompts["any_field"],
        }
        follow_up = self.prompt("follow_up") if team.follow_up else None
        self._setting = Setting(model, self.kind, team.temperature, team.max_tokens, follow_up)

    def prompt(self, name: str, **values: str) -> str:
        """A named prompt, with `{question}`, `{format}` and the given values filled in."""
        return fill(self._prompts[name], **{**self._common, **values})

    def agent(
        self, seat: int, role: str = "neutral", persona: str = "", model: int | None = None
    ) -> Agent:
        """A fresh agent. The same seat, persona and prompts give the same calls in any team.

        It takes the team's models in turn, by `model` if that is given and else by its seat,
        and it has whatever its seat learned in training.
        """
        name = self.team.models[(seat if model is None else model) % len(self.team.models)]
        draw = Draw(self._seed, self._trial, self.question.id, seat)
        memory = self.team.memory.get(agent_name(seat), Memory())
        system = self.prompt("system", persona=persona)
        if memory.notes.strip():
            system += "\n\n" + self.prompt("notes", notes=memory.notes)
        examples = tuple(tuple(example.messages()) for example in memory.history)
        return Agent(self._setting, draw, role, name, system, examples)

    def rng(self, *purpose: str | int) -> random.Random:
        """Seeded by the draw and the purpose, and not by the team, so that teams share calls."""
        return random.Random(digest(self._seed, self._trial, self.question.id, purpose))

    def quote(self, turns: Sequence[Turn], reader: Agent) -> str:
        """The replies as nameless quotations, in an order drawn for this reader."""
        order = self.rng("order", reader.seat, len(self.rounds)).sample(turns, len(turns))
        return "\n".join(quotation(turn.said) for turn in order)

    async def round(self, asks: Iterable[Awaitable[Said]]) -> tuple[list[Turn], list[Agent]]:
        """Let the agents speak at the same time, and record it as the transcript's next round."""
        said = await settle(asks)
        self.rounds.append(tuple(turn for turn, _ in said))
        if self._on_round:
            self._on_round(self.rounds)
        return [turn for turn, _ in said], [agent for _, agent in said]

    async def vote(self, turns: Sequence[Turn], ties: Ties = "draw") -> Decision:
        """The most frequent answer. Equivalent answers pool their votes; unread ones abstain."""
        answers = await self.kind.pool([turn.answer for turn in turns])
        votes = Counter(answer for answer in answers if answer is not None)
        most = max(votes.values(), default=0)
        split = len(turns) > 1 and most <= len(turns) / 2
        if (
            self.kind.open_ended
            and split
            and ties == "draw"
            and (merged := await self._merge(turns))
        ):
            return merged
        if not votes:
            return await self.decided_by(max(turns, key=lambda turn: turn.cut_off), turns)
        leaders = [answer for answer, count in votes.items() if count == most]
        agreement = most / len(turns)
        if ties == "wrong" and (len(leaders) > 1 or most < min(2, len(turns))):
            return Decision(None, "tie", agreement)
        winner = self.rng("tie").choice(leaders)
        reply = turns[answers.index(winner)].said
        return Decision(winner, "tie" if len(leaders) > 1 else "ok", agreement, reply)

    async def _merge(self, turns: Sequence[Turn]) -> Decision | None:
        """Free text rarely matches word for word, so one more agent picks or merges."""
        chair = self.agent(max(turn.seat for turn in turns) + 1, "chair", model=0)
        prompt = self.prompt("merge", peers=self.quote(turns, chair))
        (final,), _ = await self.round([chair.ask(prompt, "merge", turns)])
        return await self.decided_by(final, turns) if final.answer is not None else None

    async def decided_by(self, final: Turn, others: Sequence[Turn]) -> Decision:
        """One agent's answer as the team's, with the share of the others that agree."""
        if final.answer is None:
            return Decision(None, "truncated" if final.cut_off else "unparsed", 0.0, final.text)
        _, *answers = await self.kind.pool([turn.answer for turn in (final, *others)])
        return Decision(final.answer, "ok", answers.count(final.answer) / len(others), final.said)

    async def unanimous(self, turns: Sequence[Turn]) -> bool:
        answers = set(await self.kind.pool([turn.answer for turn in turns]))
        return len(answers) == 1 and None not in answers


def posed(question: Question, instruction: str) -> str:
    """The question as agents see it, with its instruction and options."""
    options = zip(ascii_uppercase, question.choices, strict=False)
    parts = (instruction, question.text, "\n".join(f"{key}) {text}" for key, text in options))
    return "\n\n".join(part for part in parts if part)
