"""How well a rubric's judge agrees with the scores that the user gave to the same answers."""

from collections.abc import Sequence
from math import atanh, sqrt, tanh
from statistics import fmean

from msgspec import Struct

from moot.analysis.accuracy import Z

_RATINGS = range(1, 6)
# Fisher's interval is this much wider, in variance, for ranks (Fieller, Hartley and Pearson, 1957).
_RANK_VARIANCE = 1.06


class JudgeAgreement(Struct, frozen=True, kw_only=True):
    version: int = 1
    n: int
    correlation: float | None = None
    """Spearman's; None if either side gave every answer the same score."""
    ci: tuple[float, float] | None = None
    exact: float | None = None
    """This and the next two are given only if the user's scores are ratings from 1 to 5."""
    within_one: float | None = None
    leniency: float | None = None
    """The judge's mean rating minus the user's."""

    @classmethod
    def of(cls, pairs: Sequence[tuple[float, float]]) -> "JudgeAgreement":
        """Each pair is the user's score and the judge's rating."""
        from scipy.stats import spearmanr  # Slow to load.

        own, judged = [score for score, _ in pairs], [rating for _, rating in pairs]
        correlation = ci = None
        if min(len({*own}), len({*judged})) > 1:
            correlation = float(spearmanr(own, judged).statistic)
            if len(pairs) > 3 and abs(correlation) < 1 - 1e-9:
                centre, half = atanh(correlation), Z * sqrt(_RANK_VARIANCE / (len(pairs) - 3))
                ci = tanh(centre - half), tanh(centre + half)
        if not pairs or not all(score in _RATINGS for score in own):
            return cls(n=len(pairs), correlation=correlation, ci=ci)
        gaps = [rating - score for score, rating in pairs]
        return cls(
            n=len(pairs),
            correlation=correlation,
            ci=ci,
            exact=fmean([gap == 0 for gap in gaps]),
            within_one=fmean([abs(gap) <= 1 for gap in gaps]),
            leniency=fmean(gaps),
        )
