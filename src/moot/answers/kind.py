"""The base class of answer kinds."""

import asyncio
import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar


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
        """Describe the answer for the prompt, after "Final answer:". For example, "one number"."""

    @property
    def grammar(self) -> str | None:
        """A GBNF expression (the right side of one rule) that allows only a bare answer."""
        return None

    @abstractmethod
    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        """Return the reply's answer in canonical form, or None if it gives none.

        A reply that was cut off counts only if it stated its answer explicitly.
        """

    @abstractmethod
    def known(self, cell: str) -> str | None:
        """Return a data file's answer in canonical form, or None if it is not of this kind."""

    def same(self, first: str, second: str) -> bool:
        """Whether two canonical answers are equivalent. When grading, the known one is first.

        A subclass may define it with `async def`.
        """
        return first == second

    async def matches(self, first: str, second: str) -> bool:
        """Call `same` without blocking the event loop."""
        if first == second:
            return True
        result: Any = (
            asyncio.to_thread(self.same, first, second) if self.slow else self.same(first, second)
        )
        while inspect.isawaitable(result):
            result = await result
        return bool(result)

    async def pool(self, answers: Sequence[str | None]) -> list[str | None]:
        """Replace each answer with the first equivalent one, so that votes can be counted."""
        distinct: list[str] = []
        first_equivalent: dict[str | None, str | None] = {None: None}
        for answer in dict.fromkeys(a for a in answers if a is not None):
            for earlier in distinct:
                if await self.matches(earlier, answer):
                    first_equivalent[answer] = earlier
                    break
            else:
                distinct.append(answer)
                first_equivalent[answer] = answer
        return [first_equivalent[answer] for answer in answers]
