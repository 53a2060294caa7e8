import pytest
from models.calling import send
from models.strict_servers import key_of

import moot
from moot.models import Reply, TryAgain, is_reasoning_model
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
    ],
)
def test_a_bad_variable_is_named_but_no_secret_in_it_is(monkeypatch, variable, value):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    monkeypatch.setenv(variable, value)
    with pytest.raises(moot.BadInput, match=variable) as refused:
        Providers(["azure/m"])
    assert "hunter2" not in str(refused.value)


def test_list_prices_apply_only_to_providers_that_charge_them(monkeypatch, dead_end):
    monkeypatch.setenv("GOOGLE_API_KEY", "k")
    names = ["gemini/g", "openai/o", "ollama/l"]
    providers = Providers(names, [dead_end])
    assert list(map(providers.price_source, names)) == [("google", "g"), None, None]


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
    assert Providers(["own/a"]).price_source("own/a") is None
    for prefix in ("openai", "local", "a/b"):
        with pytest.raises(moot.BadInput, match=prefix):
            register_provider(prefix, Own)


def test_reasoning_models_are_known_by_name():
    thinking = "openai/o3 azure/gpt-5-mini ollama/deepseek-r1:8b gemini/gemini-2.5-pro"
    thinking += " openrouter/qwen/qwen3-32b deepseek/deepseek-reasoner"
    plain = "openai/gpt-4o openai/gpt-5-chat-latest ollama/olmo2 vllm/Qwen/Qwen3-4B-Instruct-2507"
    assert list(filter(is_reasoning_model, f"{thinking} {plain}".split())) == thinking.split()
