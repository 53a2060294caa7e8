"""Agents that answer alone: the baselines that any other team has to beat."""

from moot.teams.registry import method
from moot.teams.task import Task, Ties
from moot.teams.team import Agents
from moot.teams.transcript import Decision


@method
async def single(task: Task) -> Decision:
    """One agent, one call."""
    return await vote(task, agents=1)


@method
async def vote(task: Task, *, agents: Agents = 5, ties: Ties = "draw") -> Decision:
    """Independent answers, then a vote (Wang et al., arXiv 2203.11171)."""
    opening = task.prompt("opening")
    turns, _ = await task.round(task.agent(seat).ask(opening) for seat in range(agents))
    return await task.vote(turns, ties)
