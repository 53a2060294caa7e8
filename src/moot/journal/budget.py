"""The spending cap. Each call's worst case is reserved before it is sent."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf

from msgspec.structs import replace

from moot.common.errors import BadInput, MootError
from moot.common.text import dollars
from moot.journal.ledger import Ledger
from moot.models import CallFailed, Model, Reply, Request
from moot.models.prices import Prices

# No tokenizer makes more tokens than there are bytes; these allow for the chat template.
TOKENS_AROUND_MESSAGE = 8
TOKENS_AROUND_REQUEST = 64


class BudgetSpent(MootError):
    """Going on might exceed a cap."""


@dataclass(frozen=True)
class Amount:
    tokens: float = 0
    cost: float = 0

    @classmethod
    def of(cls, reply: Reply) -> "Amount":
        return cls(reply.input_tokens + reply.output_tokens, reply.cost or 0)

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.cost + other.cost)

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens - other.tokens, self.cost - other.cost)

    def __mul__(self, times: float) -> "Amount":
        return Amount(self.tokens * times, self.cost * times)

    def covers(self, other: "Amount") -> bool:
        return self.tokens >= other.tokens and self.cost >= other.cost

    def holds(self, each: "Amount") -> float:
        """How many times `each` fits into this."""
        pairs = ((self.tokens, each.tokens), (self.cost, each.cost))
        return min((whole / part for whole, part in pairs if part > 0), default=inf)


class Budget:
    """Also prices every reply, and records the calls that are lost, with a cap or without."""

    def __init__(self, ledger: Ledger, prices: Prices, cap: Amount, room: Amount) -> None:
        """`room` is the least that a call will reserve, which holds until one really has."""
        unpriced = ledger.add_prices(prices)
        if unpriced and cap.cost < inf:
            raise no_price(unpriced[0])
        spend = ledger.spend()
        self._ledger, self._prices, self.cap = ledger, prices, cap
        self.used = Amount(
            spend.input_tokens + spend.output_tokens + spend.unconfirmed_tokens,
            (spend.cost or 0) + (spend.unconfirmed_cost or 0),
        )
        self._held, self._largest = Amount(), room
        self._in_flight = self._unforeseen_tokens = 0
        self._queue = asyncio.Lock()
        self._refused = False
        self.refusal_is_final = True
        """A job ends at its first refusal, so a smaller call sent after it would only be lost."""
        self._landed = asyncio.Event()

    @property
    def capped(self) -> bool:
        return self.cap.tokens < inf or self.cap.cost < inf

    @property
    def usable(self) -> Amount:
        """What is left, less the room that the very last call will need for its reservation."""
        return self.cap - self.used - self._largest

    def spent(self, reason: str) -> BudgetSpent:
        caps = [f"{self.used.tokens:,.0f} of --budget-tokens {self.cap.tokens:,.0f}"]
        caps = caps if self.cap.tokens < inf else []
        if self.cap.cost < inf:
            caps.append(f"{dollars(self.used.cost)} of --max-cost {dollars(self.cap.cost)}")
        return BudgetSpent(f"Stopped at {' and '.join(caps)}: {reason}; raise the cap to go on.")

    @contextmanager
    def only(self, share: float) -> Iterator[None]:
        """Keep the rest of the cap for what comes after."""
        whole, self.cap = self.cap, self.cap * share
        try:
            yield
        finally:
            self.cap, self._refused = whole, False

    def guard(self, model: Model) -> Model:
        return _Guarded(self, model)

    async def pay(self, model: Model, request: Request) -> Reply:
        most_input = _most_input_tokens(request) + self._unforeseen_tokens
        most_cost = self._prices.most(request.model, most_input, request.max_tokens)
        worst = Amount(most_input + request.max_tokens, most_cost or 0)
        await self._make_room(worst)
        self._held += worst
        self._in_flight += 1
        charge, reservation = Amount(), None
        try:
            reservation = await self._ledger.reserve(
                request.model, most_input, request.max_tokens, most_cost
            )
            charge = worst
            reply = await model.complete(request)
        except MootError as failure:
            if reservation and not (isinstance(failure, CallFailed) and failure.maybe_billed):
                charge = Amount()
                self._ledger.release(reservation, paid=False)
            raise
        else:
            if (cost := self._prices.cost(request.model, reply)) is not None:
                reply = replace(reply, cost=cost)
            charge = Amount.of(reply)
            # A server that adds a prompt of its own will do so again.
            if (surplus := reply.input_tokens - most_input) > 0:
                self._unforeseen_tokens += surplus
            self._ledger.release(reservation, paid=True)
            return reply
        finally:
            self._in_flight -= 1
            self._held = self._held - worst if self._in_flight else Amount()
            self.used += charge
            self._landed.set()

    async def _make_room(self, worst: Amount) -> None:
        """Calls in flight mostly cost less than they reserve, so wait for them, oldest first."""
        if not self.capped:
            return
        self._largest = max(self._largest, worst, key=lambda amount: (amount.cost, amount.tokens))
        async with self._queue:
            while self._refused or not self.cap.covers(self.used + self._held + worst):
                if not self._in_flight:
                    self._refused = self.refusal_is_final
                    raise self.spent(f"the next call could take {worst.tokens:,.0f} tokens")
                self._landed.clear()
                await self._landed.wait()


@dataclass(frozen=True)
class _Guarded:
    budget: Budget
    model: Model

    async def complete(self, request: Request) -> Reply:
        return await self.budget.pay(self.model, request)


def no_price(model: str, flag: str = "--max-cost") -> BadInput:
    return BadInput(
        f"{flag} needs the price of {model}, which is not known; give it in dollars for a "
        f"million tokens with --price {model}=IN,OUT, or set the limit in tokens."
    )


def _most_input_tokens(request: Request) -> int:
    sizes = (len(message.content.encode()) + TOKENS_AROUND_MESSAGE for message in request.messages)
    return sum(sizes) + TOKENS_AROUND_REQUEST
