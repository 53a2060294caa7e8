"""What a run has spent, and what calls in flight may yet cost."""

import asyncio

import msgspec

from moot.journal.database import Database
from moot.models import Reply
from moot.models.prices import Prices


class Spend(msgspec.Struct, frozen=True):
    """What was really paid, over every start of a run."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None
    """In US dollars; None unless every call's price is known."""
    estimated_calls: int = 0
    """Those for which the server gave no usage, so that it was estimated from the text."""
    unconfirmed_calls: int = 0
    """Lost in flight, or still in flight. They may have been billed, at most as much as this."""
    unconfirmed_tokens: int = 0
    unconfirmed_cost: float | None = None


class Ledger:
    def __init__(self, database: Database) -> None:
        self._db, self._writing = database.connection, database.writing
        self._commit_soon = database.commit_soon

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

    async def reserve(
        self, model: str, input_tokens: int, output_tokens: int, cost: float | None
    ) -> int:
        with self._writing(commit=False):
            row = self._db.execute(
                "INSERT INTO reservations VALUES (NULL, ?, ?, ?, ?)",
                (model, input_tokens, output_tokens, cost),
            )
        reservation = row.lastrowid or 0
        try:
            await self._commit_soon()
        except asyncio.CancelledError:
            self.release(reservation, paid=False)  # The call was never sent.
            raise
        return reservation

    def release(self, reservation: int, *, paid: bool) -> None:
        """A paid call's reservation goes in the commit that stores it, so a kill loses neither."""
        with self._writing(commit=not paid):
            self._db.execute("DELETE FROM reservations WHERE id = ?", (reservation,))

    def add_prices(self, prices: Prices) -> list[str]:
        """Price the calls that were made with no price known; returns the models still without."""
        unpriced = set()
        cached = {"calls": "cached_tokens, cache_write_tokens", "reservations": "0, input_tokens"}
        with self._writing():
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
