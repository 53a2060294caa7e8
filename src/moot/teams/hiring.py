"""Which employees of a network add something, and each one's record."""

from statistics import fmean

from moot.teams.fitting import FitData
from moot.teams.members import is_predictor
from moot.teams.weighing import KnownRow, fit_weights, known_rows

LEAST_POWER = 0.04
"""The share of the pool below which a predictor is not worth its time."""


def worth_keeping(data: FitData) -> list[int]:
    """The members that add to the others. One always stays."""
    rows, kept = known_rows(data), list(range(len(data.models)))
    weights, records = fit_weights(rows), records_of(data)
    powers = weights.get("powers", [0.0] * len(kept))
    for member in sorted(kept, key=records.__getitem__):
        if not (others := [other for other in kept if other != member]):
            break
        only_pooled = is_predictor(data.models[member]) and not weights["weights"][member]
        if only_pooled:
            adds = powers[member] > LEAST_POWER * sum(powers)
        else:
            # It must earn a row at least, since any member fits its own rows a little.
            adds = _worth(rows, kept) > _worth(rows, others) + 1
        kept = kept if adds else others
    return kept


def records_of(data: FitData) -> list[float]:
    """Each member's mean score, to the nearest 5%, so that a few more rows reword no prompt."""
    columns = map(data.column, range(len(data.models)))
    means = (fmean(row.score.value if row.score else 0 for row in column) for column in columns)
    return [round(20 * mean) / 20 for mean in means]


def _worth(rows: list[KnownRow], members: list[int]) -> float:
    """The rows that these members get right, less their squared errors in knowing which."""
    rows = [row.of(members) for row in rows]
    weights = fit_weights(rows)
    outcomes = (row.outcome(weights) for row in rows)
    return sum(score - (confidence - score) ** 2 for confidence, score in outcomes)
