"""Accuracy and its interval. The question is the unit: trials are averaged within it first."""

from collections import defaultdict
from collections.abc import Iterable
from math import sqrt
from statistics import NormalDist, fmean

from moot.teams import Transcript

z_below = NormalDist().inv_cdf
"""The z score that has this share of the normal distribution below it."""

ALPHA = 0.05
Z = z_below(1 - ALPHA / 2)
# The variance that two right-or-wrong questions would add. It keeps a few questions that happen
# to score alike from giving a narrow interval.
_CAUTION = 0.5


def scores(transcripts: Iterable[Transcript]) -> dict[str, float]:
    """Per graded question, the share of its finished trials that were right."""
    outcomes = defaultdict(list)
    for transcript in transcripts:
        if transcript.correct is not None:
            outcomes[transcript.id].append(transcript.correct)
    return {question: fmean(trials) for question, trials in outcomes.items()}


def interval(values: Iterable[float]) -> tuple[float, float]:
    """The 95% interval of the mean of one or more scores.

    Averages of trials vary less than right-or-wrong scores, and so count as more questions.
    """
    scored = [float(value) for value in values]
    n, mean = len(scored), fmean(scored)
    squares = sum((score - mean) ** 2 for score in scored)
    worth = (n * mean * (1 - mean) + _CAUTION) / (squares + _CAUTION)
    return wilson(mean, n * worth)


def wilson(share: float, n: float) -> tuple[float, float]:
    """Wilson's 95% interval, which stays honest for few questions and near 0 or 100%."""
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))


def stability(transcripts: Iterable[Transcript]) -> float | None:
    """Of the questions finished more than once, the share given one readable answer every time."""
    trials = defaultdict(list)
    for transcript in transcripts:
        if transcript.status != "failed":
            trials[transcript.id].append(transcript)
    alike = [_alike(its) for its in trials.values() if len(its) > 1]
    return fmean(alike) if alike else None


def _alike(trials: list[Transcript]) -> bool:
    # Spellings are pooled only within a trial, but right answers are known to be equivalent.
    answers = {trial.answer for trial in trials}
    return all(trial.correct for trial in trials) or (len(answers) == 1 and None not in answers)
