"""A debate whose agents rate each other and drop the weak (Liu et al., arXiv 2310.02170)."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from moot.teams.agent import Agent, TurnResult
from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import Rounds, SeveralAgents
from moot.teams.transcript import Decision, Turn

Ratings = Mapping[int, Mapping[int, float]]
"""By rater, each seat's share of the points that it gave."""
SCALE = ("1", "2", "3", "4", "5")


@method
async def dylan(
    task: Task, *, agents: SeveralAgents = 4, rounds: Rounds = 2, keep: SeveralAgents = 2
) -> Decision:
    """Each round, those rated below average leave, down to `keep`, and the rest debate.

    It ends early once more than two thirds of those left agree.
    """
    members = [task.agent(seat, "member") for seat in range(agents)]
    turns, members = await task.round(member.ask(task.prompt("opening")) for member in members)
    latest = {turn.seat: turn for turn in turns}
    history: list[Ratings] = []
    for _ in range(rounds):
        if any(3 * len(group) > 2 * len(turns) for group in await task.groups(turns)):
            break
        history.append(await _rate(task, turns))
        turns = _drop_the_weak(task, turns, history[-1], keep)
        staying = [member for member in members if member.seat in {turn.seat for turn in turns}]
        turns, members = await task.round(_debate(task, member, turns) for member in staying)
        latest |= {turn.seat: turn for turn in turns}
    # Those who left have no vote, but their dissent still lowers the agreement.
    decision = await task.vote(list(latest.values()), weights={turn.seat: 1 for turn in turns})
    importance = _importance(await task.backers(decision.answer, turns) or turns, history)
    task.note("importance", {seat: f"{importance.get(seat, 0):.3f}" for seat in latest})
    return decision


async def _debate(task: Task, member: Agent, turns: Sequence[Turn]) -> TurnResult:
    peers = [turn for turn in turns if turn.seat != member.seat]
    return await member.ask(task.prompt("debate", peers=task.quote(peers, member)), "debate", peers)


async def _rate(task: Task, turns: Sequence[Turn]) -> Ratings:
    """Have each seat rate every reply, afresh so that it does not know its own."""
    raters = [task.agent(turn.seat, "member") for turn in turns]
    shown = [task.quote_tagged(turns, rater) for rater in raters]
    remarks, _ = await task.round(
        rater.remark(task.prompt("rate", peers=peers), "rate", turns)
        for rater, (peers, _) in zip(raters, shown, strict=True)
    )
    return {r.seat: _shares(r, tagged) for r, (_, tagged) in zip(remarks, shown, strict=True)}


def _shares(remark: Turn, tagged: Mapping[str, Turn]) -> dict[int, float]:
    """Each seat's share of a rater's points. Incomplete ratings count as equal ones."""
    words = [word.removesuffix("/5") for word in remark.stated("Ratings")]
    # Without its label, "R1: 4" may be that reply's answer, so only the form asked for counts.
    pairs = pairwise(words) if words else re.findall(r"(r\d+) ?= ?(\d+)", remark.text.lower())
    points = {tagged[a].seat: int(b) for a, b in pairs if a in tagged and b in SCALE}
    if len(points) < len(tagged):
        points = {turn.seat: 1 for turn in tagged.values()}
    return {seat: point / sum(points.values()) for seat, point in points.items()}


def _drop_the_weak(task: Task, turns: Sequence[Turn], ratings: Ratings, keep: int) -> list[Turn]:
    # Every rater gives out 1 in all, so the average score is 1.
    score = {seat: round(sum(given[seat] for given in ratings.values()), 6) for seat in ratings}
    drawn = task.rng("drop", len(task.rounds)).sample(list(score), len(score))
    weak = sorted(s for s in sorted(drawn, key=lambda s: -score[s])[keep:] if score[s] < 1)
    task.note("drop", {seat: f"Rated {score[seat]:.0%} of the average." for seat in weak})
    return [turn for turn in turns if turn.seat not in weak]


def _importance(winners: Sequence[Turn], history: Sequence[Ratings]) -> dict[int, float]:
    """Each seat's importance: the winners share a credit of 1, which flows back by the ratings."""
    layers = [{turn.seat: 1 / len(winners) for turn in winners}]
    for ratings in reversed(history):
        credit = layers[-1].items()
        layers.append({s: sum(c * ratings[rater][s] for rater, c in credit) for s in ratings})
    seats = set().union(*layers)
    return {seat: sum(layer.get(seat, 0) for layer in layers) / len(layers) for seat in seats}
