"""What a team recalls for one question: the cases that each seat is shown, and a shortlist."""

from collections.abc import Callable
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING

from moot.answers import Labels
from moot.common.errors import BadInput
from moot.questions import Question
from moot.teams.memory import SEARCHED, Case, Learning
from moot.teams.team import Team

if TYPE_CHECKING:
    from moot.teams.cases import CaseIndex

MANY_LABELS = 12


def index_for(team: Team) -> "CaseIndex":
    from moot.teams.cases import index_of  # Loads NumPy.

    if not team.cases:
        raise BadInput(
            "The classifier has not been fitted; run moot train, and use the team file it writes."
        )
    return index_of(team.cases, (team.learning or Learning()).embedder)


class Recall:
    def __init__(self, team: Team, question: Question, *, scored: bool) -> None:
        """A question that is `scored` recalls neither itself nor a duplicate."""
        self._team, self._question, self.scored = team, question, scored
        shows = team.cases and team.learning and "cases" in team.learning.memory
        self._count = team.learning.cases if shows and team.learning else 0

    @property
    def _several(self) -> Labels | None:
        kind = self._team.form.kind and self._team.form.kind_for(self._question)
        return kind if isinstance(kind, Labels) else None

    @cached_property
    def _nearest(self) -> list[Case]:
        count = max(SEARCHED, 2 * self._count)
        return index_for(self._team).nearest(self._question, count, scored=self.scored)

    def cases(self, selection: int, rng: Callable[[], Random]) -> list[Case]:
        """The cases to show, with the nearest last, next to the question.

        Selection 0 is the nearest. Any other keeps the nearer half of those and draws the rest
        from the next nearest, so that agents with the same prompt do not make the same mistakes.
        """
        if not self._count:
            return []
        pool, kept = self._nearest[: 2 * self._count], self._count // 2
        if not selection or len(pool) <= self._count:
            return pool[: self._count][::-1]
        drawn = sorted(rng().sample(range(kept, len(pool)), self._count - kept))
        return [*pool[:kept], *(pool[place] for place in drawn)][::-1]

    def shortlist(self) -> tuple[str, ...]:
        """Of many labels, those of the nearest cases and any that no case has. Else nothing."""
        labels = self._team.form.labels
        if not self._count or len(labels) <= MANY_LABELS or self._question.choices or self._several:
            return ()
        index = index_for(self._team)
        listed = [case for case in self._nearest if case.answer in labels]
        near = index.shortlist(self._question, listed, 2 * self._count)
        return (*near, *(label for label in labels if label not in index.answers)) if near else ()

    def classify(self) -> tuple[str | None, float | None]:
        return index_for(self._team).classify(self._question, self._several, scored=self.scored)
