import subprocess
import sys
import tomllib

import msgspec
import pytest

import moot
from moot.models.profiles import NamedModel, Profile, profile_of

THINKING = """
    openai/o3 azure/gpt-5-mini openai/gpt-6-luna ollama/deepseek-r1:8b gemini/gemini-2.5-pro
    openrouter/qwen/qwen3-32b deepseek/deepseek-reasoner anthropic/claude-sonnet-5 ollama/gpt-oss
    local/HuggingFaceTB/SmolLM3-3B vllm/zai-org/GLM-4.6 deepseek/deepseek-v4-pro
""".split()  # noqa: SIM905
NEWLY_KNOWN = ["ollama/gemma4:e4b", "vllm/google/gemma-4-31b-it", "deepseek/deepseek-flash"]
PLAIN = """
    openai/gpt-4o openai/gpt-5-chat-latest ollama/olmo2 vllm/Qwen/Qwen3-4B-Instruct-2507
    ollama/gemma3:4b anthropic/claude-haiku-4-5 openrouter/x-ai/grok-4-fast-non-reasoning
""".split()  # noqa: SIM905


def test_models_that_think_are_known_by_name():
    profiles = {name: profile_of(name, {}) for name in THINKING + NEWLY_KNOWN + PLAIN}
    assert [name for name in profiles if profiles[name].thinks] == THINKING + NEWLY_KNOWN


def test_a_named_model_overrides_only_what_it_sets():
    entry = NamedModel("anthropic/claude-sonnet-5", context=9000, thinks=False)
    changed = {"context": 9000, "thinks": False}
    default = msgspec.structs.asdict(profile_of(entry.model, {}))
    assert profile_of("mine", {"mine": entry}) == Profile(**default | changed)


def test_every_field_of_a_profile_can_be_overridden():
    assert set(Profile.__struct_fields__) <= set(NamedModel.__struct_fields__)


def test_a_named_model_is_stored_with_only_the_fields_that_it_sets():
    table = tomllib.loads(
        'model = "vllm/m"\nurl = ["http://a", "http://b"]\nlogprobs = false\n'
        "temperature_range = [0, 1.5]\nparams = { top_p = 0.5 }"
    )
    entry = msgspec.convert(table, NamedModel)
    assert entry.urls == ("http://a", "http://b")
    assert msgspec.json.decode(msgspec.json.encode(entry)) == table


@pytest.mark.parametrize(
    "fields",
    [
        {"key": "sk-1"},
        {"context": 0},
        {"temperature_range": [1, 0]},
        {"schemas": "yes"},
        {"params": {"stream": True}},
    ],
)
def test_a_bad_field_is_named(fields):
    with pytest.raises(msgspec.ValidationError, match=next(iter(fields))):
        msgspec.convert({"model": "vllm/m", **fields}, NamedModel)


@pytest.mark.parametrize(
    "name", ["messages", "model", "n", "stream", "max_tokens", "max_completion_tokens"]
)
def test_params_cannot_change_what_is_asked_or_its_cap(name):
    for params in ({name: 1}, {"options": {name: 1}}):
        with pytest.raises(moot.BadInput, match=f"'{name}'"):
            NamedModel("vllm/m", params=params)


def test_profiles_load_no_http_library():
    check = "import sys, moot.models.profiles; print('aiohttp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"
