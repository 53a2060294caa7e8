"""A round table whose vote is weighted by confidence (Chen et al., arXiv 2309.13007)."""

import re
from collections.abc import Mapping, Sequence

from moot.teams.agent import Agent, TurnResult
from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import Rounds, SeveralAgents
from moot.teams.transcript import Decision, Turn

WEIGHTS = {"low": 0.1, "some": 0.3, "high": 0.5, "very_high": 0.8, "full": 1.0}
"""The paper's table, which allows for models being too sure of themselves."""


@method
async def reconcile(task: Task, *, agents: SeveralAgents = 3, rounds: Rounds = 2) -> Decision:
    """Agents discuss until all agree, or for `rounds`, and then vote by their stated confidence."""
    members = [task.agent(seat, "member") for seat in range(agents)]
    turns, members = await task.round(member.ask(task.prompt("opening")) for member in members)
    for number in range(rounds + 1):
        if await task.unanimous(turns):
            return await task.vote(turns)
        # Asked for apart from the answer, so that neither can be taken for the other.
        remarks, _ = await task.round(
            member.remark(task.prompt("confidence"), "confidence") for member in members
        )
        percents = {remark.seat: _percent(remark) for remark in remarks}
        if number < rounds:
            turns, members = await task.round(_discuss(task, m, turns, percents) for m in members)
    weights = {seat: WEIGHTS[_level(percent or 0)] for seat, percent in percents.items()}
    task.note("weight", {seat: f"{weight:g}" for seat, weight in weights.items()})
    return await task.vote(turns, weights=weights)


async def _discuss(
    task: Task, member: Agent, turns: Sequence[Turn], percents: Mapping[int, float | None]
) -> TurnResult:
    peers = [turn for turn in turns if turn.seat != member.seat]
    captions = {
        seat: task.prompt(f"{_level(percent)}_confidence")
        for seat, percent in percents.items()
        if percent is not None
    }
    groups = await task.groups(peers) + [[turn] for turn in peers if turn.answer is None]
    task.rng("groups", member.seat, len(task.rounds)).shuffle(groups)
    quoted = "\n\n".join(
        task.prompt("group", peers=task.quote(group, member, captions)) for group in groups
    )
    return await member.ask(task.prompt("discuss", peers=quoted), "discuss", peers)


def _percent(remark: Turn) -> float | None:
    """Read a confidence such as "80%", "0.8" or "8/10". With no label it needs a percent sign."""
    bare = remark.text.strip() if "%" in remark.text else ""
    stated = (remark.stated("Confidence") or [bare])[0]
    if not (match := re.fullmatch(r"(\d*\.?\d+)(?:(%)|/([1-9]\d*))?", stated)):
        return None
    number = float(match[1])
    percent = 100 * number / float(match[3] or (100 if match[2] or number > 1 else 1))
    return round(percent, 6) if percent <= 100 else None


def _level(percent: float) -> str:
    return list(WEIGHTS)[sum((percent > 60, percent >= 80, percent >= 90, percent == 100))]
