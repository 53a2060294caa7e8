"""All answer, all rank the unnamed answers, and a chair writes the result (llm-council)."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from moot.teams.agent import Agent
from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import SeveralAgents
from moot.teams.transcript import Decision, Turn


@method
async def council(task: Task, *, agents: SeveralAgents = 3) -> Decision:
    """Members answer and rank the replies; a chair, told the best and worst, gives the answer."""
    members = [task.agent(seat, "member") for seat in range(agents)]
    turns, _ = await task.round(member.ask(task.prompt("opening")) for member in members)
    places = await _mean_places(task, members, turns)
    task.note("mean place", {seat: f"{place:.1f}" for seat, place in places.items()})
    chair = task.agent(agents, "chair", model=-1)
    prompt = task.prompt("chair", peers=task.quote(turns, chair, _captions(task, places)))
    (final,), _ = await task.round([chair.ask(prompt, "conclude", turns)])
    return await (task.vote(turns) if final.answer is None else task.decided_by(final, turns))


async def _mean_places(
    task: Task, members: Sequence[Agent], turns: Sequence[Turn]
) -> dict[int, float]:
    """Each seat's mean rank. Members rank afresh, so that none knows which reply is its own."""
    shown = [task.quote_tagged(turns, member) for member in members]
    remarks, _ = await task.round(
        member.remark(task.prompt("rank", peers=peers), "rank", turns)
        for member, (peers, _) in zip(members, shown, strict=True)
    )
    read = (_ranking(remark, tagged) for remark, (_, tagged) in zip(remarks, shown, strict=True))
    if not (rankings := [seats for seats in read if len(seats) == len(turns)]):
        return {}
    return {t.seat: fmean(seats.index(t.seat) + 1 for seats in rankings) for t in turns}


def _captions(task: Task, places: Mapping[int, float]) -> dict[int, str]:
    if len(set(places.values())) < 2:
        return {}
    ends = {min(places.values()): "ranked_best", max(places.values()): "ranked_worst"}
    return {seat: task.prompt(ends[place]) for seat, place in places.items() if place in ends}


def _ranking(remark: Turn, tagged: Mapping[str, Turn]) -> list[int]:
    return [tagged[word].seat for word in dict.fromkeys(remark.stated("Ranking")) if word in tagged]
