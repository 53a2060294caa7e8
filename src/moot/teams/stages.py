"""Members that answer in stages, until the answer so far is sure enough.

A weighted team is one stage, a cascade has a member in each, and a network a layer.
"""

from collections.abc import Awaitable, Callable, Sequence
from itertools import accumulate
from typing import Annotated

from msgspec import Meta

from moot.common.errors import BadInput
from moot.teams.task import Task
from moot.teams.transcript import Decision, Turn
from moot.teams.weighing import Weights, combine, with_defaults

Thresholds = list[Annotated[float, Meta(ge=0, le=1)]]
Stages = Sequence[Sequence[int]]
"""The seats of each stage."""
Ask = Callable[[Sequence[int], Sequence[Turn]], Awaitable[list[Turn]]]
"""Has some seats answer, given the turns so far."""


async def in_stages(
    task: Task, stages: Stages, ask: Ask, thresholds: Sequence[float], steps: list[Weights] | None
) -> Decision:
    """Stop at the first stage after which the confidence reaches its threshold. At 1 none does.

    `steps` has, for each stage, the weights of all the answers so far. Without them the answer is
    that of the last stage that gave one.
    """
    _check(stages, thresholds, steps)
    turns: list[Turn] = []
    deciding: list[Turn] = []
    for number, threshold in enumerate([*thresholds, 0.0]):
        said = await ask(stages[number], turns)
        turns = [*turns, *said]
        if steps:
            decision = await combine(task, turns, steps[number])
            confidence = decision.confidence or 0.0
        else:
            deciding = said if _answered(said) or not _answered(deciding) else deciding
            decision, confidence = await _untrained(task, deciding, turns)
        if decision.answer is not None and threshold < 1 and confidence >= threshold:
            break
    return decision


async def _untrained(task: Task, stage: list[Turn], turns: list[Turn]) -> tuple[Decision, float]:
    """The stage's answer. It is as sure as its least sure member, and unsure unless all agree."""
    if len(stage) > 1:
        decision = await combine(task, stage, with_defaults(len(stage)))
    else:
        decision = await task.decided_by(stage[0], turns)
    if not await task.unanimous(stage):
        return decision, 0.0
    # With no probability to go by, a second member's agreement is sure enough.
    agreed = len(await task.backers(decision.answer, turns)) > 1
    stated = (turn.confidence for turn in stage if turn.confidence is not None)
    return decision, min(stated, default=float(agreed))


def _answered(turns: Sequence[Turn]) -> bool:
    return any(turn.answer is not None for turn in turns)


def _check(stages: Stages, thresholds: Sequence[float], steps: list[Weights] | None) -> None:
    if steps is not None and len(steps) != len(stages):
        raise BadInput(
            f"steps needs a table for each step: {len(stages)}, not {len(steps)}; "
            "train the team again."
        )
    if len(thresholds) != len(stages) - 1:
        raise BadInput(
            f"thresholds needs a number for each step but the last: {len(stages) - 1}, "
            f"not {len(thresholds)}."
        )
    for size, step in zip(accumulate(map(len, stages)), steps or (), strict=False):
        with_defaults(size, **step)
