"""The single agent, and for each team the plain vote that costs as much."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from statistics import fmean

from msgspec.structs import replace

from moot.analysis import LARGEST_VOTE, Spent, spend_of, unit_of
from moot.common.tasks import gather_some, settle
from moot.models import CallFailed
from moot.questions import Question
from moot.study.runner import Runner, Step
from moot.teams import Meter, Task, Team, Transcript
from moot.teams.answering import blind
from moot.teams.voters import vote_of, voters_of

Cell = tuple[Question, int]
"""A question and a trial."""


async def add_baselines(runner: Runner, later: Collection[tuple[str, int]] = ()) -> None:
    """On every graded question and trial that the plan's teams have answered, but those `later`."""
    folder, names = runner.folder, list(runner.plan.manifest.teams)
    graded = {question.id: question for question in folder.questions() if question.answers}
    answered = [
        (team, question, trial)
        for team, question, trial in folder.journal.finished()
        if team in runner.plan.manifest.teams
        and question in graded
        and (question, trial) not in later
    ]
    cells = [(graded[q], trial) for q, trial in sorted({key[1:] for key in answered})]
    counts = dict.fromkeys(names, 0) | Counter(team for team, _, _ in answered)
    manifest = folder.manifest
    sized = counts.items() <= manifest.votes_sized_on.items()
    if not cells or (sized and not _unfinished(runner, _needed(runner), cells)):
        return
    done = {
        name: [t for t in its if t.correct is not None and (t.id, t.trial) not in later]
        for name, its in folder.by_team(names).items()
    }
    teams = manifest.teams
    added: dict[str, Team] = {}
    votes: dict[str, tuple[str, ...]] = dict.fromkeys(names, ())
    for voter, members in voters_of({name: teams[name] for name in names}):
        targets = {n: done[n] for n in members if done[n] and not teams[n].is_plain_vote}
        sizes = await _equal_sizes(runner, voter, targets, cells)
        named = {
            size: _enlist(runner, added, voter, size, members[0])
            for size in sorted({1, *sizes.values()})
        }
        for name, size in sizes.items():
            votes[name] += (named[size],)
    folder.set_baselines(added, votes)
    folder.amend(votes_sized_on=manifest.votes_sized_on | counts)
    await runner.finish(_unfinished(runner, list(added), cells))


def lacking_baselines(runner: Runner) -> set[tuple[str, int]]:
    """The plan's graded questions and trials that some baseline has yet to answer."""
    plan = runner.plan
    cells = [
        (q, trial) for trial in range(plan.settings.trials) for q in plan.questions if q.answers
    ]
    if runner.folder.manifest.votes.keys() >= plan.manifest.teams.keys():
        cells = [step[:2] for step in _unfinished(runner, _needed(runner), cells)]
    return {(question.id, trial) for question, trial in cells}


def _needed(runner: Runner) -> list[str]:
    manifest = runner.folder.manifest
    votes = (vote for name in runner.plan.manifest.teams for vote in manifest.votes.get(name, ()))
    return list({*manifest.baselines, *votes})


def _unfinished(runner: Runner, names: Sequence[str], cells: Sequence[Cell]) -> list[Step]:
    finished = runner.folder.journal.finished()
    steps = (Step(question, trial, name) for question, trial in cells for name in names)
    return [step for step in steps if (step.team, step.question.id, step.trial) not in finished]


def _enlist(runner: Runner, added: dict[str, Team], voter: Team, size: int, origin: str) -> str:
    """The name of this vote: that of a team which is the same, or else a new one."""
    manifest, vote = runner.folder.manifest, vote_of(voter, size)
    taken = manifest.teams | added
    name = next((n for n, t in taken.items() if manifest.alike(t, vote)), None)
    if name is None:
        options = [f"agents={size}"] * (size > 1)
        options += [f"models={voter.models[0]}"] * (voter.models != manifest.base.models)
        name = f"{vote.method}:{','.join(options)}".rstrip(":")
        if name in taken or not manifest.alike(voter, replace(manifest.base, models=voter.models)):
            name += f" (settings of {origin})"
    added[name] = taken.get(name, vote)
    return name


async def _equal_sizes(
    runner: Runner, voter: Team, teams: Mapping[str, Sequence[Transcript]], cells: Sequence[Cell]
) -> dict[str, int]:
    """Samples are drawn until they cost as much as the dearest team, and hardly further."""
    if not teams:
        return {}
    seats = await _sample(runner, voter, range(1), cells)
    unit = unit_of([*seats[0], *(t for its in teams.values() for t in its)])
    targets = {name: spend_of(its, unit) for name, its in teams.items()}
    each = [spend_of(seats[0], unit)]
    while each[0] and len(each) < LARGEST_VOTE and sum(each) < max(targets.values()):
        likely = (max(targets.values()) - sum(each)) / fmean(each)
        more = range(len(each), min(LARGEST_VOTE, len(each) + max(1, int(likely * 0.8))))
        each += [spend_of(seat, unit) for seat in await _sample(runner, voter, more, cells)]
    totals = list(accumulate(each))
    # The allowance keeps a rounding error from making an equal spend look lower.
    return {
        name: min(len(totals), bisect_left(totals, target * (1 - 1e-9)) + 1)
        for name, target in targets.items()
    }


async def _sample(
    runner: Runner, voter: Team, seats: range, cells: Sequence[Cell]
) -> list[list[Spent]]:
    """By seat, what each of its answers cost. These are the very calls that a vote makes."""
    team, seed = runner.folder.manifest.runnable(voter), runner.plan.settings.seed

    async def one(question: Question, trial: int, seat: int) -> Meter | None:
        meter = Meter(runner.model)
        task = Task(team, blind(question), meter, seed, trial)
        try:
            await task.agent(seat).ask(task.prompt("opening"))
        except CallFailed:
            return None
        return meter

    async def draw(cell: Cell) -> list[Meter | None]:
        meters = await settle(one(*cell, seat) for seat in seats)
        runner.watcher.finished()
        return meters

    runner.watcher.planned(len(cells))
    drawn = await gather_some(cells, draw, runner.at_once)
    return [[meter for meter in seat if meter] for seat in zip(*drawn, strict=True)]
