"""Two sides argue in turn before a moderator and a judge (Liang et al., arXiv 2305.19118)."""

from collections.abc import Sequence

from moot.teams.agent import Agent, TurnResult
from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import Rounds
from moot.teams.transcript import Decision, Turn


@method
async def judge(task: Task, *, rounds: Rounds = 3) -> Decision:
    """Two sides argue until they agree or a moderator picks one, or else a judge decides."""
    proponent, opponent = task.agent(0, "proponent"), task.agent(1, "opponent")
    case, proponent = await proponent.ask(task.prompt("opening"))
    objection, opponent = await _reply(task, opponent, "oppose", case)
    for number in range(1, rounds + 1):
        sides = [case, objection]
        task.record(sides)
        if await task.unanimous(sides):
            return await task.vote(sides)
        if number == rounds:
            break
        if winner := await _moderate(task, sides):
            return await task.decided_by(winner, sides)
        case, proponent = await _reply(task, proponent, "rebut", objection)
        objection, opponent = await _reply(task, opponent, "rebut", case)
    bench = task.agent(3, "judge", model=-1)
    prompt = task.prompt("rule", peers=task.quote(sides, bench))
    (ruling,), _ = await task.round([bench.ask(prompt, "rule", sides)])
    return await (task.vote(sides) if ruling.answer is None else task.decided_by(ruling, sides))


async def _reply(task: Task, side: Agent, action: str, other: Turn) -> TurnResult:
    return await side.ask(task.prompt(action, peers=task.quote([other], side)), action, [other])


async def _moderate(task: Task, sides: Sequence[Turn]) -> Turn | None:
    """Ask the moderator who has won. None unless it names exactly one side that has an answer."""
    moderator = task.agent(2, "moderator", model=-1)
    peers, tagged = task.quote_tagged(sides, moderator)
    prompt = task.prompt("moderate", peers=peers)
    (verdict,), _ = await task.round([moderator.remark(prompt, "moderate", sides)])
    winner = tagged.get(" ".join(verdict.stated("Verdict")))
    return winner if winner and winner.answer is not None else None
