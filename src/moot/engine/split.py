"""Splits known rows into those that teach a team, those that choose it and those that test it.

Rows are taken by their place in a seeded order, so a second start finds its calls stored.
"""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from moot.common.text import counted
from moot.questions import Question

log = logging.getLogger("moot")

Share = Callable[[int], Sequence[int]]
"""Given the number of rows, the places of those that it takes."""
Wording = Callable[[Question], Hashable]
"""A key that a row shares with its copies."""

_FINGERPRINT: Wording = attrgetter("fingerprint")


def first(size: int) -> Share:
    return lambda count: range(min(size, count))


def after(size: int) -> Share:
    return lambda count: range(size, count)


def last(size: int) -> Share:
    return lambda count: range(max(0, count - size), count)


def two_in_five(count: int) -> list[int]:
    """Spread evenly, so that more rows move none of the earlier ones to the other side."""
    return [place for place in range(count) if place % 5 in (1, 3)]


@dataclass(frozen=True)
class Split:
    teaching: list[Question]
    """The rows that a team may learn from."""
    choosing: list[Question]
    """Those of them on which teams, or the stages of one team, are compared."""
    test: list[Question]

    def choosing_by(self, share: Share) -> "Split":
        """The split in which only this share of the teaching rows choose."""
        places = share(len(self.teaching))
        return replace(self, choosing=[self.teaching[place] for place in places])


def split(
    rows: Sequence[Question], test: Share | Sequence[Question], wording: Wording = _FINGERPRINT
) -> Split:
    """Set apart a share of the rows as the test, or take other rows. The rest teach and choose."""
    if callable(test):
        places = set(test(len(rows)))
        test = [row for place, row in enumerate(rows) if place in places]
        rows = [row for place, row in enumerate(rows) if place not in places]
    teaching = without_copies_of(test, rows, wording)
    return Split(teaching, teaching, list(test))


def labels_in_turn(rows: Sequence[Question]) -> list[Question]:
    """The rows reordered so that any run of them has each label about equally often."""
    seen, places = Counter[tuple[str, ...]](), {}
    for row in rows:
        places[row.id] = seen[row.answers]
        seen[row.answers] += 1
    return sorted(rows, key=lambda row: places[row.id])


def without_copies_of(
    held_out: Sequence[Question], rows: Sequence[Question], wording: Wording = _FINGERPRINT
) -> list[Question]:
    """The rows, less any that is also held out under another id, case or spacing."""
    taken = set(map(wording, held_out))
    kept = [row for row in rows if wording(row) not in taken]
    if copies := len(rows) - len(kept):
        log.warning("Left out: %s with the same words as a held-out one.", counted(copies, "row"))
    return kept
