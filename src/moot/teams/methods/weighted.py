"""One answer from each model, each counting by its model's record and by how sure it is."""

from typing import Any

from moot.teams.fitting import FitData
from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import Agents
from moot.teams.transcript import Decision
from moot.teams.weighing import combine, fit_weights, known_rows, with_defaults


def fit(data: FitData, **options: Any) -> dict[str, Any]:
    return {"powers": None, "pool": None, **fit_weights(known_rows(data))}


@method(fit=fit, reply="direct")
async def weighted(
    task: Task,
    *,
    weights: list[float] | None = None,
    slopes: list[float] | None = None,
    centres: list[float] | None = None,
    bias: float | None = None,
    powers: list[float] | None = None,
    pool: float | None = None,
    samples: Agents = 1,
) -> Decision:
    """The answer with the most weight. `moot train` fits the options up to `pool`.

    A member that gives no probabilities is asked `samples` times, and is as sure as those agree.
    """
    size = len(task.team.models)
    chosen = with_defaults(size, weights, slopes, centres, bias, powers, pool)
    return await combine(task, await task.ask_members(range(size), samples), chosen)


@method
async def _member(task: Task, *, samples: Agents = 1) -> Decision:
    """One member's answer as `Task.ask_members` gives it, for fitting."""
    turns = await task.ask_members([0], samples)
    return await task.decided_by(turns[0], turns)
