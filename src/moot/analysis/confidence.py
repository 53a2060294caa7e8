"""How well a team's confidence tells its right answers from its wrong ones."""

from collections.abc import Collection, Iterable
from itertools import groupby
from statistics import fmean

from msgspec import Struct

from moot.analysis.accuracy import score_value, wilson
from moot.analysis.groups import grouped
from moot.teams import Transcript

BINS = 10
KEPT_STEPS = 20


class Bin(Struct, frozen=True, kw_only=True):
    """The rows whose confidence lies in one tenth of the range."""

    confidence: float
    n: int
    accuracy: float
    ci: tuple[float, float]


class Kept(Struct, frozen=True, kw_only=True):
    """The rows with a confidence of at least `threshold`, as a share of all graded rows."""

    threshold: float
    share: float
    accuracy: float
    ci: tuple[float, float]


class Reliability(Struct, frozen=True, kw_only=True):
    n: int
    """Graded rows that have a confidence, less any that the team was fitted on."""
    calibrated: bool
    basis: tuple[str, ...]
    mean_confidence: float
    accuracy: float
    error: float
    """The expected calibration error: each bin's gap from its accuracy, weighted by its rows."""
    bins: tuple[Bin, ...]
    kept: tuple[Kept, ...]


def reliability(
    transcripts: Iterable[Transcript], seen: Collection[str] = ()
) -> Reliability | None:
    """Measure confidence against the scores, leaving out the questions in `seen`."""
    graded = [t for t in transcripts if t.score and t.id not in seen]
    rated = [t for t in graded if t.confidence is not None]
    if not rated:
        return None
    rows = sorted(((t.confidence or 0.0, score_value(t)) for t in rated), reverse=True)
    # Repeats of a question add no certainty.
    independent = len({t.id for t in rated}) / len(rated)
    groups = grouped((min(int(row[0] * BINS), BINS - 1), row) for row in reversed(rows))
    bins = []
    for in_bin in groups.values():
        confidence, accuracy = map(fmean, zip(*in_bin, strict=True))
        ci = wilson(accuracy, len(in_bin) * independent)
        bins.append(Bin(confidence=confidence, n=len(in_bin), accuracy=accuracy, ci=ci))
    kept: list[Kept] = []
    count, total, step = 0, 0.0, 0
    for threshold, tied in groupby(rows, key=lambda row: row[0]):
        values = [value for _, value in tied]
        count, total = count + len(values), total + sum(values)
        if (reached := count * KEPT_STEPS // len(rows)) > step:
            step, ci = reached, wilson(total / count, count * independent)
            share = count / len(graded)
            kept.append(Kept(threshold=threshold, share=share, accuracy=total / count, ci=ci))
    return Reliability(
        n=len(rows),
        calibrated=all(t.calibrated for t in rated),
        basis=tuple(sorted({t.confidence_basis for t in rated})),
        mean_confidence=fmean(confidence for confidence, _ in rows),
        accuracy=total / len(rows),
        error=sum(b.n * abs(b.confidence - b.accuracy) for b in bins) / len(rows),
        bins=tuple(bins),
        kept=tuple(kept),
    )
