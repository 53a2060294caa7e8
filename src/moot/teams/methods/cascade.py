"""The models in turn, from cheapest to dearest, until the answer so far is sure enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from moot.common.errors import BadInput
from moot.teams.confidence import logistic, rounded
from moot.teams.fitting import FitData
from moot.teams.members import is_predictor
from moot.teams.methods.weighted import (
    Weights,
    combine,
    fit_weights,
    leads_of,
    score_of,
    with_defaults,
)
from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import Agents
from moot.teams.transcript import Decision, Transcript, Turn

if TYPE_CHECKING:
    from numpy.typing import NDArray

DEFAULT_THRESHOLD = 0.99
"""High, because a model's raw probabilities are."""
ASSUMED_PRICE_STEP = 5
"""Where prices are unknown, each model is taken to cost this many times the one before."""
CAUTION = 0.5
"""The standard errors by which a fit clears its aim, since new rows will differ from its own."""
THRESHOLDS_TRIED = 200


def fit(data: FitData, **options: Any) -> dict[str, Any]:
    """Choose the cheapest thresholds that meet the aim, or the most accurate within a limit."""
    prices = _prices(data)
    order = sorted(range(len(prices)), key=prices.__getitem__)
    alone = [_Plan.alone(data, member, prices) for member in order]
    steps = [fit_weights(_columns(data, order[: n + 1])) for n in range(len(order))]
    plan = _choose(data, alone, _plans(data, order, steps, prices))
    return {
        "models": [data.models[member] for member in plan.members],
        "thresholds": plan.thresholds,
        "steps": steps[: len(plan.members)] if plan.thresholds else [plan.own_weights(data)],
    }


@method(fit=fit, reply="direct")
async def cascade(
    task: Task,
    *,
    thresholds: list[Annotated[float, Meta(ge=0, le=1)]] | None = None,
    steps: list[Weights] | None = None,
    samples: Agents = 1,
) -> Decision:
    """Stop at the first model after which the confidence reaches that step's threshold.

    Untrained, the answer and the confidence are the last model's. `moot train` fits `steps`: for
    each step, the weights of all the answers so far. `samples` is as in `weighted`.
    """
    size = len(task.team.models)
    thresholds = _checked(size, thresholds, steps)
    turns: list[Turn] = []
    for seat, threshold in enumerate(thresholds):
        turns += await task.ask_members([seat], samples)
        if steps:
            decision = await combine(task, turns, steps[seat])
            confidence = decision.confidence or 0.0
        else:
            last = next((turn for turn in reversed(turns) if turn.answer is not None), turns[-1])
            decision = await task.decided_by(last, turns)
            # With no probability to go by, a second model's agreement is sure enough.
            agreed = len(await task.backers(last.answer, turns)) > 1
            confidence = float(agreed) if last.confidence is None else last.confidence
        if decision.answer is not None and threshold < 1 and confidence >= threshold:
            break
    return decision


def _checked(size: int, thresholds: list[float] | None, steps: list[Weights] | None) -> list[float]:
    """A threshold for each step. The last has nowhere to send a question."""
    if thresholds is not None and len(thresholds) != size - 1:
        raise BadInput(
            f"thresholds needs a number for each model but the last: {size - 1}, "
            f"not {len(thresholds)}."
        )
    if steps is not None and len(steps) != size:
        raise BadInput(f"steps needs a table for each of {size} models; train the team again.")
    for number, step in enumerate(steps or (), 1):
        with_defaults(number, **step)
    return [*([DEFAULT_THRESHOLD] * (size - 1) if thresholds is None else thresholds), 0.0]


@dataclass(frozen=True)
class _Plan:
    """Members and thresholds, with what they would have done on the known rows."""

    members: list[int]
    thresholds: list[float]
    right: "NDArray[Any]"
    cost: float
    spend: float
    """In the unit of the user's limit."""

    @staticmethod
    def alone(data: FitData, member: int, prices: Sequence[float]) -> "_Plan":
        import numpy as np

        right = np.array([score_of(row.answer, [row]) for row in data.column(member)])
        return _Plan([member], [], right, prices[member], fmean(_spends(data, member)))

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    def own_weights(self, data: FitData) -> Weights:
        return fit_weights(_columns(data, self.members))


def _plans(
    data: FitData, order: list[int], steps: Sequence[Weights], prices: Sequence[float]
) -> list[_Plan]:
    """The cascades to choose from, from the strictest thresholds to the laxest.

    A question goes on if its chance of being wrong is worth the next model's price. So one
    number, the worth of a right answer, sets every threshold, and leaves little room to overfit.
    """
    import numpy as np

    if len(order) < 2:
        return []
    outcomes = [
        [_outcome(row, step) for row in _columns(data, order[: n + 1])]
        for n, step in enumerate(steps)
    ]
    confidence, right = np.moveaxis(np.array(outcomes), 2, 0)
    costs = np.array([prices[member] for member in order])
    # By row, since the rows that go on tend to be the longer ones.
    spends = np.cumsum([_spends(data, member) for member in order], axis=0)
    every = np.arange(len(data.rows))
    # A free member is taken to cost a trifle, since a rate is divided by it.
    next_costs = np.maximum(costs[1:], (costs.max() or 1.0) / 1e6)
    rates = (1 - confidence[:-1]) / next_costs[:, None]
    plans = []
    for rate in (0, *np.quantile(rates, np.linspace(0, 1, THRESHOLDS_TRIED))):
        thresholds = [rounded(float(max(0, 1 - rate * cost))) for cost in next_costs]
        stops = (confidence[:-1] >= np.array(thresholds)[:, None]) & (confidence[:-1] > 0)
        stops &= np.array(thresholds)[:, None] < 1
        last = np.vstack([stops, np.ones(len(data.rows), bool)]).argmax(axis=0)
        used = int(last.max()) + 1
        plans.append(
            _Plan(
                members=order[:used],
                thresholds=thresholds[: used - 1],
                right=right[last, every],
                cost=float(np.cumsum(costs)[last].mean()),
                spend=float(spends[last, every].mean()),
            )
        )
    return plans


def _choose(data: FitData, alone: Sequence[_Plan], cascades: Sequence[_Plan]) -> _Plan:
    limit = float("inf") if data.max_spend is None else data.max_spend
    affordable = [plan for plan in (*alone, *cascades) if plan.spend <= limit]
    if not affordable:
        return min(alone, key=lambda plan: plan.spend)
    best = max(affordable, key=lambda plan: (plan.accuracy, -plan.cost))
    if data.target is None and data.max_spend is not None:
        return best
    best_member = max(alone, key=lambda plan: plan.accuracy)
    aim = best_member.right - data.margin if data.target is None else data.target

    def meets_aim(plan: _Plan) -> bool:
        gaps = plan.right - aim
        return bool(gaps.mean() >= CAUTION * gaps.std() / len(gaps) ** 0.5 and plan.spend <= limit)

    enough = list(filter(meets_aim, alone))
    # From the most accurate on, and no further than the first miss: a later pass would be luck.
    within = [plan for plan in cascades if plan.spend <= limit]
    peak = max(range(len(within)), key=lambda n: within[n].accuracy, default=0)
    for plan in within[peak:]:
        if not meets_aim(plan):
            break
        enough.append(plan)
    return min(enough, key=lambda plan: plan.cost, default=best)


def _outcome(row: Sequence[Transcript], weights: Weights) -> tuple[float, float]:
    """The confidence after these members have answered, and the score of their answer."""
    if not (leads := leads_of(row, weights)):
        return 0.0, 0.0
    answer = max(leads, key=leads.__getitem__)
    return logistic((weights["bias"] or 0) + leads[answer]), score_of(answer, row)


def _columns(data: FitData, members: Sequence[int]) -> list[list[Transcript]]:
    return [[row[member] for member in members] for row in data.rows]


def _prices(data: FitData) -> list[float]:
    """What each member costs on a question, or an assumed scale if that is not known."""
    costs = [
        [row.cost for row in data.column(member) if row.status != "failed"]
        for member in range(len(data.models))
    ]
    if any(None in column for column in costs) or not any(map(any, costs)):
        return [
            0.0 if is_predictor(model) else float(ASSUMED_PRICE_STEP**member)
            for member, model in enumerate(data.models)
        ]
    return [fmean([cost or 0.0 for cost in column] or [0.0]) for column in costs]


def _spends(data: FitData, member: int) -> list[float]:
    dollars = data.unit == "dollars"
    return [(row.cost or 0.0) if dollars else row.tokens for row in data.column(member)]
