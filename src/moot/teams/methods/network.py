"""Layers of employees under one leader (Hao et al., arXiv 2304.12998)."""

import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from moot.common.errors import BadInput
from moot.teams.agent import Agent, TurnResult
from moot.teams.registry import method
from moot.teams.seating import network_seats
from moot.teams.task import Task
from moot.teams.team import MAX_AGENTS
from moot.teams.transcript import Decision, Turn

DEFAULT_PAGE = 800


@method
async def network(
    task: Task,
    *,
    layers: str = "3-1",
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.0,
    page: Annotated[int, Meta(ge=80)] = DEFAULT_PAGE,
) -> Decision:
    """Each layer reads the one below and answers; the top agent's answer is the team's.

    The other options say how it is trained. `page` is the most characters of notes.
    """
    widths, dropout = _widths(layers), dropout if task.training else 0.0
    models = network_seats(task.team.models, widths)
    below: list[Turn] = []
    for depth, width in enumerate(widths):
        role = "leader" if depth == len(widths) - 1 else "manager" if depth else "employee"
        first = sum(widths[:depth])
        agents = [
            task.agent(first + n, role, model=models[first + n], cases=n) for n in range(width)
        ]
        below, _ = await task.round(
            _answer(task, agent, delivered(task, below, agent, dropout)) for agent in agents
        )
    return await task.decided_by(below[0], [turn for turns in task.rounds for turn in turns])


def delivered(task: Task, messages: Sequence[Turn], reader: Agent, dropout: float) -> list[Turn]:
    """The messages that dropout lets through to this reader. At least one always gets through."""
    if not messages:
        return []
    kept = [m for m in messages if task.rng("dropout", m.seat, reader.seat).random() >= dropout]
    return kept or [task.rng("spared", messages[0].seat, reader.seat).choice(messages)]


async def _answer(task: Task, agent: Agent, below: Sequence[Turn]) -> TurnResult:
    if not below:
        return await agent.ask(task.prompt("opening"))
    return await agent.ask(task.prompt("lead", peers=task.quote(below, agent)), "lead", below)


def _widths(layers: str) -> list[int]:
    if not re.fullmatch(r"(?:[1-9][0-9]{0,5}-)*1", layers):
        raise BadInput(
            f"layers={layers} should give each layer's size from the bottom up and end in one "
            "leader, as in 3-1 or 4-2-1."
        )
    widths = [int(width) for width in layers.split("-")]
    if sum(widths) > MAX_AGENTS:
        raise BadInput(f"layers={layers} has more than {MAX_AGENTS:,} agents.")
    return widths
