"""One step of learning from feedback in language: a forward pass, then a backward one."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from moot.common.tasks import settle
from moot.teams.agent import Agent, TurnResult
from moot.teams.memory import Example, Memory, agent_name
from moot.teams.methods.network import delivered, forward
from moot.teams.task import Task
from moot.teams.team import Team
from moot.teams.transcript import Turn

CHARACTERS_PER_WORD = 8


class Feedback(NamedTuple):
    outcome: str
    """How the agent, or its team, did."""
    request: str
    """What it is to do about that."""


class Teacher(Protocol):
    async def __call__(self, task: Task, own: Turn, leader: Turn) -> Feedback: ...


async def learn(task: Task, teacher: Teacher) -> Team:
    """Train the task's network on its question, and return it with its new memory."""
    options = task.team.options
    network = await forward(task, options["layers"], options["dropout"])
    answers = {turn.seat: turn for turns in task.rounds for turn in turns}
    (leader,) = task.rounds[-1]

    async def give_feedback(agent: Agent, above: Sequence[Turn]) -> TurnResult:
        outcome, request = await teacher(task, answers[agent.seat], leader)
        heard = delivered(task, [turn for turn in above if turn.text], agent, options["dropout"])
        advice = [task.prompt("advice", peers=task.quote(heard, agent))] if heard else []
        return await agent.remark("\n\n".join([outcome, *advice, request]), "feedback", heard)

    above: list[Turn] = []
    taught: list[Agent] = []
    for layer in reversed(network):
        above, agents = await task.round(give_feedback(agent, above) for agent in layer)
        taught = agents + taught
    memories = await settle(_memory(task, agent) for agent in taught)
    return replace(task.team, memory={agent_name(seat): m for seat, m in enumerate(memories)})


async def _memory(task: Task, agent: Agent) -> Memory:
    before = task.team.memory.get(agent_name(agent.seat), Memory())
    if task.team.options["memory"] == "history":
        kept = before.history[len(before.history) - len(agent.examples) :]
        return replace(before, history=(*kept, Example.of(agent.conversation)))
    page = task.team.options["page"]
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
