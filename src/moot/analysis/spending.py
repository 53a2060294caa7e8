"""What a team spends on a question: money where every price is known, and else tokens."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Protocol

LARGEST_VOTE = 40


class Spent(Protocol):
    @property
    def tokens(self) -> int: ...

    @property
    def cost(self) -> float | None: ...


def priced(spent: Iterable[Spent]) -> bool:
    """A free model, too, is compared in tokens."""
    return all(one.cost for one in spent)


def spend_of(spent: Sequence[Spent], money: bool) -> float:
    return fmean([(one.cost or 0.0) if money else one.tokens for one in spent] or [0.0])
