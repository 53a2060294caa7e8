"""Accuracy and its interval. The question is the unit: trials are averaged within it first."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import sqrt
from statistics import NormalDist, fmean

from moot.teams import Transcript

Z = NormalDist().inv_cdf(0.975)


def scores(transcripts: Iterable[Transcript]) -> dict[str, float]:
    """Per graded question, the share of its finished trials that were right."""
    outcomes = defaultdict(list)
    for transcript in transcripts:
        if transcript.correct is not None:
            outcomes[transcript.id].append(transcript.correct)
    return {question: fmean(trials) for question, trials in outcomes.items()}


def interval(values: Sequence[float]) -> tuple[float, float]:
    """Wilson's 95% interval, which stays honest for few questions and near 0 or 100%."""
    n, mean = len(values), fmean(values)
    centre = (mean + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * sqrt(mean * (1 - mean) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return max(0.0, min(mean, centre - half)), min(1.0, max(mean, centre + half))
