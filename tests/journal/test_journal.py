import asyncio
import json
import math
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

import moot
from moot.journal import Journal, Journaled, call_key
from moot.journal.database import MIGRATIONS, migrate
from moot.models import Draw, Message, Reply, Request, TokenLogprob

REQUEST = Request("openai/m", (Message("user", "Hello"),), Draw(0, 0, "q", 0), 0.7, 100)


def test_keys_never_change_because_stored_runs_depend_on_them():
    assert (call_key(REQUEST).hex(), REQUEST.seed) == (
        "155fe885d8833f1fee7730a65ea0ee23",
        477960714,
    )


OPTIONS = {"schema": {"type": "object"}, "logprobs": True, "thinking": "off", "params": {"a": 1}}


def test_each_optional_field_and_a_models_definition_make_a_new_key():
    keys = [call_key(replace(REQUEST, **{name: value})) for name, value in OPTIONS.items()]
    keys += [call_key(REQUEST), call_key(REQUEST, {"model": "openai/other"})]
    assert len(set(keys)) == 6
    assert call_key(replace(REQUEST, params={})) == call_key(REQUEST)
    orders = ({"a": 1, "b": 2}, {"b": 2, "a": 1})
    assert len({call_key(replace(REQUEST, params=params)) for params in orders}) == 1


def test_a_schema_with_its_properties_in_another_order_is_another_call():
    """A model writes the properties in order, so reasons before the answer change the answer."""
    orders = ({"reasons": {}, "answer": {}}, {"answer": {}, "reasons": {}})
    assert len({call_key(replace(REQUEST, schema={"properties": p})) for p in orders}) == 2


def test_optional_fields_and_token_probabilities_are_stored():
    tokens = (TokenLogprob("Hé", -0.1, (("Hé", -0.1), ("\x00", -9999.0))), TokenLogprob("!", 0.0))
    reply = Reply("Hé!", 3, 2, logprobs=tokens, cost=0.5)
    with closing(Journal(Path("j"))) as journal:
        asyncio.run(journal.add_call(b"key", replace(REQUEST, **OPTIONS), reply))
    with closing(Journal(Path("j"))) as journal, closing(sqlite3.connect("j")) as database:
        assert journal.reply(b"key") == reply
        (requested,) = database.execute("SELECT requested FROM calls").fetchone()
    assert json.loads(requested).items() >= OPTIONS.items()


def test_a_token_that_cannot_occur_does_not_spoil_a_stored_reply():
    tokens = (TokenLogprob("a", 0.0, (("a", 0.0), ("b", -math.inf))),)
    with closing(Journal()) as journal:
        asyncio.run(journal.add_call(b"key", REQUEST, Reply("a", logprobs=tokens)))
        assert journal.reply(b"key").logprobs == tokens


def test_identical_calls_in_flight_become_one_that_outlives_a_cancelled_caller():
    class Slow:
        calls = 0

        async def complete(self, request):
            self.calls += 1
            await asyncio.sleep(0.01)
            return Reply("Hi", 3, 1, reasoning="hm", sent={"seed": 1})

    async def race(journal):
        model = Journaled(slow, journal)
        first, second = (asyncio.create_task(model.complete(REQUEST)) for _ in range(2))
        await asyncio.sleep(0)
        first.cancel()
        return await second, await model.complete(REQUEST)

    slow = Slow()
    with closing(Journal()) as journal:
        paid, replayed = asyncio.run(race(journal))
    assert (slow.calls, replayed) == (1, paid)


def test_a_migration_keeps_the_run_and_a_failed_one_changes_nothing(server, sums):
    moot.run(sums(1), team="single", out="out", **server.settings)
    addition = "ALTER TABLE calls ADD COLUMN note TEXT"
    with closing(sqlite3.connect("out/journal.sqlite")) as database:
        with pytest.raises(sqlite3.OperationalError):
            migrate(database, [*MIGRATIONS, f"{addition}; NONSENSE"])
        assert database.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS),)
        migrate(database, [*MIGRATIONS, addition])
        assert database.execute("SELECT model, note FROM calls").fetchall() == [
            ("openai/scripted", None)
        ]
    with pytest.raises(moot.BadInput, match="upgrade moot"):
        moot.load("out")


def test_another_programs_database_is_left_alone():
    with closing(sqlite3.connect("journal.sqlite")) as database:
        database.execute("CREATE TABLE theirs (x)")
    before = Path("journal.sqlite").read_bytes()
    with pytest.raises(moot.BadInput, match="not a moot journal"):
        moot.load(".")
    assert Path("journal.sqlite").read_bytes() == before


def test_each_message_is_stored_once(server, sums):
    moot.run(
        sums(1), team="society:traits=oen,rounds=DDDD", baselines=False, out="o", **server.settings
    )
    with closing(sqlite3.connect("o/journal.sqlite")) as database:
        # Per agent: the system message, five prompts and the four replies that were sent back.
        assert database.execute("SELECT count(*) FROM messages").fetchone() == (3 * 10,)
