"""Which rows can go unchecked, with 90% confidence of a given precision or agreement."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import ceil, floor
from typing import NamedTuple

RISK = 0.1
AGREEMENT_RISK = 0.07
"""Below `RISK`, because that test is exact: at 0.1 it would fail in every tenth sheet."""
THRESHOLDS_TESTED = 40
MAX_GROWTH = 100
# To size the sample: the share of rows that a cheap model keeps, and the rows that it keeps for
# each mismatch more that it is allowed. Poor guesses cost calls, and never the guarantee.
_LIKELY_KEPT, _ROWS_FOR_A_MISMATCH = 0.6, 4


class _Level(NamedTuple):
    """The rows with a confidence of at least `threshold`."""

    threshold: float
    known: int
    errors: int
    expected_errors: float
    new: int


@dataclass(frozen=True)
class PrecisionTest:
    """Known rows that the team was not fitted on, beside the rows that it is to label."""

    levels: tuple[_Level, ...]

    @classmethod
    def of(cls, known: Iterable[tuple[float, bool]], new: Iterable[float]) -> "PrecisionTest":
        """`known` has each row's confidence and whether it is right; `new` has confidences."""
        rows = sorted(known, reverse=True)
        negated = sorted(-confidence for confidence in new)
        errors = list(accumulate(not right for _, right in rows))
        expected = list(accumulate(1 - confidence for confidence, _ in rows))
        levels: list[_Level] = []
        for count, (threshold, _) in enumerate(rows, 1):
            last = count == len(rows)
            spaced = not levels or count - levels[-1].known >= len(rows) / THRESHOLDS_TESTED
            if last or (spaced and rows[count][0] < threshold):
                above = bisect_right(negated, -threshold)
                levels.append(
                    _Level(threshold, count, errors[count - 1], expected[count - 1], above)
                )
        return cls(tuple(level for level in levels if level.new))

    def threshold(self, precision: float, growth: float = 1) -> float | None:
        """The lowest confidence that is certified, or None. `growth` supposes more known rows.

        Thresholds are tested from strict to lax, up to the first that fails. The tests start where
        the confidences promise the clearest pass, since a failure at the start ends them all.
        """
        usable = [level for level in self.levels if _p(level, 0, precision, growth) <= RISK]
        promises = [_p(level, level.expected_errors, precision, growth) for level in usable]
        passed = None
        for level in usable[promises.index(min(promises)) if usable else 0 :]:
            if _p(level, level.errors, precision, growth) > RISK:
                break
            passed = level.threshold
        return passed

    def best_below(self, precision: float) -> tuple[float, int] | None:
        """The highest whole percentage under this one that is certified, and for how many rows."""
        for percent in range(ceil(100 * precision) - 1, 0, -1):
            if (threshold := self.threshold(percent / 100)) is not None:
                return percent / 100, next(v.new for v in self.levels if v.threshold == threshold)
        return None

    def growth_needed(self, precision: float) -> float | None:
        """How many times as many known rows would certify this, if they went as these did."""
        growth = 1.1
        while growth <= MAX_GROWTH:
            if self.threshold(precision, growth) is not None:
                return growth
            growth *= 1.1
        return None


def rows_for_a_perfect_record(precision: float, new: int) -> int:
    """The fewest known rows, all right, that certify this precision for so many new rows."""
    known = 1
    while _p(_Level(0, known, 0, 0, max(1, new)), 0, precision, 1) > RISK:
        known = max(known + 1, int(known * 1.01))
    return known


def _p(level: _Level, errors: float, precision: float, growth: float) -> float:
    """The chance of so few errors among the known rows, were the new rows just short of the mark.

    This is Fisher's exact test. Unlike the binomial, which it becomes for a long sheet, it
    speaks of the very rows in the sheet and not of their population.
    """
    from scipy.stats import hypergeom  # Slow to load.

    known, seen = round(level.known * growth), round(errors * growth)
    too_many = _allowed(level.new, precision) + 1
    return float(hypergeom.cdf(seen, known + level.new, seen + too_many, known))


def _allowed(rows: int, share_right: float) -> int:
    return floor(round((1 - share_right) * rows, 6))


class AgreementTest(NamedTuple):
    """Each row is sampled with the chance `rate`. Going down from the cheap model's surest row,
    it keeps the rows until the sample has shown more than `mismatches`.
    """

    rate: float
    mismatches: int

    @classmethod
    def planned(cls, rows: int, agreement: float) -> "AgreementTest":
        from scipy.special import bdtri

        allowed = _allowed(rows, agreement)

        def plan(seen: int) -> AgreementTest:
            # The promise fails only if one mismatch too many slips past before the sample stops.
            return cls(float(bdtri(seen, allowed + 1 + seen, AGREEMENT_RISK)), seen)

        def likely_calls(test: AgreementTest) -> float:
            unseen = (test.mismatches + 1) * (1 - test.rate) / test.rate
            return _LIKELY_KEPT * test.rate * rows - _ROWS_FOR_A_MISMATCH * unseen

        return min(map(plan, range(500)), key=likely_calls)

    def rows_kept(self, matches: Sequence[bool | None]) -> int:
        """How many rows are kept. `matches` is surest first, with None outside the sample."""
        mismatches = [place for place, match in enumerate(matches) if match is False]
        return mismatches[self.mismatches] if len(mismatches) > self.mismatches else len(matches)


def look_unlike(known: Sequence[float], new: Sequence[float]) -> bool:
    """Whether two samples differ both clearly and by much, by the Kolmogorov-Smirnov test."""
    from scipy.stats import ks_2samp

    if min(len(known), len(new)) < 2:
        return False
    result = ks_2samp(known, new, method="asymp")
    return bool(result.pvalue < 0.001 and result.statistic > 0.15)
