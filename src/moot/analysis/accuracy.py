"""Accuracy and its interval: overall, by part, by a column, and by the agents' agreement.

The question is the unit, so a question's trials are averaged first. Where answers are scored,
and not right or wrong, every accuracy here is a mean score.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from math import sqrt
from statistics import NormalDist, fmean

from msgspec import Struct

from moot.analysis.groups import grouped, means_by
from moot.analysis.measure import are_shares
from moot.questions import Question, as_text
from moot.teams import Transcript

z_below = NormalDist().inv_cdf
"""The z score that has this share of the normal distribution below it."""

ALPHA = 0.05
Z = z_below(1 - ALPHA / 2)
# The variance that two right-or-wrong questions would add. It keeps a few questions that happen
# to score alike from giving a narrow interval.
_EXTRA_VARIANCE = 0.5


def score_value(transcript: Transcript) -> float:
    """Return the score of a graded transcript."""
    return score.value if (score := transcript.score) else 0.0


def scores(transcripts: Iterable[Transcript]) -> dict[str, float]:
    """Return each graded question's score, averaged over its finished trials."""
    return means_by((t.id, score.value) for t in transcripts if (score := t.score))


def interval(values: Iterable[float]) -> tuple[float, float]:
    """Return the 95% interval of the mean of one or more scores.

    Partial scores and averages of trials vary less than right-or-wrong scores, and so count as
    more questions. Scores beyond 0 and 1 have no known bounds, and get Student's interval.
    """
    scored = [float(value) for value in values]
    n, mean = len(scored), fmean(scored)
    squares = sum((score - mean) ** 2 for score in scored)
    if not are_shares(scored):
        from scipy.special import stdtrit  # Slow to load.

        # One score says nothing of the spread, which is then taken to be its own size.
        spread = sqrt(squares / (n - 1)) if n > 1 else abs(mean)
        half = float(stdtrit(max(1, n - 1), 1 - ALPHA / 2)) * spread / sqrt(n)
        return mean - half, mean + half
    weight = (n * mean * (1 - mean) + _EXTRA_VARIANCE) / (squares + _EXTRA_VARIANCE)
    return wilson(mean, n * weight)


def wilson(share: float, n: float) -> tuple[float, float]:
    """Return Wilson's 95% interval, which holds for few questions and near 0 or 100%.

    SciPy's takes only whole counts, and here both the share and `n` may be fractional.
    """
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))


def stability(transcripts: Iterable[Transcript]) -> float | None:
    """Return the share of repeated questions that got the same readable answer in every trial."""
    by_question = grouped((t.id, t) for t in transcripts if t.status != "failed")
    alike = [_alike(trials) for trials in by_question.values() if len(trials) > 1]
    return fmean(alike) if alike else None


def _alike(trials: list[Transcript]) -> bool:
    # Spellings are pooled only within a trial, but right answers are known to be equivalent.
    answers = {trial.answer for trial in trials}
    return all(trial.correct for trial in trials) or (len(answers) == 1 and None not in answers)


MAX_VALUES = 20
MIN_QUESTIONS_PER_VALUE = 3
MAX_VALUE_LENGTH = 60
BAND_STARTS = (0.0, 0.4, 0.6, 0.8, 0.9, 1.0)


class Slice(Struct, frozen=True, kw_only=True):
    """The accuracy on the questions that have one value in a column."""

    value: str
    n: int
    accuracy: float
    ci: tuple[float, float]


class Band(Struct, frozen=True, kw_only=True):
    """The rows (a question in one trial) with an agreement from `low` to `high`, both included."""

    low: float
    high: float
    n: int
    accuracy: float
    ci: tuple[float, float]
    checked: float
    """The share of all rows that lie below `low`, and so would be checked by hand."""
    rest_accuracy: float
    """The accuracy of the rows left unchecked: this band and those above it."""
    rest_ci: tuple[float, float]


class Part(Struct, frozen=True, kw_only=True):
    """The mean of one named part of the score, on the `n` questions that have it."""

    name: str
    n: int
    mean: float
    ci: tuple[float, float]


def by_part(transcripts: Iterable[Transcript]) -> tuple[Part, ...]:
    """Return the mean of each field of a record, or of each named number of a scorer."""
    numbers = grouped(
        (name, (t.id, value))
        for t in transcripts
        if (score := t.score)
        for name, value in score.parts.items()
    )
    by_name = {name: means_by(trials).values() for name, trials in numbers.items()}
    return tuple(
        Part(name=name, n=len(means), mean=fmean(means), ci=interval(means))
        for name, means in by_name.items()
    )


def by_column(transcripts: Iterable[Transcript], values: Mapping[str, str]) -> tuple[Slice, ...]:
    """Return the accuracy for each value. Questions missing from `values` get the value ""."""
    groups = grouped((values.get(q, ""), score) for q, score in scores(transcripts).items())
    return tuple(
        Slice(
            value=value,
            n=len(group_scores),
            accuracy=fmean(group_scores),
            ci=interval(group_scores),
        )
        for value, group_scores in sorted(
            groups.items(), key=lambda group: _reading_order(group[0])
        )
    )


def _reading_order(value: str) -> tuple[bool, list[str | float]]:
    """Sort "Level 2" before "Level 10", and blanks last."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", value.casefold())
    return not value, [float(part) if place % 2 else part for place, part in enumerate(parts)]


def column_values(questions: Iterable[Question], column: str) -> dict[str, str]:
    return {question.id: as_text(question.row.get(column)) for question in questions}


def useful_columns(questions: Sequence[Question]) -> list[str]:
    """Find the columns that sort the graded questions into a few groups."""
    graded = [question for question in questions if question.graded]
    columns = dict.fromkeys(column for question in graded for column in question.row)
    return [column for column in columns if _groups_well(graded, column)]


def _groups_well(questions: Sequence[Question], column: str) -> bool:
    most = min(MAX_VALUES, len(questions) // MIN_QUESTIONS_PER_VALUE)
    values, in_question = set(), True
    for question in questions:
        cell = question.row.get(column)
        if isinstance(cell, list | dict):
            return False
        value = as_text(cell)
        values.add(value)
        if len(values) > most or len(value) > MAX_VALUE_LENGTH:
            return False
        in_question = in_question and (not value or _is_in_question(value, question))
    return len(values) > 1 and not in_question


def _is_in_question(value: str, question: Question) -> bool:
    """Tell whether a cell is the question, a part of it, one option or the list of them."""
    lists_options = len(question.choices) > 1 and all(c in value for c in question.choices)
    return lists_options or value in (question.id, *question.text.split("\n\n"), *question.choices)


def by_agreement(transcripts: Iterable[Transcript]) -> tuple[Band, ...]:
    """Return the accuracy at each level of agreement, lowest first, in at most six bands."""
    graded = [t for t in transcripts if t.score]
    levels = sorted({t.agreement for t in graded})
    starts = levels if len(levels) <= len(BAND_STARTS) else BAND_STARTS
    groups = grouped((bisect_right(starts, t.agreement), t) for t in graded)
    bands: list[Band] = []
    rest: list[Transcript] = []
    for _, rows in sorted(groups.items(), reverse=True):
        rest += rows
        (accuracy, ci), (rest_accuracy, rest_ci) = _of_rows(rows), _of_rows(rest)
        bands.append(
            Band(
                low=min(t.agreement for t in rows),
                high=max(t.agreement for t in rows),
                n=len(rows),
                accuracy=accuracy,
                ci=ci,
                checked=1 - len(rest) / len(graded),
                rest_accuracy=rest_accuracy,
                rest_ci=rest_ci,
            )
        )
    return tuple(reversed(bands))


def _of_rows(rows: Sequence[Transcript]) -> tuple[float, tuple[float, float]]:
    # Rows are what a user checks, so each counts; but repeats of a question add no certainty.
    values = [score_value(t) for t in rows]
    mean = fmean(values)
    if {*values} <= {0, 1}:
        return mean, wilson(mean, len({t.id for t in rows}))
    low, high = interval(scores(rows).values())
    return mean, (min(low, mean), max(high, mean))
