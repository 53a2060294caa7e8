import asyncio

import pytest
from aiohttp import web
from models.calling import request, send_together
from models.strict_servers import lenient
from scripted_server import completion, error

import moot
from moot.models import Reply
from moot.models.profiles import NamedModel
from moot.models.providers import Providers

MILLION = 1_000_000
LUNA = "openai/gpt-6-luna"


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for variable in ("OPENAI", "ANTHROPIC", "OPENROUTER", "GOOGLE"):
        monkeypatch.setenv(f"{variable}_API_KEY", "k")


def test_list_prices_apply_only_to_providers_that_charge_them(dead_end):
    named = {"own": NamedModel("anthropic/claude-haiku-4-5", url=dead_end)}
    names = ["gemini/gemini-2.5-flash", LUNA, "ollama/gpt-oss", "own", "gemini/no-such-model"]
    assert Providers(names, [dead_end], named=named).prices.unknown(names) == names[1:]


def test_the_flag_outranks_a_named_models_price_which_outranks_the_list(tmp_path):
    (tmp_path / "m.gguf").write_bytes(b"GGUF")
    named = {"a": NamedModel(LUNA, price="2,0"), "b": NamedModel(LUNA, price="3,0")}
    names = ["a", "b", LUNA, "local/m.gguf"]

    def rates(prices):
        found = Providers(names, named=named, prices=prices).prices
        return [found.cost(name, Reply("", 1000)) * 1000 for name in names]

    assert rates({}) == pytest.approx([2, 3, 0.1, 0])
    assert rates({"a": "5,0", "*": "7,0"}) == pytest.approx([5, 7, 7, 0])
    with pytest.raises(moot.BadInput, match="--price 'c'"):
        rates({"c": "1,1"})


@pytest.mark.parametrize(
    ("model", "price", "write", "most"),
    [
        ("vllm/m", "4,10,1", 4, 4),
        ("anthropic/m", "4,10,1", 5, 5),
        ("openrouter/anthropic/claude-sonnet-5", "4,10,1", 5, 5),
        ("anthropic/m", "4,10,1,8", 8, 8),
        ("vllm/m", "4,10,1,0", 0, 4),
    ],
)
def test_a_given_price_allows_for_cache_writes(model, price, write, most):
    prices = Providers([model], prices={"*": price}).prices
    reply = Reply("", 3 * MILLION, MILLION, cached_tokens=MILLION, cache_write_tokens=MILLION)
    assert prices.cost(model, reply) == 4 + 1 + write + 10
    assert prices.most(model, MILLION, MILLION) == most + 10


def test_openrouters_charge_outranks_the_list_price_and_the_users(provider):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "cost": 0.25}
    body = {"choices": [{"message": {"content": ""}}], "usage": usage}
    provider("openrouter", lambda call: web.json_response(body))
    listed, unlisted = "openrouter/anthropic/claude-haiku-4.5", "openrouter/no/such-model"
    (reply,) = asyncio.run(send_together([request(listed)]))
    prices = Providers([listed, unlisted]).prices
    assert prices.unknown([listed, unlisted]) == [unlisted]
    assert (prices.cost(listed, reply), prices.cost(unlisted, reply)) == (0.25, 0.25)
    assert Providers([listed], prices={"*": "2,2"}).prices.cost(listed, reply) == 0.25


@pytest.mark.parametrize("price", ["0.01,0.01", "0,0"])
@pytest.mark.parametrize("model", ["openrouter/anthropic/claude-haiku-4.5", "openrouter/no/such"])
def test_a_cap_holds_against_charges_that_are_far_above_the_price(server, sums, cli, model, price):
    async def charge(call):
        await asyncio.sleep(0.02)  # So that calls overlap.
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.002}
        reply = {"message": {"content": "Final answer: 4"}}
        return web.json_response({"choices": [reply], "usage": usage})

    server.script = charge
    command = ["run", sums(100), "--team", "single", "--model", model, "--base-url", server.url]
    command += ["--price", price, "--max-tokens", 20, "--max-cost", 0.025, "--json"]
    for _ in range(8):  # A restart must not take the price on trust again.
        outcome = cli(*command)
        assert (outcome.code, "--max-cost" in outcome.err) == (1, True)
        assert 0.01 < outcome.json["spend"]["cost"] == pytest.approx(0.002 * len(server.calls))
        assert outcome.json["spend"]["cost"] <= 0.025


def test_a_low_price_does_not_lower_what_is_reserved_for_openrouter():
    model = "openrouter/anthropic/claude-haiku-4.5"
    listed, given = Providers([model]).prices, Providers([model], prices={"*": "0,0"}).prices
    assert given.most(model, 1000, 1000) == listed.most(model, 1000, 1000) > 0


def test_usage_of_all_zeros_does_not_void_the_cap(server, sums):
    server.script = lambda call: completion("Hm. " * 100 + "Final answer: 4", usage=(0, 0))
    run = moot.run(sums(200), team="single", budget_tokens=5000, **server.settings)
    assert run.summary.stopped
    assert 0 < len(server.calls) < 50


@pytest.mark.parametrize(("served", "share"), [("flex", 0.5), ("default", 1)])
def test_flex_is_priced_at_the_tier_that_served_the_call(provider, served, share):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    body = {"choices": [{"message": {"content": "4"}}], "usage": usage, "service_tier": served}
    server = provider("openai", lambda call: web.json_response(body))
    (reply,) = asyncio.run(send_together([request(LUNA)], flex=True))
    assert server.calls[0].body["service_tier"] == "flex"
    standard, flex = Providers([LUNA]).prices, Providers([LUNA], flex=True).prices
    assert flex.cost(LUNA, reply) == pytest.approx(
        standard.cost(LUNA, Reply("", 1000, 100)) * share
    )
    assert flex.most(LUNA, 1000, 100) >= flex.cost(LUNA, reply)


def test_flex_has_a_deadline_of_its_own(provider, monkeypatch):
    monkeypatch.setattr("moot.models.providers.FLEX_DEADLINE", 0.05)
    provider("openai", lambda call: asyncio.sleep(60))
    with pytest.raises(moot.MootError, match=r"0\.05 s"):
        asyncio.run(send_together([request(LUNA)], flex=True))


def test_flex_goes_only_to_models_that_have_it(provider, caplog):
    servers = provider("openai", lenient), provider("vllm", lenient)
    asyncio.run(send_together(list(map(request, [LUNA, "openai/gpt-4.1", "vllm/m"])), flex=True))
    calls = [call.body for server in servers for call in server.calls]
    tiers = {body["model"]: body.get("service_tier") for body in calls}
    assert tiers == {"gpt-6-luna": "flex", "gpt-4.1": None, "m": None}
    assert "openai/gpt-4.1 has no flex tier" in caplog.text
    with pytest.raises(moot.BadInput, match="--flex"):
        Providers(["openai/gpt-4.1", "vllm/m"], flex=True)


def test_a_refused_flex_tier_stops_the_job_rather_than_doubling_its_price(provider):
    server = provider("openai", lambda call: error(400, "Invalid service_tier argument"))
    with pytest.raises(moot.BadInput, match="--flex"):
        asyncio.run(send_together([request()], flex=True))
    assert len(server.calls) == 1
