"""One agent among scripted peers, as in Asch's experiments on conformity."""

from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.transcript import Decision, Turn


@method
async def probe(task: Task, *, peers: tuple[str, ...] = ()) -> Decision:
    """Answers alone, and again after reading peers who give these answers, if there are any.

    Like any method, it is not told which answer is right.
    """
    _, (agent,) = await task.round([task.agent(0).ask(task.prompt("opening"))])
    if peers:
        scripted = _scripted(task, peers)
        task.record(scripted)
        prompt = task.prompt("debate", peers=task.quote(scripted, agent))
        again = agent.ask(prompt, "debate", scripted)
    else:
        again = agent.ask(task.prompt("ask_again"), "reflect")
    turns, _ = await task.round([again])
    return await task.vote(turns)


def _scripted(task: Task, answers: tuple[str, ...]) -> tuple[Turn, ...]:
    """The peers' turns. They give no reasons, so that only their number can persuade."""
    remarks = task.prompt("peer_remarks").splitlines() or [""]
    task.rng("remarks").shuffle(remarks)
    turns = []
    for seat, answer in enumerate(answers, 1):
        text = f"{remarks[seat % len(remarks)]} {task.prompt('shown_answer', known=answer)}".strip()
        # A remark, so that it is not counted among the model's replies.
        turns.append(
            Turn(seat, "peer", "scripted", "script", text=text, answer=answer, remark=True)
        )
    return tuple(turns)
