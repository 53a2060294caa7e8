"""A method that is fitted: each model's vote counts as much as its accuracy on the known rows."""

from statistics import fmean

import moot


def fit(data: moot.FitData, **options: object) -> dict[str, list[float]]:
    columns = map(data.column, range(len(data.models)))
    return {"votes": [fmean(bool(one.correct) for one in column) for column in columns]}


@moot.method(fit=fit, reply="direct")
async def by_record(task: moot.Task, *, votes: list[float] | None = None) -> moot.Decision:
    turns = await task.ask_members(range(len(task.team.models)))
    return await task.vote(turns, weights=dict(enumerate(votes)) if votes else None)
