import asyncio

import pytest
from models.calling import request, send, send_together
from models.strict_servers import key_of, lenient

import moot
from moot.models import Reply, TryAgain
from moot.models.catalog import endpoint_of, register_provider, services
from moot.models.profiles import NamedModel
from moot.models.providers import Providers


def test_base_url_is_for_vllm_alone_when_openai_is_there_too(provider, server):
    openai = provider("openai")
    models = ["vllm/own", "openai/paid"]
    moot.ask("2 + 2?", team="vote:agents=2", kind="number", model=models, base_url=server.url)
    assert {call.body["model"] for call in openai.calls} == {"paid"}
    (own,) = server.calls
    assert (own.body["model"], own.headers.get("Authorization")) == ("own", None)


def test_base_url_is_for_the_only_provider_and_never_for_a_guess(provider, monkeypatch, dead_end):
    ollama = provider("ollama")
    monkeypatch.setenv("OLLAMA_HOST", dead_end)
    assert send("ollama/m", base_urls=[ollama.url]).text == "Final answer: 4"
    with pytest.raises(moot.BadInput, match="GEMINI_BASE_URL or OLLAMA_HOST"):
        Providers(["ollama/m", "gemini/m"], [ollama.url])


def test_a_key_is_not_for_another_providers_address(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key_of("openai"))
    with pytest.raises(moot.BadInput, match="use --model openrouter/NAME"):
        Providers(["openai/m"], ["https://openrouter.ai/api/v1"])


@pytest.mark.parametrize("prefix", [p for p, service in services().items() if service.price_list])
def test_a_missing_key_is_named(prefix):
    with pytest.raises(moot.BadInput, match=f"{prefix.upper()}.*_API_KEY"):
        Providers([f"{prefix}/m"])


@pytest.mark.parametrize(
    ("prefix", "given", "url"),
    [
        ("ollama", "", "http://localhost:11434"),
        ("ollama", "box", "http://box:11434"),
        ("ollama", ":99", "http://localhost:99"),
        ("ollama", "[::1]", "http://[::1]:11434"),
        ("azure", "https://r.example/", "https://r.example/openai/v1"),
        ("azure", "https://r.example/openai/v1/", "https://r.example/openai/v1/"),
    ],
)
def test_addresses_as_people_write_them(monkeypatch, prefix, given, url):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    monkeypatch.setenv(services()[prefix].url_variable, given)
    assert endpoint_of(NamedModel(f"{prefix}/m")).urls == (url,)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("AZURE_OPENAI_ENDPOINT", ""),
        ("AZURE_OPENAI_ENDPOINT", "https://me:hunter2/x@r.example"),
        ("AZURE_OPENAI_ENDPOINT", "https://me:123/hunter2@r.example"),
        ("AZURE_OPENAI_API_KEY", "hunter2\nmore"),
        ("HTTP_PROXY", "socks5://me:hunter2@127.0.0.1:1"),
        ("MOOT_TIMEOUT", "soon"),
        ("MOOT_TIMEOUT", "0"),
        ("OLLAMA_CONTEXT_LENGTH", "long"),
    ],
)
def test_a_bad_variable_is_named_but_no_secret_in_it_is(monkeypatch, variable, value):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    monkeypatch.setenv(variable, value)
    with pytest.raises(moot.BadInput, match=variable) as refused:
        Providers(["azure/m", "ollama/m"])
    assert "hunter2" not in str(refused.value)


def test_a_users_own_provider_is_opened_retried_and_closed(own_providers):
    events = []

    class Own:
        def __init__(self, name):
            events.append(name)

        async def __aenter__(self):
            events.append("open")

        async def __aexit__(self, *error):
            events.append("close")

        async def complete(self, request):
            events.append("call")
            if events.count("call") == 1:
                raise TryAgain("warming up")
            return Reply("Final answer: 4")

    register_provider("own", Own)
    assert moot.ask("2 + 2?", team="single", kind="number", model="own/a/b").answer == "4"
    assert events == ["a/b", "open", "call", "call", "close"]
    assert Providers(["own/a"]).prices.unknown(["own/a"]) == ["own/a"]
    for prefix in ("openai", "local", "a/b"):
        with pytest.raises(moot.BadInput, match=prefix):
            register_provider(prefix, Own)


def test_a_users_own_provider_that_reports_no_usage_gets_an_estimate(own_providers):
    class Own:
        async def complete(self, request):
            return Reply("four " * 8)

    register_provider("own", lambda name: Own())
    reply = send("own/m")
    assert (reply.estimated, reply.input_tokens, reply.output_tokens) == (True, 5, 11)


def test_each_named_model_gets_its_own_address_and_key(provider, servers, monkeypatch):
    hosted, keyed, keyless, shared = provider("openai", lenient), servers(), servers(), servers()
    monkeypatch.setenv("CHEAP_KEY", "cheap-key")
    monkeypatch.setenv("OTHER_KEY", "other-key")
    named = {
        "keyed": NamedModel("openai/a", url=keyed.url, key_env="CHEAP_KEY"),
        "openai/keyless": NamedModel("openai/b", url=keyless.url),
        "second account": NamedModel("openai/c", key_env="OTHER_KEY"),
        "alias": NamedModel("openai/d"),
    }
    asyncio.run(send_together(list(map(request, named)), [shared.url], named=named))

    def seen(server):
        return [(call.body["model"], call.headers.get("Authorization")) for call in server.calls]

    assert seen(keyed) == [("a", "Bearer cheap-key")]
    assert seen(keyless) == [("b", None)]
    assert seen(hosted) == [("c", "Bearer other-key")]
    assert seen(shared) == [("d", f"Bearer {key_of('openai')}")]


def test_base_url_can_be_for_some_of_a_providers_models(provider, server):
    hosted = provider("openai", lenient)
    requests = [request("openai/own"), request("openai/paid")]
    asyncio.run(send_together(requests, [server.url], at_base_url=["openai/own"]))
    assert [[call.body["model"] for call in each.calls] for each in (server, hosted)] == [
        ["own"],
        ["paid"],
    ]


def test_a_named_models_replicas_share_the_questions(servers):
    first, second = servers(), servers()
    named = {"pool": NamedModel("vllm/m", url=(first.url, second.url))}
    asyncio.run(send_together([request("pool", question=f"q{n}") for n in range(20)], named=named))
    assert len(first.calls) + len(second.calls) == 20
    assert min(len(first.calls), len(second.calls)) > 3


def test_only_openais_own_host_gets_the_newer_token_cap_field(monkeypatch, dead_end):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    named = {
        "own": NamedModel("openai/m", url=dead_end),
        "told": NamedModel("openai/m", url=dead_end, token_cap_field="max_completion_tokens"),
    }
    providers = Providers(["openai/m", *named], named=named)
    assert [providers.profile(name).token_cap_field for name in ("openai/m", *named)] == [
        "max_completion_tokens",
        "max_tokens",
        "max_completion_tokens",
    ]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (NamedModel("small"), "PROVIDER/NAME"),
        (NamedModel("opnai/m"), "did you mean 'openai'"),
        (NamedModel("vllm/m", key_env="UNSET_KEY"), "cheap.*UNSET_KEY"),
        (NamedModel("vllm/m", key_env="sk-hunter2"), "cheap.*key_env"),
        (NamedModel("vllm/m", url="box:8000"), "cheap.*url"),
        (NamedModel("vllm/m", url=""), "cheap.*url"),
        (NamedModel("vllm/m", price="little"), "cheap.*price"),
        (NamedModel("vllm/m", thinking_switch="budget"), "cheap.*thinking_switch"),
        (NamedModel("local/a/b", url="http://box.example"), "cheap.*url"),
        (NamedModel("local/missing.gguf"), "neither a file"),
        (
            NamedModel("vllm/m", url="https://openrouter.ai/api/v1", key_env="OPENAI_API_KEY"),
            "must not get OPENAI_API_KEY",
        ),
    ],
)
def test_a_bad_named_model_is_refused_before_any_call(monkeypatch, entry, cause):
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2")
    with pytest.raises(moot.BadInput, match=cause) as refused:
        Providers(["cheap"], named={"cheap": entry})
    assert "hunter2" not in str(refused.value)


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(moot.BadInput, match="did you mean 'cheap'"):
        Providers(["chep"], named={"cheap": NamedModel("vllm/m")})
