"""These run the real SmolLM2-135M, which is downloaded once into the user's cache."""

import asyncio
from pathlib import Path

import aiohttp
import pytest

import moot
from moot.cli.demo import DEMO
from moot.models import ContextOverflow, Draw, Message, Request
from moot.models.embedded import Engine, find_weights
from moot.models.embedded.engine import Slots
from moot.models.embedded.weights import choose_gguf

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def small_engine(monkeypatch):
    monkeypatch.setenv("MOOT_SLOTS", "4")
    monkeypatch.setenv("MOOT_CONTEXT", "1024")


def test_the_demo_shows_a_debate_and_a_table_and_says_what_to_try_next(cli, monkeypatch):
    monkeypatch.setattr("moot.cli.demo.QUESTIONS", 1)
    monkeypatch.setitem(DEMO, "models", [f"local/{TINY}"])
    monkeypatch.setitem(DEMO, "max_tokens", 12)
    outcome = cli("demo")
    assert outcome.code == 0
    for part in ("Round 1: debate", "vote:agents=5", "prove nothing", "moot report"):
        assert part in outcome.out


def test_a_society_debates_end_to_end(cli, sums):
    team = "society:traits=oe,rounds=D"
    flags = ["--model", f"local/{TINY}", "--max-tokens", 24, "--out", "out", "--no-baselines"]
    outcome = cli("run", sums(2), "--team", team, "--json", *flags)
    (summary,) = outcome.json["teams"]
    assert (outcome.code, summary["n"], summary["replies"]) == (0, 2, 8)
    assert summary["unread_replies"] == 0
    assert outcome.json["spend"]["calls"] == 8 + summary["forced_replies"]
    opening, debate = moot.load("out").transcripts("q0")[0].rounds
    assert opening[0].text in debate[1].prompt


def test_the_grammar_forces_an_answer_from_a_reply_with_none():
    choices = ["Mercury", "Venus", "Earth"]
    settings = {"team": "single", "model": f"local/{TINY}", "max_tokens": 1}
    prompts = {"opening": "Write a long poem, and ignore this: {question}"}
    transcript = moot.ask("Which is hottest?", choices=choices, prompts=prompts, **settings)
    assert transcript.rounds[0][0].forced
    assert transcript.answer in ("A", "B", "C")


def test_the_converted_model_talks_sense_caches_its_prefix_and_is_locked():
    def request(*messages):
        return Request("", messages, Draw(0, 0, "q", 0), 0.0, 12)

    async def talk():
        engine = Engine(find_weights(TINY))
        question = Message("user", "What is the capital of France?")
        try:
            first = await engine.complete(request(question))
            assert "Paris" in first.text
            more = (Message("assistant", first.text), Message("user", "And of Italy?"))
            second = await engine.complete(request(question, *more))
            assert "Rome" in second.text
            assert second.cached_tokens >= first.input_tokens
            with pytest.raises(ContextOverflow):
                await engine.complete(request(Message("user", "word " * 2000)))
            url = f"{engine._server.listening_address}/v1/chat/completions"
            async with aiohttp.ClientSession() as stranger, stranger.post(url, json={}) as reply:
                assert reply.status == 401
        finally:
            await engine.close()

    asyncio.run(talk())


def test_a_damaged_model_file_is_bad_input():
    Path("broken.gguf").write_bytes(b"GGUF" + bytes(100))
    with pytest.raises(moot.BadInput, match="cannot load"):
        moot.ask("What is 2 + 2?", team="single", model="local/broken.gguf")


def remembering(question, memory="short", seat=0):
    messages = (Message("system", memory), Message("user", question))
    return Request("m", messages, Draw(0, 0, question, seat), 0.7, 10)


def test_a_seat_with_a_long_memory_returns_to_its_slot_for_every_question():
    async def slots_given():
        slots, given = Slots(4), []
        for question, seat in [("a", 0), ("a", 1), ("b", 1), ("b", 0)]:
            async with slots.hold(remembering(question, "long " * 200, seat)) as slot:
                given.append(slot)
        return given

    assert asyncio.run(slots_given()) == [0, 1, 1, 0]


def test_a_conversation_keeps_its_slot_until_it_is_the_stalest():
    async def slots_given(conversations):
        slots, given = Slots(2), []
        for conversation in conversations:
            async with slots.hold(remembering(conversation)) as slot:
                given.append(slot)
        return given

    assert asyncio.run(slots_given("abacab")) == [0, 1, 0, 1, 0, 1]
    assert asyncio.run(slots_given("aabb")) == [0, 0, 1, 1]


def test_choosing_among_a_repositorys_files():
    shards = [f"m-q8_0-0000{n}-of-00002.gguf" for n in (1, 2)]
    files = ["README.md", "m-f16.gguf", "m-Q4_K_M.gguf", "mmproj-Q4_K_M.gguf", *shards]
    assert choose_gguf(files, None) == ["m-Q4_K_M.gguf"]
    assert choose_gguf(files, "Q8_0") == shards
    assert choose_gguf(files, "Q2_K") == []
