"""The reference values are sentence-transformers', from `benchmarks/embedders.py record`."""

import json
import os
import shutil
import subprocess
import sys
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache
from tiny_embedders import TEXTS, VARIANTS, WORDS, write_model

from moot.common.errors import BadInput
from moot.models.embedded.embedder import Embedder, embedder_named
from moot.models.embedded.sentence_files import SHORT_NAMES, find_files
from moot.teams.memory import DEFAULT_EMBEDDER
from moot.teams.vectors import vectors_of

LINES = Path(__file__).with_name("sentence_transformers.jsonl").read_text().splitlines()
REFERENCE = {record["model"]: record for record in map(json.loads, LINES)}


def assert_agrees(embedder, model):
    vectors = embedder.embed(REFERENCE[model].get("texts", TEXTS))
    np.testing.assert_allclose(vectors[:, :8], REFERENCE[model]["starts"], atol=1e-5)


def edit(file, **changes):
    Path(file).write_text(json.dumps(json.loads(Path(file).read_text()) | changes))


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_network_pooling_layer_and_prompt_agrees_with_sentence_transformers(variant):
    assert_agrees(Embedder(write_model("model", **VARIANTS[variant])), variant)


@pytest.mark.parametrize("name", [DEFAULT_EMBEDDER, *SHORT_NAMES])
def test_real_models_agree_with_sentence_transformers(name):
    if name in SHORT_NAMES and not try_to_load_from_cache(SHORT_NAMES[name], "model.safetensors"):
        pytest.skip("too large to download for a test")
    assert_agrees(Embedder(name), name)


def test_a_vector_depends_on_neither_its_batch_nor_its_thread():
    embedder = embedder_named(DEFAULT_EMBEDDER)
    texts = [f"Order {n} is {'very ' * (n % 4)}late." for n in range(60)] + ["", "word " * 300]
    with ThreadPoolExecutor(4) as pool:
        alone = np.vstack(list(pool.map(lambda text: embedder.embed([text]), texts)))
    np.testing.assert_allclose(embedder.embed(texts + texts), [*alone, *alone], atol=1e-6)
    assert embedder.embed([]).shape == (0, 384)


def test_the_default_reads_256_tokens_at_once_as_stored_runs_expect():
    embedder = embedder_named(DEFAULT_EMBEDDER)
    assert [len(embedder.pieces("word " * count)) for count in (254, 255)] == [1, 4]


@pytest.mark.parametrize("place", ["sentence_bert_config.json", "tokenizer_config.json"])
def test_each_piece_of_a_long_text_fits_the_models_length_and_has_its_prefix(place):
    write_model("model", prompt="query : ", length=None)
    edit(f"model/{place}", max_seq_length=16, model_max_length=16)
    pieces = [[WORDS[n] for n in tokens] for _, tokens in Embedder("model").pieces("cat " * 36)]
    assert pieces == [["[CLS]", "query", ":", *["cat"] * 12, "[SEP]"]] * 5


def test_the_prefix_is_the_query_prompt_or_the_one_that_e5_is_known_to_need():
    assert_agrees(Embedder(write_model("multilingual-e5-base")), "prompt")
    assert_agrees(Embedder(write_model("e5-large-instruct")), "bert")
    write_model("model", prompt="far ")
    prompts = {"query": "query : ", "document": "far "}
    edit("model/config_sentence_transformers.json", prompts=prompts, default_prompt_name=None)
    assert_agrees(Embedder("model"), "prompt")


def test_an_onnx_models_pooling_is_read_from_either_key(monkeypatch):
    monkeypatch.setenv("MOOT_CACHE", "cache")
    vectors = []
    for number, pooling in enumerate([{"pooling_mode": "cls"}, {"pooling_mode_cls_token": True}]):
        folder = Path(f"model{number}")
        (folder / "1_Pooling").mkdir(parents=True)
        (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
        source, weights = find_files(DEFAULT_EMBEDDER)
        shutil.copy(source / "tokenizer.json", folder)
        (folder / "model.onnx").symlink_to(weights)
        vectors.append(Embedder(str(folder)).embed(["A cat."])[0])
    np.testing.assert_allclose(*vectors, atol=1e-6)
    assert vectors[0] @ embedder_named(DEFAULT_EMBEDDER).embed(["A cat."])[0] < 0.9


# An ONNX model that looks each token up in a table of 15 by 15, which is in model.onnx_data.
LOOKUP = b64decode(
    "CAg6ngEKGQoBdAoJaW5wdXRfaWRzEgFzIgZHYXRoZXISAWcqRAgPCA8QAUIBdGobCghsb2NhdGlvbhIPbW9kZWwu"
    "b25ueF9kYXRhagsKBm9mZnNldBIBMGoNCgZsZW5ndGgSAzkwMHABWh0KCWlucHV0X2lkcxIQCg4IBxIKCgMSAWIK"
    "AxIBbGIZCgFzEhQKEggBEg4KAxIBYgoDEgFsCgIID0IECgAQDQ=="
)


def test_an_onnx_model_in_two_files_loads_as_the_hubs_cache_links_them(monkeypatch):
    monkeypatch.setenv("MOOT_CACHE", "cache")
    Path(write_model("model"), "model.safetensors").unlink()
    Path("blobs").mkdir()
    for name, content in ("model.onnx", LOOKUP), ("model.onnx_data", np.eye(15, dtype="f4").data):
        blob = Path("blobs", sha256(content).hexdigest())
        blob.write_bytes(content)
        Path("model", name).symlink_to(blob.resolve())
    [vector] = Embedder("model").embed(["cat dog"])
    np.testing.assert_allclose(vector, np.isin(WORDS, ["[CLS]", "cat", "dog", "[SEP]"]) / 2)
    assert [file.suffix for file in Path("cache/embedders").iterdir()] == [".blob"]


def test_kept_vectors_are_not_those_of_a_model_that_has_since_changed(monkeypatch):
    monkeypatch.setenv("MOOT_CACHE", "cache")
    texts = TEXTS[:2]
    for variant in ("bert", "cls"):
        vectors = vectors_of(texts, Embedder(write_model("model", **VARIANTS[variant])))
        np.testing.assert_allclose(vectors[0], REFERENCE[variant]["starts"][0], atol=1e-5)


def test_a_compiled_model_is_kept_and_a_damaged_one_is_replaced(monkeypatch):
    monkeypatch.setenv("MOOT_CACHE", "cache")
    assert_agrees(Embedder(DEFAULT_EMBEDDER), DEFAULT_EMBEDDER)
    [kept] = Path("cache/embedders").iterdir()
    first = kept.stat()
    assert_agrees(Embedder(DEFAULT_EMBEDDER), DEFAULT_EMBEDDER)
    assert kept.stat().st_mtime_ns == first.st_mtime_ns
    os.truncate(kept, first.st_size // 2)
    assert_agrees(Embedder(DEFAULT_EMBEDDER), DEFAULT_EMBEDDER)
    assert kept.stat().st_size > first.st_size // 2
    kept.unlink()


def write(file, content):
    return lambda: Path(file).write_text(content)


def change(file, **changes):
    return lambda: edit(file, **changes)


def as_damaged_onnx():
    Path("model.safetensors").rename("model.onnx")


def with_another_module():
    Path("modules.json").write_text(Path("modules.json").read_text().replace(".Dense", ".LSTM"))


def with_nan():
    Path("model.safetensors").write_bytes(Path("model.safetensors").read_bytes()[:-4] + b"\xff" * 4)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: os.truncate("model.safetensors", 6000), "safetensors is damaged or incomplete"),
        (write("model.safetensors", ""), "safetensors is damaged or incomplete"),
        (write("model.safetensors", "version 1\noid sha256:0"), "safetensors is damaged"),
        (with_nan, "values that are not numbers"),
        (as_damaged_onnx, r"damaged or unsupported model\.onnx"),
        (write("tokenizer.json", "{"), r"damaged or unsupported tokenizer\.json"),
        (Path("tokenizer.json").unlink, r"has no tokenizer\.json"),
        (Path("modules.json").unlink, r"has no modules\.json"),
        (write("config.json", "<html>"), r"config\.json is damaged"),
        (change("config.json", model_type="t5"), "is a t5 model"),
        (change("config.json", hidden_act="silu"), "the activation silu"),
        (change("config.json", position_embedding_type="alibi"), "alibi positions"),
        (change("config.json", intermediate_size=5), r"has the shape \(12, 8\)"),
        (change("config.json", num_hidden_layers=3), r"no tensor encoder\.layer\.2"),
        (change("1_Pooling/config.json", pooling_mode="weightedmean"), "pooling 'weightedmean'"),
        (change("1_Pooling/config.json", pooling_mode_weightedmean_tokens=True), "'weightedmean'"),
        (Path("1_Pooling/config.json").unlink, r"config\.json is missing"),
        (change("2_Dense/config.json", activation_function="torch.nn.Mish"), "activation Mish"),
        (Path("2_Dense/model.safetensors").unlink, r"2_Dense has no model\.safetensors"),
        (with_another_module, "Pooling, LSTM"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_or_unsupported_model_gets_a_sentence(spoil, cause, capfd):
    write_model(".", later=["Dense"])
    spoil()
    with pytest.raises(BadInput, match=cause) as refusal:
        Embedder(".").embed(TEXTS)
    assert "\n" not in str(refusal.value)
    assert capfd.readouterr() == ("", "")


def test_a_mistyped_name_is_told_the_short_ones():
    with pytest.raises(BadInput, match=r"e5-smal is neither a folder .* e5-small-v2"):
        Embedder("e5-smal")


class Hub(BaseHTTPRequestHandler):
    """Serves each folder in `served` as a repository of `owner`."""

    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path.startswith("/api/models/"):
            folder = Path(self.path.removeprefix("/api/models/").replace("owner", "served"))
            files = [path.relative_to(folder) for path in folder.rglob("*.*")]
            siblings = [{"rfilename": file.as_posix()} for file in files]
            body = json.dumps({"id": folder.name, "siblings": siblings}).encode()
        else:
            body = Path(self.path.replace("/owner", "served").replace("/resolve/main", ""))
            body = body.read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


def test_a_repository_is_downloaded_once_and_without_weights_that_cannot_be_used():
    write_model("served/good", **VARIANTS["dense"])
    Path("served/good/model.onnx").touch()
    edit(f"{write_model('served/other')}/config.json", model_type="t5")
    code = f"""
import contextlib, huggingface_hub, moot
from moot.models.embedded.embedder import Embedder
with contextlib.suppress(moot.BadInput):
    Embedder("owner/other")
# As transformers leaves the cache: with the weights, but without the pooling.
for file in ("config.json", "tokenizer.json", "model.safetensors"):
    huggingface_hub.hf_hub_download("owner/good", file)
Embedder("owner/good")
print(Embedder("owner/good").embed({TEXTS}).tolist())
"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.asked = []
        Thread(target=hub.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": "hub"}
        try:
            printed = subprocess.check_output(
                [sys.executable, "-c", code], env=os.environ | variables
            )
        finally:
            hub.shutdown()
    np.testing.assert_allclose(json.loads(printed), REFERENCE["dense"]["starts"], atol=1e-5)
    assert hub.asked.count("/api/models/owner/good") == 1
    assert not [
        path
        for path in hub.asked
        if path.endswith(("onnx", "other/resolve/main/model.safetensors"))
    ]
