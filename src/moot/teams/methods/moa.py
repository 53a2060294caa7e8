"""A mixture of agents: layers of proposers, then an aggregator (Wang et al., arXiv 2406.04692)."""

from collections.abc import Sequence

from moot.teams.agent import Agent, TurnResult
from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import Agents, Rounds
from moot.teams.transcript import Decision, Turn


@method
async def moa(task: Task, *, agents: Agents = 3, layers: Rounds = 2) -> Decision:
    """Each layer starts afresh from the replies of the one before, its own seat's among them."""
    proposers = [task.agent(seat, "proposer") for seat in range(agents)]
    turns, _ = await task.round(proposer.ask(task.prompt("opening")) for proposer in proposers)
    for _layer in range(1, layers):
        turns, _ = await task.round(_aggregate(task, proposer, turns) for proposer in proposers)
    aggregator = task.agent(agents, "aggregator", model=-1)
    (final,), _ = await task.round([_aggregate(task, aggregator, turns)])
    return await (task.vote(turns) if final.answer is None else task.decided_by(final, turns))


async def _aggregate(task: Task, agent: Agent, below: Sequence[Turn]) -> TurnResult:
    prompt = task.prompt("aggregate", peers=task.quote(below, agent))
    return await agent.ask(prompt, "aggregate", below)
