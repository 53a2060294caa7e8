"""One step of learning from feedback in language: a forward pass, then a backward one."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from moot.common.tasks import settle
from moot.questions import Question
from moot.teams.agent import Agent, TurnResult
from moot.teams.memory import Example, Memory, agent_name
from moot.teams.methods.network import DEFAULT_PAGE, delivered
from moot.teams.prompts import quotation
from moot.teams.task import Task
from moot.teams.team import Team
from moot.teams.transcript import Score, Turn

CHARACTERS_PER_WORD = 8


class Feedback(NamedTuple):
    outcome: str
    """How the agent, or its team, did."""
    request: str
    """What it is to do about that."""


class Teacher(Protocol):
    async def __call__(self, task: Task, own: Turn, leader: Turn) -> Feedback: ...


async def learn(task: Task, teacher: Teacher) -> Team:
    """Train the task's team on its question, and return it with its new memory."""
    task.training = True
    decision = await task.run()
    dropout = task.team.options.get("dropout", 0) if task.team.method == "network" else 0
    speakers = dict(task.speakers)
    layers = [[turn for turn in turns if turn.seat in speakers] for turns in layers_of(task.rounds)]
    answers = {turn.seat: turn for layer in layers for turn in layer}
    leader = Turn(0, "team", "", "answer", text=decision.reply, answer=decision.answer)

    async def give_feedback(agent: Agent, above: Sequence[Turn]) -> TurnResult:
        outcome, request = await teacher(task, answers[agent.seat], leader)
        heard = delivered(task, [turn for turn in above if turn.text], agent, dropout)
        advice = [task.prompt("advice", peers=task.quote(heard, agent))] if heard else []
        return await agent.remark("\n\n".join([outcome, *advice, request]), "feedback", heard)

    above: list[Turn] = []
    taught: list[Agent] = []
    for layer in filter(None, reversed(layers)):
        above, agents = await task.round(give_feedback(speakers[t.seat], above) for t in layer)
        taught = agents + taught
    memories = await settle(_memory(task, agent) for agent in taught)
    names = (agent_name(agent.seat) for agent in taught)
    learned = dict(zip(names, memories, strict=True))
    return replace(task.team, memory=task.team.memory | learned)


def layers_of(rounds: Sequence[Sequence[Turn]]) -> list[list[Turn]]:
    """Each seat's last answer, grouped by round. Those who answer later stand above the others."""
    last = {
        turn.seat: (number, turn)
        for number, turns in enumerate(rounds)
        for turn in turns
        if not (turn.remark or turn.error)
    }
    layers = ([turn for n, turn in last.values() if n == number] for number in range(len(rounds)))
    return [layer for layer in layers if layer]


def known_text(question: Question) -> str:
    """The right answer as feedback states it."""
    options = dict(zip(ascii_uppercase, question.choices, strict=False))
    return " or ".join(f"{a} ({options[a]})" if a in options else a for a in question.answers)


def score_text(task: Task, score: Score | None) -> str:
    """A score, with any reason for it, as feedback states it."""
    score = score or Score(0.0)
    named = ", ".join(f"{name} {value:g}" for name, value in score.parts.items())
    reason = score.explanation and quotation(score.explanation)
    return task.prompt(
        "was_scored", known=f"{score.value:g}{named and f' ({named})'}", reply=reason
    )


async def _memory(task: Task, agent: Agent) -> Memory:
    before = task.team.memory.get(agent_name(agent.seat), Memory())
    if "history" in task.team.memory_kinds:
        kept = before.history[agent.context.forgotten :]
        return replace(before, history=(*kept, Example.of(agent.context.conversation)))
    page = task.team.options["page"] if task.team.method == "network" else DEFAULT_PAGE
    prompt = task.prompt("rewrite_notes", words=str(page // CHARACTERS_PER_WORD))
    turn, _ = await agent.remark(prompt, "notes")
    if turn.cut_off or turn.refused or not any(map(str.isalnum, turn.text)):
        return before
    return replace(before, notes=_cut_to_page(turn.text, page))


def _cut_to_page(notes: str, page: int) -> str:
    """The notes up to the last line or sentence that fits the page."""
    if len(notes) <= page:
        return notes
    end = max(notes.rfind(mark, 0, page + 1) for mark in ("\n", ". "))
    return notes[: end + 1 if end > page // 2 else page].strip()
