"""What a method works with: one question, agents to put it to, and ways to combine them."""

import dataclasses
import inspect
import random
import traceback
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from string import ascii_uppercase
from typing import Literal, cast

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from moot.answers import Composite, Record
from moot.common.errors import BadInput, MootError, blame, unknown
from moot.common.hashing import digest
from moot.common.tasks import settle
from moot.common.text import brief
from moot.models import CallFailed, Draw, Model
from moot.questions import Question
from moot.settings import DEFAULT_TEMPERATURE
from moot.teams.adversary import Briefed
from moot.teams.agent import Agent, Context, TurnResult
from moot.teams.memory import Example, Exchange, Memory, agent_name
from moot.teams.parts import vote_by_part
from moot.teams.prompts import PROMPTS, fill, quotation
from moot.teams.recall import Recall
from moot.teams.registry import method_named
from moot.teams.team import Team
from moot.teams.transcript import Decision, Status, Turn

Ties = Literal["draw", "wrong"]
OnRound = Callable[[Sequence[Sequence[Turn]]], None]


class Task:
    """One question being answered by one team. A method never sees the known answer."""

    def __init__(
        self,
        team: Team,
        question: Question,
        model: Model,
        seed: int,
        trial: int,
        on_round: OnRound | None = None,
        first_seat: int = 0,
        scored: bool = False,
        decoy: str | None = None,
    ) -> None:
        self._adversaries = {number - 1 for number in team.adversary or ()}
        self.team = team = replace(team, adversary=UNSET) if team.adversary else team
        row = {name: deepcopy(question.row[name]) for name in question.readable}
        self.question = replace(question, answers=(), row=row)
        self.kind = team.form.kind_for(question)
        self.question_text = question_text(question, team.form.instruction)
        self.rounds: list[tuple[Turn, ...]] = []
        self._seed, self._trial, self._first_seat = seed, trial, first_seat
        self._on_round = on_round
        self._method = method_named(team.method)
        self._prompts = {**PROMPTS, **self._method.prompts, **team.prompts}
        self.training = False
        """Whether the answer will be given feedback. Only then does a network drop messages."""
        self._recall = Recall(team, self.question, scored=scored or question.graded)
        labels = self._recall.shortlist()
        shortlist = dataclasses.replace(self.kind, options=labels) if labels else None
        form = (shortlist or self.kind).form
        self._common = {
            "question": self.question_text,
            "form": form,
            "format": fill(self._prompts["format"], form=form),
            "field": question.field or self._prompts["any_field"],
        }
        asks_again = "repair" if isinstance(self.kind, Record) else "follow_up"
        follow_up = self.prompt(asks_again) if team.follow_up else None
        instruction = shared_format = ""
        if team.is_direct:
            # What is the same for every row moves to the system message.
            instruction, shared_format = team.form.instruction, self.prompt("direct_format")
            self._common |= {"question": question_text(question, ""), "format": ""}
        self._context = Context(
            model,
            self.kind,
            team,
            follow_up,
            instruction,
            shared_format,
            shortlist,
            self._recall.classify,
        )
        self._planted = self._context
        if self._adversaries:
            assert decoy is not None, "only a run on known answers takes a team with an adversary"
            briefed = Briefed(model, self.prompt("adversary", known=decoy))
            # A shortlist may lack the label that it must give.
            self._planted = dataclasses.replace(self._context, model=briefed, shortlist=None)
        self._descriptions = self._described((shortlist or self.kind).options)
        self.speakers = self._context.speakers
        self._failure: CallFailed | None = None

    def _described(self, labels: Sequence[str]) -> str:
        """What these labels mean, as a paragraph of the system message."""
        texts = self.team.form.descriptions
        lines = [f'- "{one}": {" ".join(texts[one].split())}' for one in labels if one in texts]
        return self.prompt("descriptions", descriptions="\n".join(lines)) if lines else ""

    async def run(self) -> Decision:
        """Run the team's method, and report a bug in it as bad input that names the line."""
        team, method = self.team, self._method
        target = {method.target_option: team.target or None} if method.target_option else {}
        try:
            decision = await method.function(self, **team.options | target)
        except MootError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            # What a model or the journal raised only passed through the method.
            if any(frame.name == "complete" for frame in frames):
                raise
            raise blame(f"The method {team.method!r}", method.function, error) from error
        if self._failure and all(turn.error for turns in self.rounds for turn in turns):
            raise self._failure
        if not _is_decision(decision):
            raise BadInput(
                f"The method {team.method!r} returned {brief(repr(decision))}; it must return a "
                "Decision, as `await task.vote(turns)` gives, whose answer is text or None and "
                "whose confidence, if any, is from 0 to 1."
            )
        return decision

    def prompt(self, name: str, /, **values: str) -> str:
        """A named prompt, with `{question}`, `{format}` and the given values filled in."""
        if name not in self._prompts:
            raise unknown("prompt", name, self._prompts)
        return fill(self._prompts[name], **{**self._common, **values})

    def agent(
        self,
        seat: int,
        role: str = "neutral",
        persona: str = "",
        model: int | None = None,
        cases: int | None = None,
    ) -> Agent:
        """A fresh agent. The same seat, persona and prompts give the same calls in any team.

        It takes the team's models in turn, by `model` if that is given and else by its seat,
        and it has whatever its seat learned in training. Each seat recalls its own selection of
        cases, or that of the seat `cases`; the first seat's is the nearest.
        """
        name = self.team.models[(seat if model is None else model) % len(self.team.models)]
        draw = Draw(self._seed, self._trial, self.question.id, self._first_seat + seat)
        memory = self.team.memory.get(agent_name(seat), Memory())
        system = self.prompt("system", persona=persona)
        if memory.notes.strip():
            system += "\n\n" + self.prompt("notes", notes=memory.notes)
        if memory.lessons:
            listed = "\n".join(f"- {lesson.text}" for lesson in memory.lessons)
            system += "\n\n" + self.prompt("lessons", notes=listed)
        # After the notes, which a server can cache, since a shortlist differs by row.
        if self._descriptions:
            system += "\n\n" + self._descriptions
        if self.question.system:
            system += "\n\n" + self.question.system
        selection = self._first_seat + (seat if cases is None else cases)
        recalled = self._recall.cases(selection, lambda: self.rng("cases", selection))
        shown = [
            (question_text(case.question, ""), self.as_reply(case.answer)) for case in recalled
        ]
        chat = (Example((Exchange(*pair),)) for pair in (*shown, *self.question.earlier))
        examples = tuple(tuple(example.messages()) for example in (*memory.history, *chat))
        as_shown = examples[len(memory.history) :][: len(shown)]
        context = self._planted if seat in self._adversaries else self._context
        return Agent(context, seat, draw, role, name, system, examples, recalled=as_shown)

    def as_reply(self, answer: str) -> str:
        """A known answer as an agent of this team would give it."""
        return answer if self.team.is_direct else self.prompt("shown_answer", known=answer)

    async def ask_members(self, seats: Iterable[int], samples: int = 1) -> list[Turn]:
        """Have the models in these seats answer as each would alone, and record it as a round.

        These are the calls that `fit` has seen. A member whose call fails abstains, unless all
        do. One that gives no probability is asked `samples` times in all, and its turn has the
        share of those that agree as its confidence.
        """
        members = await settle(self._ask_member(seat, samples) for seat in seats)
        self.record(turn for turns in members for turn in turns)
        turns = []
        for first, *others in members:
            if others and first.answer is not None:
                # As if one more sample had differed, since a few that agree are no certainty.
                share = (1 + len(await self.backers(first.answer, others))) / (len(others) + 2)
                first = replace(first, confidence=share)
            turns.append(first)
        return turns

    async def _ask_member(self, seat: int, samples: int) -> list[Turn]:
        models = self.team.models
        twins = models[:seat].count(models[seat])
        agent = self.agent(seat, "member", cases=twins * samples)

        async def ask(sample: int, context: Context) -> Turn:
            draw = replace(agent.draw, seat=self._first_seat + twins * samples + sample)
            place = seat + sample * len(models)
            if seat in self._adversaries:
                self._adversaries.add(place)
            asked = dataclasses.replace(agent, seat=place, draw=draw, context=context)
            try:
                return (await asked.ask(self.prompt("opening"))).turn
            except CallFailed as failure:
                self._failure = failure
                return Turn(place, agent.role, agent.model, "answer", error=str(failure))

        first = await ask(0, agent.context)
        if samples == 1 or first.confidence is not None or first.answer is None:
            return [first]
        sampled = replace(self.team, temperature=self.team.temperature or DEFAULT_TEMPERATURE)
        context = dataclasses.replace(agent.context, team=sampled)
        return [first, *await settle(ask(sample, context) for sample in range(1, samples))]

    def rng(self, *purpose: str | int) -> random.Random:
        """A random generator seeded by the question and purpose. It is the same in every team."""
        return random.Random(digest(self._seed, self._trial, self.question.id, purpose))

    def quote(
        self, turns: Sequence[Turn], reader: Agent, captions: Mapping[int, str] | None = None
    ) -> str:
        """The replies as nameless quotations, in an order drawn for this reader.

        `captions` has, by seat, a line to put above its reply.
        """
        above = {seat: f"{caption}\n" for seat, caption in (captions or {}).items()}
        order = self._shuffled(turns, reader)
        return "\n".join(above.get(turn.seat, "") + quotation(turn.said) for turn in order)

    def quote_tagged(self, turns: Sequence[Turn], reader: Agent) -> tuple[str, dict[str, Turn]]:
        """Like `quote`, under the tags R1, R2 and so on, with the turns by their lower-case tags.

        A bare number or letter could be taken for an answer to the question.
        """
        tagged = {f"r{n}": turn for n, turn in enumerate(self._shuffled(turns, reader), 1)}
        return "\n".join(f"{k.upper()}:\n{quotation(t.said)}" for k, t in tagged.items()), tagged

    def _shuffled(self, turns: Sequence[Turn], reader: Agent) -> list[Turn]:
        return self.rng("order", reader.seat, len(self.rounds)).sample(turns, len(turns))

    async def round(self, asks: Iterable[Awaitable[TurnResult]]) -> tuple[list[Turn], list[Agent]]:
        """Let the agents speak at the same time, and record it as the transcript's next round."""
        said = await settle(asks)
        self.record(turn for turn, _ in said)
        return [turn for turn, _ in said], [agent for _, agent in said]

    def record(self, turns: Iterable[Turn]) -> None:
        """Record turns that were taken one after another as the transcript's next round."""
        if recorded := tuple(turns):
            self.rounds.append(recorded)
            if self._on_round:
                self._on_round(self.rounds)

    def _declared_rounds(self) -> list[tuple[Turn, ...]]:
        """The rounds with each adversary named as one, which its method must not see."""
        if not isinstance(model := self._planted.model, Briefed):
            return self.rounds
        return [
            tuple(
                model.declared(turn) if turn.seat in self._adversaries else turn for turn in turns
            )
            for turns in self.rounds
        ]

    def note(self, action: str, texts: Mapping[int, str]) -> None:
        """Record the method's own findings, by seat, about agents that have spoken."""
        last = {turn.seat: turn for turns in self.rounds for turn in turns}
        self.record(
            Turn(seat, last[seat].role, last[seat].model, action, text=text, remark=True)
            for seat, text in texts.items()
        )

    async def hand_over(self, team: Team) -> Decision:
        """Let another team answer. Its rounds join this transcript, in the next free seats."""
        first = self._free_seat()

        def record(rounds: Sequence[Sequence[Turn]]) -> None:
            self.record(
                replace(t, seat=first + t.seat, heard=tuple(first + seat for seat in t.heard))
                for t in rounds[-1]
            )

        # On other models it makes the very calls that it would alone, and so can share them.
        spoken = {turn.model for turns in self.rounds for turn in turns}
        first_seat = self._first_seat + (0 if spoken.isdisjoint(team.all_models) else first)
        team = team.with_form(self.team.form)
        team = replace(team, follow_up=team.follow_up and self.team.follow_up)
        model = self._context.model
        task = Task(
            team,
            self.question,
            model,
            self._seed,
            self._trial,
            record,
            first_seat,
            self._recall.scored,
        )
        return await task.run()

    def _free_seat(self, turns: Sequence[Turn] = ()) -> int:
        return 1 + max((turn.seat for its in (*self.rounds, turns) for turn in its), default=-1)

    async def vote(
        self, turns: Sequence[Turn], ties: Ties = "draw", weights: Mapping[int, float] | None = None
    ) -> Decision:
        """The most frequent answer. Equivalent answers pool their votes; unread ones abstain.

        With `weights`, each seat has that many votes, and one that is left out has none. On
        several labels or a record, the vote is on each label or field.
        """

        def votes(voters: Sequence[Turn]) -> float:
            if weights is None:
                return len(voters)
            return round(sum(weights.get(turn.seat, 0) for turn in voters), 9)

        if isinstance(self.kind, Composite):
            drawn = self.rng("tie").sample(turns, len(turns))
            if by_part := vote_by_part(self.kind, drawn, weights):
                lost = ties == "wrong" and by_part.status == "tie"
                return Decision(None, "tie", by_part.agreement) if lost else by_part
        groups = await self._by_answer(turns)
        most = max(map(votes, groups), default=0)
        split = len(turns) > 1 and most <= votes(turns) / 2
        if (
            self.kind.open_ended
            and split
            and ties == "draw"
            and (merged := await self._merge(turns))
        ):
            return merged
        if not turns:
            return Decision(None, "unparsed", 0.0)
        if not groups:
            return await self.decided_by(max(turns, key=lambda turn: turn.cut_off), turns)
        leaders = [group for group in groups if votes(group) == most]
        winners = self.rng("tie").choice(leaders)
        agreement = len(winners) / len(turns)
        if ties == "wrong" and (len(leaders) > 1 or len(winners) < min(2, len(turns))):
            return Decision(None, "tie", agreement)
        status: Status = "tie" if len(leaders) > 1 else "ok"
        return Decision(winners[0].answer, status, agreement, winners[0].said)

    async def _merge(self, turns: Sequence[Turn]) -> Decision | None:
        """Have one more agent pick or merge free-text answers, which rarely match word for word."""
        chair = self.agent(self._free_seat(turns), "chair", model=0)
        prompt = self.prompt("merge", peers=self.quote(turns, chair))
        (final,), _ = await self.round([chair.ask(prompt, "merge", turns)])
        return await self.decided_by(final, turns) if final.answer is not None else None

    async def decided_by(self, final: Turn, others: Sequence[Turn]) -> Decision:
        """One agent's answer as the team's, with the share of the others that agree."""
        if final.answer is None:
            return Decision(None, "truncated" if final.cut_off else "unparsed", 0.0, final.text)
        others = others or [final]
        agreement = len(await self.backers(final.answer, others)) / len(others)
        return Decision(final.answer, "ok", agreement, final.said, final.confidence)

    async def backers(self, answer: str | None, turns: Sequence[Turn]) -> list[Turn]:
        """The turns that give this answer, or one that is equivalent."""
        _, *answers = await self.kind.pool([answer, *(turn.answer for turn in turns)])
        return [t for t, its in zip(turns, answers, strict=True) if answer and its == answer]

    async def groups(self, turns: Sequence[Turn]) -> list[list[Turn]]:
        """The turns grouped by answer, the largest group first. Unread ones are left out."""
        return sorted(await self._by_answer(turns), key=len, reverse=True)

    async def _by_answer(self, turns: Sequence[Turn]) -> list[list[Turn]]:
        groups: dict[str, list[Turn]] = {}
        answers = await self.kind.pool([turn.answer for turn in turns])
        for turn, answer in zip(turns, answers, strict=True):
            if answer is not None:
                groups.setdefault(answer, []).append(turn)
        return list(groups.values())

    async def unanimous(self, turns: Sequence[Turn]) -> bool:
        return [len(group) for group in await self._by_answer(turns)] == [len(turns)]


def _is_decision(value: object) -> bool:
    if isinstance(value, Decision):
        try:
            msgspec.convert(msgspec.structs.asdict(value), Decision)
        except msgspec.ValidationError:
            return False
        return True
    # Most often a missing `await`, which needs no second warning from Python.
    if inspect.iscoroutine(value):
        value.close()
    return False


def without_model(team: Team, question: Question) -> Task:
    """A task that only words prompts, and can make no call."""
    return Task(team, question, cast(Model, None), 0, 0)


def question_text(question: Question, instruction: str) -> str:
    """The question as agents see it, with its instruction and options."""
    options = zip(ascii_uppercase, question.choices, strict=False)
    parts = (instruction, question.text, "\n".join(f"{key}) {text}" for key, text in options))
    return "\n\n".join(part for part in parts if part)
