"""Cheap agents answer first, and only a question that they disagree on goes further."""

from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import SeveralAgents, Team
from moot.teams.transcript import Decision


@method
async def escalate(task: Task, *, agents: SeveralAgents = 2, to: Team | None = None) -> Decision:
    """If the first agents disagree, hand the question to the target, or else ask more agents."""
    opening = task.prompt("opening")
    first, _ = await task.round(task.agent(seat, "scout").ask(opening) for seat in range(agents))
    if await task.unanimous(first):
        return await task.vote(first)
    if to is None:
        seats = range(agents, 2 * agents + 1)
        more, _ = await task.round(task.agent(seat).ask(opening) for seat in seats)
        return await task.vote(first + more)
    decision = await task.hand_over(to)
    if decision.answer is None:
        return await task.vote(first) if await task.groups(first) else decision
    # The target counts as one more voice, or the hardest questions would look unanimous.
    voices = len(await task.backers(decision.answer, first)) + decision.agreement
    return Decision(decision.answer, decision.status, voices / (agents + 1), decision.reply)
