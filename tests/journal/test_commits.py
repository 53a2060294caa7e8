import asyncio
import sqlite3
from contextlib import closing

import pytest

from moot.journal import Journal, Journaled, WriteFailed, call_key
from moot.journal.budget import Budget
from moot.journal.database import Database
from moot.models import Draw, Message, Reply, Request
from moot.models.prices import Prices
from moot.models.usage import Usage, UsageLimit

REQUESTS = [
    Request("openai/m", (Message("user", "Hello"),), Draw(0, 0, "q", seat), 0.7, 100)
    for seat in range(5)
]


class Witness:
    """A model that looks at the journal as another process would."""

    def __init__(self, journal):
        self.journal, self.reserved = journal, []

    async def complete(self, request):
        self.reserved.append(self.journal.ledger.spend().unconfirmed_calls)
        await asyncio.sleep(0)
        return Reply("Hi", 3, 1)


@pytest.fixture
def parts(tmp_path):
    with closing(Journal(tmp_path / "j")) as journal, closing(Journal(tmp_path / "j")) as other:
        witness, budget = (
            Witness(other),
            Budget(journal.ledger, Prices({}), UsageLimit(), Usage()),
        )
        yield journal, budget, witness


def test_calls_that_share_commits_are_reserved_before_sending_and_stored_before_use(parts):
    journal, budget, witness = parts
    model = Journaled(budget.guard(witness), journal)

    async def call(request):
        assert await model.complete(request) == witness.journal.reply(call_key(request))

    async def together():
        await asyncio.gather(*map(call, REQUESTS))

    asyncio.run(together())
    assert witness.reserved == [5] * 5
    assert witness.journal.ledger.spend().unconfirmed_calls == 0


def test_a_call_cancelled_before_it_is_sent_costs_nothing(parts):
    _, budget, witness = parts

    async def cancelled():
        call = asyncio.create_task(budget.pay(witness, REQUESTS[0]))
        await asyncio.sleep(0)
        call.cancel()
        await asyncio.wait([call])

    asyncio.run(cancelled())
    assert (witness.reserved, budget.used) == ([], Usage())
    assert witness.journal.ledger.spend().unconfirmed_calls == 0


def test_a_reply_is_kept_if_its_caller_is_cancelled_before_the_commit(parts):
    journal, _, witness = parts

    async def cancelled():
        storing = asyncio.create_task(journal.add_call(b"key", REQUESTS[0], Reply("Hi")))
        await asyncio.sleep(0)
        storing.cancel()
        await asyncio.wait([storing])

    asyncio.run(cancelled())
    assert witness.journal.reply(b"key") == Reply("Hi")


def test_a_failed_write_fails_those_that_wait_for_the_same_commit():
    async def failing():
        with database.writing(commit=False):
            raise sqlite3.OperationalError("database or disk is full")

    async def together():
        return await asyncio.gather(database.commit_soon(), failing(), return_exceptions=True)

    database = Database()
    with closing(database.connection):
        assert [type(outcome) for outcome in asyncio.run(together())] == [WriteFailed] * 2
