"""What calls use, in tokens and money, and the limits on that."""

from collections.abc import Callable, Hashable
from math import inf

from msgspec import Struct

from moot.models.model import Model, Reply, Request


class Usage(Struct, frozen=True):
    """The calls, tokens and cost of one call or of many, real or estimated."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """The part of `input_tokens` that came from a server's prefix cache."""
    cost: float | None = 0.0
    """In US dollars; None unless the price of every call is known."""

    @staticmethod
    def of(reply: Reply) -> "Usage":
        return Usage(1, reply.input_tokens, reply.output_tokens, reply.cached_tokens, reply.cost)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return self + other * -1

    def __mul__(self, times: float) -> "Usage":
        return Usage(
            round(self.calls * times),
            round(self.input_tokens * times),
            round(self.output_tokens * times),
            round(self.cached_tokens * times),
            self.cost and self.cost * times,
        )


class UsageLimit(Struct, frozen=True):
    """The most tokens and dollars that may be used. A cost that is not known counts as none."""

    tokens: float = inf
    cost: float = inf

    def __sub__(self, usage: Usage) -> "UsageLimit":
        return UsageLimit(self.tokens - usage.tokens, self.cost - (usage.cost or 0))

    def __mul__(self, share: float) -> "UsageLimit":
        return UsageLimit(self.tokens * share, self.cost * share)

    def allows(self, usage: Usage) -> bool:
        return usage.tokens <= self.tokens and (usage.cost or 0) <= self.cost

    def times_allowed(self, usage: Usage) -> float:
        """How many times this usage fits within the limit."""
        pairs = ((self.tokens, usage.tokens), (self.cost, usage.cost or 0))
        return min((limit / used for limit, used in pairs if used > 0), default=inf)


class Meter:
    """A model that adds up the usage of the calls through it, whether paid for or replayed."""

    def __init__(self, model: Model, key: Callable[[Request], Hashable] | None = None) -> None:
        """With `key`, requests that have the same key are counted once."""
        self._model, self._key = model, key
        self._seen: set[Hashable] = set()
        self.usage = Usage()

    async def complete(self, request: Request) -> Reply:
        reply = await self._model.complete(request)
        if self._key:
            if (key := self._key(request)) in self._seen:
                return reply
            self._seen.add(key)
        self.usage += Usage.of(reply)
        return reply
