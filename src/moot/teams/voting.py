"""How turns become a decision: equivalent answers are grouped, and then counted."""

import random
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Literal

from moot.answers import Composite, Kind
from moot.teams.parts import vote_by_part
from moot.teams.transcript import Decision, Status, Turn

Ties = Literal["draw", "wrong"]


class Voting(ABC):
    """The part of a `Task` that compares and counts answers."""

    kind: Kind

    @abstractmethod
    def rng(self, *purpose: str | int) -> random.Random:
        """A seeded generator, to break ties."""

    @abstractmethod
    async def _merge(self, turns: Sequence[Turn]) -> Decision | None:
        """Decide among free-text answers that have no majority, if that can be done."""

    async def vote(
        self, turns: Sequence[Turn], ties: Ties = "draw", weights: Mapping[int, float] | None = None
    ) -> Decision:
        """The most frequent answer. Equivalent answers pool their votes; unread ones abstain.

        With `weights`, each seat has that many votes, and one that is left out has none. On
        several labels or a record, the vote is on each label or field.
        """

        def votes(voters: Sequence[Turn]) -> float:
            if weights is None:
                return len(voters)
            return round(sum(weights.get(turn.seat, 0) for turn in voters), 9)

        if isinstance(self.kind, Composite):
            drawn = self.rng("tie").sample(turns, len(turns))
            if by_part := vote_by_part(self.kind, drawn, weights):
                lost = ties == "wrong" and by_part.status == "tie"
                return Decision(None, "tie", by_part.agreement) if lost else by_part
        groups = await self._by_answer(turns)
        most = max(map(votes, groups), default=0)
        split = len(turns) > 1 and most <= votes(turns) / 2
        needs_merging = self.kind.open_ended and split and ties == "draw"
        if needs_merging and (merged := await self._merge(turns)):
            return merged
        if not turns:
            return Decision(None, "unparsed", 0.0)
        if not groups:
            return await self.decided_by(max(turns, key=lambda turn: turn.cut_off), turns)
        leaders = [group for group in groups if votes(group) == most]
        winners = self.rng("tie").choice(leaders)
        agreement = len(winners) / len(turns)
        if ties == "wrong" and (len(leaders) > 1 or len(winners) < min(2, len(turns))):
            return Decision(None, "tie", agreement)
        status: Status = "tie" if len(leaders) > 1 else "ok"
        return Decision(winners[0].answer, status, agreement, winners[0].said)

    async def decided_by(self, final: Turn, others: Sequence[Turn]) -> Decision:
        """One agent's answer as the team's, with the share of the others that agree."""
        if final.answer is None:
            return Decision(None, "truncated" if final.cut_off else "unparsed", 0.0, final.text)
        others = others or [final]
        agreement = len(await self.backers(final.answer, others)) / len(others)
        return Decision(final.answer, "ok", agreement, final.said, final.confidence)

    async def backers(self, answer: str | None, turns: Sequence[Turn]) -> list[Turn]:
        """The turns that give this answer, or one that is equivalent."""
        _, *answers = await self.kind.pool([answer, *(turn.answer for turn in turns)])
        pairs = zip(turns, answers, strict=True)
        return [turn for turn, given in pairs if answer and given == answer]

    async def groups(self, turns: Sequence[Turn]) -> list[list[Turn]]:
        """The turns grouped by answer, the largest group first. Unread ones are left out."""
        return sorted(await self._by_answer(turns), key=len, reverse=True)

    async def _by_answer(self, turns: Sequence[Turn]) -> list[list[Turn]]:
        groups: dict[str, list[Turn]] = {}
        answers = await self.kind.pool([turn.answer for turn in turns])
        for turn, answer in zip(turns, answers, strict=True):
            if answer is not None:
                groups.setdefault(answer, []).append(turn)
        return list(groups.values())

    async def unanimous(self, turns: Sequence[Turn]) -> bool:
        return [len(group) for group in await self._by_answer(turns)] == [len(turns)]
