"""Agents that answer alone: the baselines that any other team has to beat."""

from moot.settings import Count
from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import Agents
from moot.teams.transcript import Decision, Turn
from moot.teams.voting import Ties


@method
async def single(task: Task) -> Decision:
    """One agent, one call."""
    return await vote(task, agents=1)


@method
async def vote(
    task: Task, *, agents: Agents = 5, lead: Count | None = None, ties: Ties = "draw"
) -> Decision:
    """Independent answers, then a vote (Wang et al., arXiv 2203.11171).

    With `lead`, agents are asked only until one answer is that many votes ahead.
    """
    opening = task.prompt("opening")
    turns: list[Turn] = []
    while more := await _still_needed(task, turns, agents - len(turns), lead):
        seats = range(len(turns), len(turns) + more)
        answers, _ = await task.round(task.agent(seat).ask(opening) for seat in seats)
        turns += answers
    return await task.vote(turns, ties)


async def _still_needed(task: Task, turns: list[Turn], left: int, lead: int | None) -> int:
    """How many more agents to ask: the fewest whose answers could settle the vote."""
    if lead is None:
        return left
    first, second, *_ = *map(len, await task.groups(turns)), 0, 0
    gap = first - second
    return 0 if gap >= lead or gap > left else min(lead - gap, left)
