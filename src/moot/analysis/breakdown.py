"""A team's accuracy by a column of the data, and by how far its agents agreed."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from msgspec import Struct

from moot.analysis.accuracy import interval, scores, wilson
from moot.questions import Question, as_text
from moot.teams import Transcript

MOST_VALUES = 20
FEWEST_PER_VALUE = 3
LONGEST_VALUE = 60
BAND_STARTS = (0.0, 0.4, 0.6, 0.8, 0.9, 1.0)


class Slice(Struct, frozen=True, kw_only=True):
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
    """That of the rows left unchecked: this band and those above it."""
    rest_ci: tuple[float, float]


def by_column(transcripts: Iterable[Transcript], values: Mapping[str, str]) -> tuple[Slice, ...]:
    """`values` is by question; those that it lacks make up the slice ""."""
    groups = defaultdict(list)
    for question, score in scores(transcripts).items():
        groups[values.get(question, "")].append(score)
    return tuple(
        Slice(value=value, n=len(its), accuracy=fmean(its), ci=interval(its))
        for value, its in sorted(groups.items(), key=lambda group: _reading_order(group[0]))
    )


def _reading_order(value: str) -> tuple[bool, list[str | float]]:
    """Level 2 comes before Level 10, and blanks come last."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", value.casefold())
    return not value, [float(part) if place % 2 else part for place, part in enumerate(parts)]


def column_values(questions: Iterable[Question], column: str) -> dict[str, str]:
    return {question.id: as_text(question.row.get(column)) for question in questions}


def useful_columns(questions: Sequence[Question]) -> list[str]:
    """The columns that sort the graded questions into a few groups."""
    graded = [question for question in questions if question.answers]
    columns = dict.fromkeys(column for question in graded for column in question.row)
    return [column for column in columns if _groups_well(graded, column)]


def _groups_well(questions: Sequence[Question], column: str) -> bool:
    most = min(MOST_VALUES, len(questions) // FEWEST_PER_VALUE)
    values, is_posed = set(), True
    for question in questions:
        cell = question.row.get(column)
        if isinstance(cell, list | dict):
            return False
        value = as_text(cell)
        values.add(value)
        if len(values) > most or len(value) > LONGEST_VALUE:
            return False
        is_posed = is_posed and (not value or _is_posed(value, question))
    return len(values) > 1 and not is_posed


def _is_posed(value: str, question: Question) -> bool:
    """Whether a cell is the question, a part of it, one option or the list of them."""
    lists_options = len(question.choices) > 1 and all(c in value for c in question.choices)
    return lists_options or value in (question.id, *question.text.split("\n\n"), *question.choices)


def by_agreement(transcripts: Iterable[Transcript]) -> tuple[Band, ...]:
    """Lowest agreement first. Each level is a band, unless there are more than six."""
    graded = [t for t in transcripts if t.correct is not None]
    levels = sorted({t.agreement for t in graded})
    starts = levels if len(levels) <= len(BAND_STARTS) else BAND_STARTS
    groups = defaultdict(list)
    for transcript in graded:
        groups[bisect_right(starts, transcript.agreement)].append(transcript)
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
    accuracy = fmean([bool(t.correct) for t in rows])
    return accuracy, wilson(accuracy, len({t.id for t in rows}))
