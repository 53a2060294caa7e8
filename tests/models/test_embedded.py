"""These run the real SmolLM2-135M, which is downloaded once into the user's cache."""

import asyncio
import json
import math
import os
import re
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import aiohttp
import gguf
import numpy as np
import pytest
from checkpoints import TINY, random_checkpoint, tiny_file, write_safetensors

import moot
from moot.cli.demo import DEMO, TRAINING
from moot.models import ContextOverflow, Draw, Message, Request
from moot.models.embedded import Engine, check_source, find_weights
from moot.models.embedded.slots import Slots
from moot.models.embedded.weights import choose_gguf


@pytest.fixture(autouse=True)
def small_engine(monkeypatch):
    monkeypatch.setenv("MOOT_SLOTS", "4")
    monkeypatch.setenv("MOOT_CONTEXT", "1024")


@pytest.fixture
def llama_cpp(monkeypatch):
    monkeypatch.setenv("MOOT_ENGINE", "llama.cpp")


@pytest.fixture(params=["int8", "llama.cpp"])
def either_engine(request, monkeypatch):
    monkeypatch.setenv("MOOT_ENGINE", request.param)


@pytest.mark.pages
def test_the_demo_shows_a_debate_and_a_table_and_says_what_to_try_next(cli, monkeypatch):
    monkeypatch.setattr("moot.cli.demo.QUESTIONS", 1)
    monkeypatch.setitem(DEMO, "models", [f"local/{TINY}"])
    monkeypatch.setitem(DEMO, "max_tokens", 12)
    monkeypatch.setattr("moot.cli.demo.EMPLOYEES", "classifier+ngrams")
    monkeypatch.setitem(TRAINING, "limit", 4)
    outcome = cli("demo")
    assert outcome.code == 0
    for part in (
        "Round 1: debate",
        "vote of 5",
        "prove nothing",
        "stored 236 cases",
        "its best member",
        "moot report",
    ):
        assert part in outcome.out
    pages = re.findall("Report: (.*)", outcome.err)
    assert [Path(page).exists() for page in pages] == [True, True]


def test_a_direct_reply_is_always_a_label_and_has_its_probability(jsonl, either_engine):
    data = jsonl({"text": text} for text in ("My card is gone.", "Hello?", "我的卡"))
    labels = ["card", "card_lost", 'said "hi"', "café"]
    run = moot.run(data, team="single", reply="direct", labels=labels, model=f"local/{TINY}")
    for row in run.rows():
        assert row["answer"] in labels and row["calls"] == 1 and 0 < row["confidence"] < 1


def test_labels_that_start_differently_take_one_token(jsonl, either_engine):
    data, labels = jsonl([{"text": "It broke."}]), ["unfavourable_review", "glowing_review"]
    run = moot.run(data, team="single", reply="direct", labels=labels, model=f"local/{TINY}")
    (row,) = run.rows()
    assert row["answer"] in labels and row["output_tokens"] == 1 and 0 < row["confidence"] < 1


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


def test_the_converted_model_talks_sense_and_caches_its_conversation(either_engine):
    def request(*messages):
        return Request("", messages, Draw(0, 0, "q", 0), 0.0, 12)

    question = Message("user", "What is the capital of France?")
    more = (Message("assistant", "It is Paris."), Message("user", "And of Italy?"))
    first, second = replies([request(question)], [request(question, *more)])
    assert "Paris" in first.text
    assert "Rome" in second.text
    assert second.cached_tokens >= first.input_tokens
    with pytest.raises(ContextOverflow):
        replies([request(Message("user", "word " * 2000))])


def test_the_port_of_llama_cpp_is_locked(llama_cpp):
    async def status():
        engine = Engine(find_weights(TINY))
        try:
            await engine.complete(asking("Hello", max_tokens=1))
            url = f"{engine._llama._server.url}/v1/chat/completions"
            async with aiohttp.ClientSession() as stranger, stranger.post(url, json={}) as reply:
                return reply.status
        finally:
            await engine.close()

    assert asyncio.run(status()) == 401


def test_a_damaged_or_unsupported_model_file_gets_its_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("MOOT_CACHE", str(tmp_path / "cache"))
    whole = find_weights(str(random_checkpoint(tmp_path / "random"))).read_bytes()
    for content, cause in [
        (b"GGUF" + bytes(100), "header cannot be read"),
        (whole[:5000], "header cannot be read"),
        (whole[:-1000], "last 1,000 bytes are missing"),
        (whole[:-2000] + b"\xff" * 2000, "values that are not numbers"),
        (whole.replace(b"llama", b"llamo", 1), "architecture, llamo, is not supported"),
        (whole.replace(b"blk.3.ffn_up", b"blk.3.ffn_op"), "not those of a llama model"),
    ]:
        Path("broken.gguf").write_bytes(content)
        with pytest.raises(moot.BadInput, match=cause):
            moot.ask("What is 2 + 2?", team="single", model="local/broken.gguf")


def test_a_killed_conversion_leaves_no_model_and_the_next_clears_up(tmp_path, monkeypatch):
    monkeypatch.setenv("MOOT_CACHE", str(tmp_path / "cache"))
    folder = str(random_checkpoint(tmp_path / "random"))
    code = f"""
import os, gguf
from moot.models.embedded import find_weights
gguf.GGUFWriter.write_tensor_data = lambda *_: os.kill(os.getpid(), 9)
find_weights({folder!r})
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -9

    def endings():
        return {file.suffix for file in Path("cache/models").iterdir()} - {".lock"}

    assert endings() == {".part"}
    find_weights(folder)
    assert endings() == {".gguf"}


def remembering(question, memory="short", seat=0):
    messages = (Message("system", memory), Message("user", question))
    return Request("m", messages, Draw(0, 0, question, seat), 0.7, 10)


def test_a_seat_with_a_long_memory_returns_to_its_slot_for_every_question():
    async def slots_given():
        slots, given = Slots(4), []
        for question, seat in [("a", 0), ("a", 1), ("b", 1), ("b", 0)]:
            async with slots.hold(remembering(question, "long " * 200, seat)) as (slot, _):
                given.append(slot)
        return given

    assert asyncio.run(slots_given()) == [0, 1, 1, 0]


def test_a_conversation_keeps_its_slot_until_it_is_the_stalest():
    async def slots_given(conversations):
        slots, given = Slots(2), []
        for conversation in conversations:
            async with slots.hold(remembering(conversation)) as (slot, _):
                given.append(slot)
        return given

    assert asyncio.run(slots_given("abacab")) == [0, 1, 0, 1, 0, 1]
    assert asyncio.run(slots_given("aabb")) == [0, 0, 1, 1]


def test_a_new_question_leaves_an_agent_that_waits_for_its_round_its_slot():
    async def slot_given():
        slots = Slots(3)
        async with slots.hold(remembering("debate", seat=0)):
            pass
        async with slots.hold(remembering("debate", seat=1)):
            async with slots.hold(remembering("finished")) as (finished, _):
                pass
            async with slots.hold(remembering("new")) as (slot, _):
                return slot, finished

    assert asyncio.run(slot_given()) == (2, 2)


def asking(text, system="Be brief.", seat=0, temperature=0.0, max_tokens=12, **fields):
    messages = (Message("system", system), Message("user", text))
    return Request("tiny", messages, Draw(0, 0, text, seat), temperature, max_tokens, **fields)


# The int8 engine takes seconds to load and is tied to no event loop, so the tests share it.
LOADED = {}


@pytest.fixture(scope="module", autouse=True)
def unload():
    yield
    LOADED.clear()


def replies(*rounds, source=TINY, **options):
    """Send each round's requests together to one engine, and return all the replies."""
    is_shared, key = os.environ.get("MOOT_ENGINE") == "int8", (source, *options.items())

    async def send():
        engine, found = Engine(find_weights(str(source)), **options), []
        if is_shared:
            engine = LOADED.setdefault(key, engine)
        try:
            for requests in rounds:
                found += await asyncio.gather(*map(engine.complete, requests))
        finally:
            if not is_shared:
                await engine.close()
        return found

    return asyncio.run(send())


LONG_START = "The password is marigold. " + "Answer in a few words, and be polite. " * 12
CAPITALS = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo"}


def test_a_start_that_rows_share_is_computed_once_and_leaves_no_file(
    tmp_path, monkeypatch, either_engine
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    rows = [asking(f"What is the capital of {land}?", LONG_START) for land in CAPITALS]
    *capitals, late = replies(rows, [asking("What is the password?", LONG_START)])
    for reply, capital in zip(capitals, CAPITALS.values(), strict=True):
        assert capital in reply.text
    assert "marigold" in late.text.lower()
    first, *others = sorted(reply.cached_tokens for reply in (*capitals, late))
    assert first < 5
    assert min(others) > 100
    assert list(tmp_path.iterdir()) == []


def test_a_prefix_that_cannot_be_saved_is_computed_again(tmp_path, monkeypatch, llama_cpp):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    async def send():
        engine = Engine(find_weights(TINY))
        try:
            await engine.complete(asking("Hello", max_tokens=1))
            (folder,) = tmp_path.iterdir()
            folder.rmdir()
            rows = [asking(f"What is the capital of {land}?", LONG_START) for land in CAPITALS]
            return await asyncio.gather(*map(engine.complete, rows))
        finally:
            await engine.close()

    for reply, capital in zip(asyncio.run(send()), CAPITALS.values(), strict=True):
        assert capital in reply.text


def test_only_the_temperature_shapes_sampling_unless_params_say_otherwise(either_engine):
    draws = [partial(asking, "Capital of France?", seat=n, temperature=50.0) for n in range(4)]
    plain = [draw(max_tokens=1, logprobs=True) for draw in draws]
    greedy = [draw(max_tokens=3, params={"top_k": 1}) for draw in draws]
    found = replies(plain, greedy)
    # No token among the likeliest 40 is this unlikely.
    assert sum(token.logprob < -12 for reply in found[:4] for token in reply.logprobs) >= 2
    assert len({reply.text for reply in found[4:]}) == 1


def test_a_seed_repeats_its_reply_and_another_seat_gets_another(either_engine):
    story = partial(asking, "Tell a story.", temperature=1.5, max_tokens=6)
    _, first, again, other = replies([story()], [story()], [story()], [story(seat=1)])
    assert first.text == again.text != other.text


def test_a_schema_a_grammar_and_probabilities(either_engine):
    city = {"type": "object", "properties": {"city": {"enum": ["Paris"]}}, "required": ["city"]}
    question = partial(asking, "What is the capital of France?", logprobs=True)
    free, shaped, forced = replies(
        [question()],
        [question(schema=city | {"additionalProperties": False}, max_tokens=30)],
        [question(schema=city, grammar='root ::= "banana"', temperature=2.0)],
    )
    assert json.loads(shaped.text) == {"city": "Paris"}
    assert forced.text == "banana"
    assert "".join(token.token for token in free.logprobs) == free.text
    # They are the model's own, from before the grammar and the temperature.
    assert forced.logprobs[0].logprob < math.log(0.001)
    assert forced.logprobs[0].top[0][0] == free.logprobs[0].token
    assert forced.logprobs[0].top[0][1] == pytest.approx(free.logprobs[0].logprob, abs=0.2)


ENDLESS = {"ignore_eos": True}


def test_a_reply_that_fills_the_context_is_cut_off_unless_its_prompt_is_to_blame(either_engine):
    (reply,) = replies([asking("Go on", max_tokens=16_384, params=ENDLESS)], context=256)
    assert (reply.finish, reply.input_tokens + reply.output_tokens) == ("length", 256)
    with pytest.raises(ContextOverflow, match="256"):
        replies([asking("word " * 220, max_tokens=100, params=ENDLESS)], context=256)


def test_a_model_that_cannot_think_says_so_once(caplog, llama_cpp):
    levels = ("off", "low", "high")
    found = replies(*([asking("What is the capital of France?", thinking=t)] for t in levels))
    assert [("Paris" in reply.text, reply.reasoning) for reply in found] == [(True, "")] * 3
    assert caplog.text.count("cannot think") == 1


# Opens a thought unless thinking is off. The 135M model never closes one itself.
THINKING_TEMPLATE = """
{#- /no_think -#}
{%- for message in messages -%}
{{ '<|im_start|>' + message.role + '\\n' }}
{%- if message.reasoning_content %}<think>{{ message.reasoning_content }}</think>{% endif -%}
{{ message.content + '<|im_end|>\\n' }}
{%- endfor -%}
{%- if add_generation_prompt -%}
{{ '<|im_start|>assistant\\n<think>' }}{% if not enable_thinking %}{{ '</think>\\n' }}{% endif %}
{%- endif -%}
"""


@pytest.fixture(scope="module")
def thinker_file(tmp_path_factory):
    """The tiny model with a template that makes it think, converted from a folder to 4 bits."""
    folder = tmp_path_factory.mktemp("thinker")
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        (folder / name).symlink_to(tiny_file(name))
    (folder / "chat_template.jinja").write_text(THINKING_TEMPLATE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOOT_CACHE", str(tmp_path_factory.mktemp("cache")))
        return find_weights(f"{folder}:Q4_0")


@pytest.fixture
def thinker(thinker_file, monkeypatch, either_engine):
    monkeypatch.setenv("MOOT_CACHE", str(thinker_file.parent.parent))
    return thinker_file


@pytest.mark.parametrize("either_engine", ["int8"], indirect=True)
def test_a_schema_binds_only_once_the_thought_has_ended(thinker):
    schema = {"type": "object", "properties": {"city": {"enum": ["Paris"]}}, "required": ["city"]}
    schema["additionalProperties"] = False
    question = asking(
        "Tell me at length about Paris.", max_tokens=64, thinking="low", schema=schema
    )
    (reply,) = replies([question], source=thinker)
    assert json.loads(reply.text) == {"city": "Paris"}
    assert "My time is up" in reply.reasoning


def test_thinking_is_switched_budgeted_and_kept_apart(thinker):
    question = partial(asking, "What is the capital of France?", max_tokens=100, params=ENDLESS)
    off, low, forced = replies(
        [question(thinking="off", max_tokens=12)],
        [question(thinking="low")],
        [question(thinking="high", grammar='root ::= "Paris"', params=None)],
        source=thinker,
    )
    assert "Paris" in off.text
    assert off.reasoning == ""
    assert low.reasoning.strip().startswith("Okay,")
    assert "My time is up" in low.reasoning
    assert low.text
    assert "My time is up" not in low.text
    assert (forced.text, forced.reasoning) == ("Paris", "")


def test_a_thought_that_fills_the_context_is_cut_off_and_not_failed(thinker):
    request = asking("word " * 220, max_tokens=16_384, params=ENDLESS)
    (reply,) = replies([request], source=thinker, context=256)
    assert (reply.finish, reply.text) == ("length", "")
    assert reply.reasoning


@pytest.fixture
def smollm3(tmp_path, monkeypatch):
    """A checkpoint laid out as SmolLM3's is, with three small tensors in two shards."""
    monkeypatch.setenv("MOOT_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "three"
    folder.mkdir()
    sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 64}
    counts = {"num_hidden_layers": 1, "num_attention_heads": 4, "num_key_value_heads": 1}
    config = {"model_type": "smollm3", "vocab_size": 128256, "rms_norm_eps": 1e-6, "rope_theta": 5}
    added = [("<|begin_of_text|>", True), ("<think>", False), ("<|im_end|>", True)]
    files = {
        "config.json": config | sizes | counts,
        "tokenizer_config.json": {"bos_token": None, "eos_token": "<|im_end|>"},
        "tokenizer.json": {
            "model": {"vocab": {"a": 0, "aa": 1}, "merges": [["a", "a"]]},
            "added_tokens": [
                {"id": n, "content": text, "special": special}
                for n, (text, special) in enumerate(added, 2)
            ],
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    (folder / "chat_template.jinja").write_text(
        'Start\n{%- set today = strftime_now("%d") -%}\n{{- "Date: " ~ today ~ "." -}}\nEnd'
    )
    rows = np.arange(8, dtype=np.float32)[:, None].repeat(32, axis=1)
    first = {"model.embed_tokens.weight": rows[:5], "model.norm.weight": rows[1]}
    write_safetensors(folder / "model-00001-of-00002.safetensors", first)
    second = {"model.layers.0.self_attn.k_proj.weight": rows}
    write_safetensors(folder / "model-00002-of-00002.safetensors", second)
    return folder


@pytest.mark.parametrize(("suffix", "form"), [("", "Q8_0"), (":q4_0", "Q4_0")])
def test_a_sharded_smollm3_checkpoint_is_converted_without_its_date(smollm3, suffix, form):
    model = gguf.GGUFReader(find_weights(f"{smollm3}{suffix}"))
    assert model.fields["general.architecture"].contents() == "smollm3"
    assert model.fields["tokenizer.chat_template"].contents() == "Start\nEnd"
    assert model.fields["tokenizer.ggml.tokens"].contents()[3] == "<think>"
    assert model.fields["tokenizer.ggml.token_type"].contents() == [1, 1, 3, 4, 3]
    assert {tensor.name: tensor.tensor_type.name for tensor in model.tensors} == {
        "token_embd.weight": "Q8_0",
        "output_norm.weight": "F32",
        "blk.0.attn_k.weight": form,
    }
    keys = gguf.dequantize(model.tensors[2].data, model.tensors[2].tensor_type)
    assert list(keys[:, 0]) == pytest.approx([0, 4, 1, 5, 2, 6, 3, 7], abs=0.01)


def test_a_small_computer_gets_four_bits_and_a_converted_model_never_changes(
    smollm3, monkeypatch, caplog
):
    def precision(source):
        return gguf.GGUFReader(find_weights(source)).tensors[2].tensor_type.name

    with monkeypatch.context() as patch:
        # The checkpoint takes 570 bytes at 8 bits.
        patch.setattr("moot.models.embedded.processor.total_memory", lambda: 900)
        assert (precision(str(smollm3)), precision(f"{smollm3}:q8_0")) == ("Q4_0", "Q8_0")
    assert caplog.text.count("rounded to 4 bits") == 1
    # Teams may have been calibrated on that file, as on the 4-bit one that 0.2.0 made.
    assert precision(str(smollm3)) == "Q4_0"


def test_a_bad_source_is_refused_before_any_conversion(smollm3):
    check_source(str(smollm3))
    Path("notes.gguf").write_text("hello")
    for source, cause in [
        ("notes.gguf", "not a GGUF"),
        ("missing/model.gguf", "neither a file"),
        ("a/b/c", "OWNER/REPOSITORY"),
        (f"{smollm3}:q3_k", "q4_0 or q8_0"),
        (f"{smollm3}:", "q4_0 or q8_0"),
    ]:
        with pytest.raises(moot.BadInput, match=cause):
            check_source(source)
    shard = smollm3 / "model-00002-of-00002.safetensors"
    shard.write_bytes(shard.read_bytes()[:-1])
    with pytest.raises(moot.BadInput, match="incomplete"):
        find_weights(str(smollm3))
    for config, cause in [('{"model_type": "gpt2"}', "not a SmolLM"), ("{", "damaged")]:
        (smollm3 / "config.json").write_text(config)
        with pytest.raises(moot.BadInput, match=cause):
            check_source(str(smollm3))
    shard.unlink()
    with pytest.raises(moot.BadInput, match=shard.name):
        check_source(str(smollm3))
    assert list(Path("cache").rglob("*.gguf")) == []


def test_a_hub_repository_is_checked_without_its_weights_and_then_downloaded_once(tmp_path):
    hub, asked = tmp_path / "hub", []

    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("ETag", '"1"')
            self.send_header("X-Repo-Commit", "1" * 40)
            super().end_headers()

        def log_message(self, *_):
            asked.append(self.path)

    for name, files in {"ggufs": ["imatrix.gguf", "m-Q5_0.gguf"], "empty": ["README.md"]}.items():
        listing = {"id": name, "siblings": [{"rfilename": file} for file in files]}
        (hub / "api/models/o").mkdir(parents=True, exist_ok=True)
        (hub / "api/models/o" / name).write_text(json.dumps(listing))
    (hub / "o/ggufs/resolve/main").mkdir(parents=True)
    (hub / "o/ggufs/resolve/main/m-Q5_0.gguf").write_text("GGUF")

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=hub)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hf"),
            "HF_HUB_CACHE": str(tmp_path / "hf"),
            "HF_HUB_OFFLINE": "0",
            "MOOT_CACHE": str(tmp_path / "cache"),
        }

        def call(function, source):
            code = f"from moot.models.embedded import *; print({function}({source!r}))"
            command, streams = [sys.executable, "-c", code], {"stderr": subprocess.STDOUT}
            options = {"env": os.environ | variables, "stdout": subprocess.PIPE, "text": True}
            return subprocess.run(command, **options, **streams).stdout.splitlines()[-1]

        try:
            assert "does not offer" in call("check_source", "o/absent")
            assert "has no config.json" in call("check_source", "o/empty")
            assert "has no q2_k GGUF" in call("check_source", "o/ggufs:q2_k")
            assert call("check_source", "o/ggufs") == "None"
            assert not [path for path in asked if path.endswith(".gguf")]
            assert Path(call("find_weights", "o/ggufs")).read_text() == "GGUF"
            asked.clear()
            assert (call("check_source", "o/ggufs"), asked) == ("None", [])
        finally:
            server.shutdown()


def test_choosing_among_a_repositorys_files():
    shards = [f"m-q8_0-0000{n}-of-00002.gguf" for n in (1, 2)]
    files = ["README.md", "m-f16.gguf", "m-Q4_K_M.gguf", "mmproj-Q4_K_M.gguf", *shards]
    assert choose_gguf(files, None) == ["m-Q4_K_M.gguf"]
    assert choose_gguf(files, "Q8_0") == shards
    assert choose_gguf(files, "Q2_K") == []


@pytest.mark.parametrize(
    ("files", "variant", "chosen"),
    [
        (["m-BF16", "m-F16"], "f16", "m-F16"),
        (["m-IQ4_XS", "m-Q4_K_S"], "q4", "m-Q4_K_S"),
        (["a-Q6_K_L", "b-Q6_K"], "q6_k", "b-Q6_K"),
        (["imatrix", "m-imatrix", "z-Q5_0"], None, "z-Q5_0"),
        (["m-Q4_K_M-imatrix", "m-Q8_0"], "q4_k_m", "m-Q4_K_M-imatrix"),
        (["MTP/mtp-z-Q8_0", "dflash-z-Q8_0", "eagle3-z-Q8_0", "z-Q8_0"], None, "z-Q8_0"),
        (["m.mmproj-Q8_0", "z-F16"], None, "z-F16"),
    ],
)
def test_a_file_that_only_looks_like_the_model_is_passed_over(files, variant, chosen):
    assert choose_gguf([f"{file}.gguf" for file in files], variant) == [f"{chosen}.gguf"]
