"""What a call costs. A price that is not known stays unknown, and is never taken as zero."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from moot.common.errors import BadInput
from moot.models.model import Reply

MILLION = 1_000_000


class Price(Protocol):
    def cost(self, reply: Reply) -> float: ...


@dataclass(frozen=True)
class GivenPrice:
    """Dollars for a million tokens."""

    input: float
    output: float
    cached: float

    @classmethod
    def parse(cls, text: str) -> "GivenPrice":
        try:
            rates = [float(part.strip().removeprefix("$")) for part in text.split(",")]
        except ValueError:
            rates = []
        if len(rates) not in (2, 3) or not all(0 <= rate < math.inf for rate in rates):
            raise BadInput(
                f"The price {text!r} should be IN,OUT or IN,OUT,CACHED in dollars for a million "
                "tokens, such as 0.15,0.60."
            )
        return cls(rates[0], rates[1], min(rates[0], rates[2]) if rates[2:] else rates[0])

    def cost(self, reply: Reply) -> float:
        fresh = (reply.input_tokens - reply.cached_tokens) * self.input
        cached = reply.cached_tokens * self.cached
        return (fresh + cached + reply.output_tokens * self.output) / MILLION


FREE = GivenPrice(0, 0, 0)


@dataclass(frozen=True)
class ListPrice:
    """From the tables that come with genai-prices; nothing is fetched."""

    provider: str
    model: str

    @classmethod
    def find(cls, provider: str, model: str) -> "ListPrice | None":
        price = cls(provider, model)
        try:
            return price if price.cost(Reply("", 1, 1)) else None
        except LookupError:
            return None

    def cost(self, reply: Reply) -> float:
        from genai_prices import Usage, calc_price

        # The library refuses parts that outnumber their whole, which a server might report.
        cached = min(reply.cached_tokens, reply.input_tokens)
        usage = Usage(
            input_tokens=reply.input_tokens,
            cache_read_tokens=cached,
            cache_write_tokens=min(reply.cache_write_tokens, reply.input_tokens - cached),
            output_tokens=reply.output_tokens,
        )
        return float(calc_price(usage, self.model, provider_id=self.provider).total_price)


class Prices:
    def __init__(self, known: Mapping[str, Price]) -> None:
        self._known = known

    def cost(self, model: str, reply: Reply) -> float | None:
        return self._known[model].cost(reply) if model in self._known else None

    def most(self, model: str, input_tokens: int, output_tokens: int) -> float | None:
        """The dearest that such a call can be, which is with all its input written to a cache."""
        reply = Reply("", input_tokens, output_tokens, cache_write_tokens=input_tokens)
        return self.cost(model, reply)

    def unknown(self, models: Iterable[str]) -> list[str]:
        return [model for model in models if model not in self._known]
