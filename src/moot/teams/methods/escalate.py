"""Cheap agents answer first, and only a question that they disagree on goes further."""

from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import Group, Team
from moot.teams.transcript import Decision


@method
async def escalate(task: Task, *, agents: Group = 2, to: Team | None = None) -> Decision:
    """With no target, more agents join in a vote. If the target has no answer, the scouts vote."""
    opening = task.prompt("opening")
    scouts, _ = await task.round(task.agent(seat, "scout").ask(opening) for seat in range(agents))
    if await task.unanimous(scouts):
        return await task.vote(scouts)
    if to is None:
        seats = range(agents, 2 * agents + 1)
        more, _ = await task.round(task.agent(seat).ask(opening) for seat in seats)
        return await task.vote(scouts + more)
    decision = await task.hand_over(to)
    if decision.answer is None:
        return await task.vote(scouts) if await task.groups(scouts) else decision
    # The target counts as one more voice, or the hardest questions would look unanimous.
    voices = len(await task.backers(decision.answer, scouts)) + decision.agreement
    return Decision(decision.answer, decision.status, voices / (agents + 1), decision.reply)
