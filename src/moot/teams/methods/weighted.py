"""One answer from each model, each counting by its model's record and by how sure it is."""

from collections.abc import Iterator, Sequence
from math import isfinite
from typing import Any, Protocol, TypedDict

from msgspec.structs import replace

from moot.answers import Composite
from moot.common.errors import BadInput
from moot.teams.confidence import fit_logistic, log_odds, logistic, mean_log_odds, rounded
from moot.teams.fitting import FitData
from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import Agents
from moot.teams.transcript import Decision, Transcript, Turn

# Untrained, it is a vote in which a certain member just outweighs two unsure ones.
DEFAULT_SLOPE = 0.1
DEFAULT_CENTRE = 2.2


class Weights(TypedDict):
    """A member's answer counts `weight + slope * (log-odds of its confidence - centre)`."""

    weights: list[float]
    slopes: list[float]
    centres: list[float]
    bias: float | None
    """The log-odds that an answer is right when as much counts against it as for it."""


class Answered(Protocol):
    """A turn while the team runs, or a member's transcript while it is fitted."""

    @property
    def answer(self) -> str | None: ...

    @property
    def confidence(self) -> float | None: ...


def fit(data: FitData, **options: Any) -> dict[str, Any]:
    return dict(fit_weights(data.rows))


@method(fit=fit, reply="direct")
async def weighted(
    task: Task,
    *,
    weights: list[float] | None = None,
    slopes: list[float] | None = None,
    centres: list[float] | None = None,
    bias: float | None = None,
    samples: Agents = 1,
) -> Decision:
    """The answer with the most weight. `moot train` fits the options up to `bias`.

    A member that gives no probabilities is asked `samples` times, and is as sure as those agree.
    """
    size = len(task.team.models)
    chosen = with_defaults(size, weights, slopes, centres, bias)
    return await combine(task, await task.ask_members(range(size), samples), chosen)


@method
async def _member(task: Task, *, samples: Agents = 1) -> Decision:
    """One member's answer as `Task.ask_members` gives it, for fitting."""
    turns = await task.ask_members([0], samples)
    return await task.decided_by(turns[0], turns)


def with_defaults(
    size: int,
    weights: list[float] | None = None,
    slopes: list[float] | None = None,
    centres: list[float] | None = None,
    bias: float | None = None,
) -> Weights:
    for name, values in (("weights", weights), ("slopes", slopes), ("centres", centres)):
        if values is not None and len(values) != size:
            raise BadInput(f"{name} needs one number for each of {size} models, not {len(values)}.")
        if not all(map(isfinite, [*(values or ()), bias or 0])):
            raise BadInput(f"{name} and bias must be finite numbers.")
    return Weights(
        weights=weights or [1.0] * size,
        slopes=slopes or [DEFAULT_SLOPE] * size,
        centres=centres or [DEFAULT_CENTRE] * size,
        bias=bias,
    )


async def combine(task: Task, turns: Sequence[Turn], weights: Weights) -> Decision:
    """Decide among the members' turns. Only fitted weights give a confidence of their own."""
    pooled = await task.kind.pool([turn.answer for turn in turns])
    leads = leads_of([replace(t, answer=a) for t, a in zip(turns, pooled, strict=True)], weights)
    if not leads:
        return await task.decided_by(max(turns, key=lambda turn: turn.cut_off), turns)
    first, *tied = (answer for answer, lead in leads.items() if lead == max(leads.values()))
    answer = task.rng("tie").choice([first, *tied])
    decision = await task.decided_by(turns[pooled.index(answer)], turns)
    decision = replace(decision, status="tie" if tied else "ok")
    if isinstance(task.kind, Composite) and len(leads) > 2:
        # Where three answers differ, the best may be one that takes some parts from each.
        counts = zip(
            turns,
            weights["weights"],
            weights["slopes"],
            _sureness(turns, weights["centres"]),
            strict=True,
        )
        decision = await task.vote(
            turns, weights={t.seat: max(0, w + s * x) for t, w, s, x in counts}
        )
    bias = weights["bias"]
    return replace(decision, confidence=None if bias is None else logistic(bias + leads[answer]))


def leads_of(members: Sequence[Answered], weights: Weights) -> dict[str, float]:
    """For each answer given, the weight for it minus the weight against it."""
    coefficients = [*weights["weights"], *weights["slopes"]]
    return {
        answer: round(sum(c * x for c, x in zip(coefficients, features, strict=True)), 9)
        for answer, features in _candidates(members, weights["centres"])
    }


def score_of(answer: str | None, members: Sequence[Transcript]) -> float:
    """The score that this answer got, from the members that gave it."""
    return max((m.score.value for m in members if m.score and m.answer == answer), default=0.0)


def fit_weights(rows: Sequence[Sequence[Transcript]]) -> Weights:
    """Fit, by logistic regression, the chance that each answer that was given is right."""
    size = len(rows[0])
    centres = [rounded(mean_log_odds(row[m].confidence for row in rows)) for m in range(size)]
    features, right = [], []
    for row in rows:
        for answer, answer_features in _candidates(row, centres):
            features.append(answer_features)
            right.append(score_of(answer, row))
    if not features:
        return with_defaults(size, bias=0.0)
    coefficients, bias = fit_logistic(features, right)
    fitted = list(map(rounded, coefficients))
    return Weights(weights=fitted[:size], slopes=fitted[size:], centres=centres, bias=rounded(bias))


def _sureness(members: Sequence[Answered], centres: Sequence[float]) -> list[float]:
    return [
        0.0 if member.confidence is None else log_odds(member.confidence) - centre
        for member, centre in zip(members, centres, strict=True)
    ]


def _candidates(
    members: Sequence[Answered], centres: Sequence[float]
) -> Iterator[tuple[str, list[float]]]:
    """Each answer, with who is for it (1) or against it (-1), and that times how sure they are."""
    sureness = _sureness(members, centres)
    for answer in dict.fromkeys(m.answer for m in members if m.answer is not None):
        sides = [0.0 if m.answer is None else 1.0 if m.answer == answer else -1.0 for m in members]
        yield answer, sides + [side * sure for side, sure in zip(sides, sureness, strict=True)]
