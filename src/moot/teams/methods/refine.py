"""One agent drafts, criticises its draft and rewrites it (Madaan et al., arXiv 2303.17651)."""

from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import Rounds
from moot.teams.transcript import Decision


@method
async def refine(task: Task, *, rounds: Rounds = 2) -> Decision:
    """Criticise and rewrite a draft up to `rounds` times, or until the critique says to keep it."""
    drafts, (writer,) = await task.round([task.agent(0, "writer").ask(task.prompt("opening"))])
    for _ in range(rounds):
        (critique,), (writer,) = await task.round(
            [writer.remark(task.prompt("criticise"), "critique")]
        )
        if drafts[-1].answer is not None and critique.stated("Verdict")[:1] == ["keep"]:
            break
        (draft,), (writer,) = await task.round([writer.ask(task.prompt("rewrite"), "rewrite")])
        drafts.append(draft)
    readable = [draft for draft in drafts if draft.answer is not None]
    return await task.decided_by((readable or drafts)[-1], drafts)
