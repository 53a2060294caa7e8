"""One-way ANOVA and Levene's test, without the slow import of scipy.stats."""

from collections.abc import Sequence
from itertools import chain
from statistics import fmean, median

from msgspec import Struct

Groups = Sequence[Sequence[float]]

_ROUNDING_NOISE = 1e-20


class FTest(Struct, frozen=True):
    f: float
    p: float
    df: tuple[int, int]
    """The degrees of freedom between the groups and within them."""


def anova(groups: Groups) -> FTest | None:
    """Whether the groups' means differ. None if nothing varies within any group."""
    from scipy.special import fdtrc  # Slow to load, and few runs come here.

    values = list(chain(*groups))
    grand, means = fmean(values), [(group, fmean(group)) for group in groups]
    between = sum(len(group) * (mean - grand) ** 2 for group, mean in means)
    within = sum((value - mean) ** 2 for group, mean in means for value in group)
    if len(groups) < 2 or within < _ROUNDING_NOISE:
        return None
    df = (len(groups) - 1, len(values) - len(groups))
    f = (between / df[0]) / (within / df[1])
    return FTest(f, float(fdtrc(*df, f)), df)


def levene(groups: Groups) -> FTest | None:
    """Whether the groups' spreads differ, measured from their medians."""
    return anova([[abs(value - median(group)) for value in group] for group in groups])
