"""What every answer kind provides."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Kind(ABC):
    """How to ask for one sort of answer, read it from a reply, and compare two of them.

    `options` are the question's choices, or the allowed labels, for the kinds that have any.
    """

    options: tuple[str, ...] = ()

    name: ClassVar[str]
    slow: ClassVar[bool] = False
    """Whether `same` may block, and so must stay off the event loop."""
    open_ended: ClassVar[bool] = False
    """Whether good answers may all differ in wording, so that a vote need not find a majority."""

    @property
    @abstractmethod
    def form(self) -> str:
        """Completes the request to end with "Final answer:" and, for example, "one number"."""

    @property
    def grammar(self) -> str | None:
        """A GBNF expression (the right side of one rule) that allows only a bare answer."""
        return None

    @abstractmethod
    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        """The answer that a reply gives, in canonical form, or None.

        A reply that was cut off counts only if it had stated its answer outright.
        """

    @abstractmethod
    def known(self, cell: str) -> str | None:
        """A known answer from a data file in canonical form, or None if it is not of this kind."""

    def same(self, first: str, second: str) -> bool:
        """Whether two canonical answers are equivalent. When grading, the known one is first."""
        return first == second

    async def matches(self, first: str, second: str) -> bool:
        """`same`, safe to call from the event loop."""
        if first == second:
            return True
        if self.slow:
            return await asyncio.to_thread(self.same, first, second)
        return self.same(first, second)

    async def pool(self, answers: Sequence[str | None]) -> list[str | None]:
        """The answers, with each replaced by the first one that is equivalent to it."""
        leaders: list[str] = []
        leader_of: dict[str | None, str | None] = {None: None}
        for answer in dict.fromkeys(a for a in answers if a is not None):
            for leader in leaders:
                if await self.matches(leader, answer):
                    leader_of[answer] = leader
                    break
            else:
                leaders.append(answer)
                leader_of[answer] = answer
        return [leader_of[answer] for answer in answers]
