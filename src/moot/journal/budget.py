"""What a run has spent, and its spending cap. Each call's worst case is reserved before sending."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any

import msgspec
from msgspec.structs import replace

from moot.common.errors import BadInput, MootError
from moot.common.text import counted, dollars
from moot.journal.database import Database
from moot.models import CallFailed, Model, Reply, Request
from moot.models.prices import Prices
from moot.models.usage import Usage, UsageLimit

log = logging.getLogger("moot")

# No tokenizer makes more tokens than there are bytes; these allow for the chat template.
TOKENS_AROUND_MESSAGE = 8
TOKENS_AROUND_REQUEST = 64
ROUNDING_OF_CHARGES = 1.01


class BudgetSpent(MootError):
    """Going on might exceed a cap."""


class Spend(Usage, frozen=True):
    """What was really paid over every start of a run, and what lost calls may have cost."""

    cost: float | None = None
    estimated_calls: int = 0
    """Calls for which the server gave no usage, so that it was estimated from the text."""
    unconfirmed_calls: int = 0
    """Calls lost in flight, or still in flight. The next two fields are the most they can cost."""
    unconfirmed_tokens: int = 0
    unconfirmed_cost: float | None = None


class Ledger:
    """The journal's record of money: the cost of finished calls, and the reservations of others."""

    def __init__(self, database: Database) -> None:
        self._database, self._db = database, database.connection

    def spend(self) -> Spend:
        known_cost = "CASE WHEN count(cost) = count(*) THEN sum(cost) END"
        paid = self._db.execute(
            "SELECT count(*), ifnull(sum(input_tokens), 0), ifnull(sum(output_tokens), 0),"
            f" ifnull(sum(cached_tokens), 0), {known_cost}, ifnull(sum(estimated), 0) FROM calls"
        ).fetchone()
        unconfirmed = self._db.execute(
            f"SELECT count(*), ifnull(sum(input_tokens + output_tokens), 0), {known_cost}"
            " FROM reservations"
        ).fetchone()
        return Spend(*paid, *unconfirmed)

    def calls(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM calls").fetchone()[0])

    def dearest_call(self, model: str) -> Usage | None:
        """The model's call that cost the most for each token, if any has a cost."""
        row = self._db.execute(
            "SELECT input_tokens, output_tokens, cost FROM calls WHERE model = ? AND cost > 0"
            " ORDER BY cost / max(1, input_tokens + output_tokens) DESC LIMIT 1",
            (model,),
        ).fetchone()
        return Usage(1, row[0], row[1], cost=row[2]) if row else None

    async def reserve(self, model: str, worst: Usage) -> int:
        """Record that a call is about to be sent, and return the reservation's id."""
        with self._database.writing(commit=False):
            row = self._db.execute(
                "INSERT INTO reservations VALUES (NULL, ?, ?, ?, ?)",
                (model, worst.input_tokens, worst.output_tokens, worst.cost),
            )
        reservation = row.lastrowid or 0
        try:
            await self._database.commit_soon()
        except asyncio.CancelledError:
            self.release(reservation, paid=False)  # The call was never sent.
            raise
        return reservation

    def release(self, reservation: int, *, paid: bool) -> None:
        """Delete a reservation. A paid call's goes in the commit that stores the call."""
        with self._database.writing(commit=not paid):
            self._db.execute("DELETE FROM reservations WHERE id = ?", (reservation,))

    def add_prices(self, prices: Prices) -> list[str]:
        """Price the calls that were made with no price known; returns the models still without."""
        unpriced = set()
        cached = {"calls": "cached_tokens, cache_write_tokens", "reservations": "0, input_tokens"}
        with self._database.writing():
            for table, cache in cached.items():
                models = self._db.execute(f"SELECT DISTINCT model FROM {table} WHERE cost IS NULL")
                for (model,) in models.fetchall():
                    if prices.unknown([model]):
                        unpriced.add(model)
                        continue
                    rows = self._db.execute(
                        f"SELECT rowid, input_tokens, output_tokens, {cache} FROM {table}"
                        " WHERE cost IS NULL AND model = ?",
                        (model,),
                    )
                    costs = [
                        (prices.cost(model, Reply("", i, o, read, cache_write_tokens=written)), row)
                        for row, i, o, read, written in rows
                    ]
                    self._db.executemany(f"UPDATE {table} SET cost = ? WHERE rowid = ?", costs)
        return sorted(unpriced)


class Budget:
    """Prices every reply, and holds back any call that could exceed the cap."""

    def __init__(self, ledger: Ledger, prices: Prices, cap: UsageLimit, typical: Usage) -> None:
        """`typical` is a guess at one call's reservation, used until a larger one is made."""
        unpriced = ledger.add_prices(prices)
        if unpriced and cap.cost < inf:
            raise no_price(unpriced[0])
        self._ledger, self._prices, self.cap = ledger, prices, cap
        spend = ledger.spend()
        self._lost = Usage(
            spend.unconfirmed_calls, spend.unconfirmed_tokens, cost=spend.unconfirmed_cost or 0
        )
        self.used = replace(spend, cost=spend.cost or 0) + self._lost
        self._reserved, self._largest = Usage(), typical
        self._unforeseen_tokens = 0
        self._charged_per_token: dict[str, float] = {}
        """For each model that has replied, the highest rate that it charged above its price."""
        for model in prices.reported:
            if call := ledger.dearest_call(model):
                self._note_charge(model, call)
        self._queue = asyncio.Lock()
        self._call_ended = asyncio.Event()
        self._sending: set[asyncio.Task[Any] | None] = set()
        self._abandoned: set[asyncio.Task[Any]] = set()
        self._refused = False
        self.refusal_is_final = True
        """Whether one refused call ends the job, so that no smaller call is sent after it."""

    @property
    def capped(self) -> bool:
        return self.cap.tokens < inf or self.cap.cost < inf

    def remaining(self) -> UsageLimit:
        """What is left of the cap, less what the very last call will need for its reservation."""
        return self.cap - self.used - self._largest

    def spent(self, reason: str) -> BudgetSpent:
        """The error that stops a job at its cap."""
        caps = []
        if self.cap.tokens < inf:
            caps.append(f"{self.used.tokens:,} of --budget-tokens {self.cap.tokens:,.0f}")
        if self.cap.cost < inf:
            caps.append(f"{dollars(self.used.cost or 0)} of --max-cost {dollars(self.cap.cost)}")
        used = " and ".join(caps)
        if self._lost.calls:
            used += f", with the most that {counted(self._lost.calls, 'lost call')} can have cost"
        return BudgetSpent(f"Stopped at {used}: {reason}; raise the cap to go on.")

    @contextmanager
    def limited_to(self, share: float) -> Iterator[None]:
        """Lower the cap to this share of itself for the length of the block."""
        whole, self.cap = self.cap, self.cap * share
        try:
            yield
        finally:
            self.cap, self._refused = whole, False

    def guard(self, model: Model) -> Model:
        """The model, with each of its calls paid from this budget."""
        return _Guarded(self, model)

    async def pay(self, model: Model, request: Request) -> Reply:
        """Reserve the call's worst case, send it, and count what it really used."""
        await self._wait_for_room(request)
        recorded = self._worst_case(request)
        worst = replace(recorded, cost=recorded.cost or 0)
        self._reserved += worst
        task, reservation, charge, reply = asyncio.current_task(), None, Usage(), None
        try:
            reservation = await self._ledger.reserve(request.model, recorded)
            self._sending.add(task)
            charge = worst
            reply = await model.complete(request)
        except MootError as failure:
            if reservation and not (isinstance(failure, CallFailed) and failure.maybe_billed):
                charge = Usage()
                self._ledger.release(reservation, paid=False)
            if task in self._abandoned:
                raise CallFailed(str(failure)) from None  # Unlike TryAgain, this is not retried.
            raise
        else:
            self._note_charge(request.model, Usage.of(reply))
            reply = replace(reply, cost=self._prices.cost(request.model, reply))
            charge = replace(Usage.of(reply), cost=reply.cost or 0)
            # A server that adds a prompt of its own will do so again.
            self._unforeseen_tokens += max(0, reply.input_tokens - worst.input_tokens)
            self._ledger.release(reservation, paid=True)
            return reply
        finally:
            self._sending.discard(task)
            self._reserved = self._reserved - worst if self._reserved.calls > 1 else Usage()
            self.used += charge
            if reply is None:
                self._lost += charge
            self._call_ended.set()

    def abandon(self, call: asyncio.Task[Any]) -> None:
        """Cancel a call that nobody waits for, unless it has been sent.

        One that has been sent is left to finish. Cancelled, it would keep its whole reservation.
        """
        if call not in self._sending:
            call.cancel()
            return
        self._abandoned.add(call)
        call.add_done_callback(self._abandoned.discard)

    async def finish_abandoned(self, seconds: float | None = None) -> None:
        """Wait for the abandoned calls, and cancel any that take longer than this."""
        if not (calls := set(self._abandoned)):
            return
        log.warning(
            "Stopping: no new call starts. Waiting for the %s in flight; Ctrl-C quits at once.",
            counted(len(calls), "call"),
        )
        try:
            await asyncio.wait(calls, timeout=seconds)
        finally:
            for call in calls:
                call.cancel()
            await asyncio.gather(*calls, return_exceptions=True)

    def _worst_case(self, request: Request) -> Usage:
        most_input = _max_input_tokens(request) + self._unforeseen_tokens
        cost = self._prices.most(request.model, most_input, request.max_tokens)
        if rate := self._charged_per_token.get(request.model):
            cost = max(cost or 0, rate * (most_input + request.max_tokens))
        return Usage(1, most_input, request.max_tokens, cost=cost)

    def _note_charge(self, model: str, call: Usage) -> None:
        """Learn from a reported charge, if the model's price was too low to explain it."""
        rate = self._charged_per_token.get(model, 0)
        if call.cost:
            priced = self._prices.most(model, call.input_tokens, call.output_tokens)
            if priced is not None and call.cost > priced * ROUNDING_OF_CHARGES:
                rate = max(rate, call.cost / max(1, call.tokens))
        self._charged_per_token[model] = rate

    def _goes_alone(self, model: str) -> bool:
        """Whether a cap on cost needs to see this model's first charge before it sends more."""
        unseen = model in self._prices.reported and model not in self._charged_per_token
        return unseen and self.cap.cost < inf

    async def _wait_for_room(self, request: Request) -> None:
        """Wait in turn until the cap has room. Most calls use less than they reserve."""
        if not self.capped:
            return
        async with self._queue:
            while True:
                # Worked out each time, since a call that ends may show the price to be too low.
                worst = self._worst_case(request)
                worst = replace(worst, cost=worst.cost or 0)
                self._largest = max(self._largest, worst, key=lambda call: (call.cost, call.tokens))
                fits = not self._refused and self.cap.allows(self.used + self._reserved + worst)
                if fits and not (self._reserved.calls and self._goes_alone(request.model)):
                    return
                if not self._reserved.calls:
                    self._refused = self.refusal_is_final
                    raise self.spent(f"the next call could take {worst.tokens:,} tokens")
                self._call_ended.clear()
                await self._call_ended.wait()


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


def _max_input_tokens(request: Request) -> int:
    sizes = (len(message.content.encode()) + TOKENS_AROUND_MESSAGE for message in request.messages)
    # Some providers put the schema into the prompt, and charge for it.
    schema = len(msgspec.json.encode(request.schema)) if request.schema else 0
    return sum(sizes) + schema + TOKENS_AROUND_REQUEST
