import pickle
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import pyarrow
import pyarrow.parquet
import pytest

from moot.common.errors import BadInput
from moot.questions.benchmarks import BENCHMARKS

GSM8K = b'{"question": "2 + 2?", "answer": "#### 4"}\n'


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """A folder that every download comes from, over loopback."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as http:
        Thread(target=http.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("MOOT_MIRROR", f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setenv("MOOT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        http.shutdown()


@pytest.fixture
def publish(mirror, monkeypatch):
    def publish(name, content):
        download = BENCHMARKS[name]._replace(sha256=sha256(content).hexdigest())
        monkeypatch.setitem(BENCHMARKS, name, download)
        (mirror / download.file).write_bytes(content)

    return publish


def test_a_benchmark_is_fetched_once_and_again_only_if_damaged(pairs, publish, mirror):
    publish("gsm8k", GSM8K)
    assert pairs("gsm8k") == [("2 + 2?", "4")]
    Path("cache/benchmarks/gsm8k.jsonl").write_text("damaged")
    assert pairs("gsm8k") == [("2 + 2?", "4")]
    (mirror / "gsm8k.jsonl").unlink()
    assert pairs("gsm8k") == [("2 + 2?", "4")]


@pytest.mark.parametrize(
    ("name", "served", "cause"),
    [
        ("gsm8k", None, "Error 404"),
        ("gsm8k", GSM8K, "hash is wrong"),
        ("machinesom:math", pickle.dumps({}), "hash is wrong"),
        ("chess", b"<html>Sign in</html>", "damaged"),
        ("arc-easy", b"PAR1 and half a file", "damaged"),
    ],
)
def test_a_failed_download_keeps_nothing_and_says_what_to_do(load, mirror, name, served, cause):
    if served:
        (mirror / BENCHMARKS[name].file).write_bytes(served)
    with pytest.raises(BadInput, match=f"{cause}.*local copy, save it as .*cache"):
        load(name)
    assert not list(Path("cache/benchmarks").iterdir())


def test_mmlu_by_subject(load, mirror):
    rows = [
        {"question": "Which?", "subject": subject, "choices": [*"wxyz"], "answer": 1}
        for subject in ("anatomy", "college_biology")
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), mirror / "mmlu.parquet")
    assert len(load("mmlu").questions) == 2
    (question,) = load("mmlu:college_biology").questions
    assert (question.answers, question.field) == (("B",), "biology")
    with pytest.raises(BadInput, match="did you mean 'anatomy'"):
        load("mmlu:anatmy")


@pytest.mark.parametrize(
    ("task", "sample", "answers"),
    [
        ("math", {"task_info": [("1 + 1?",)], "answer": [("2",)], "ratio": [1, 0, 0]}, ("2",)),
        ("chess", {"task_info": [("e2e4 e7e5 g1",)], "answer": [["f3", "h3"]]}, ("f3", "h3")),
        ("mmlu", {"task_info": [("?", *"xy")], "answer": ["B"], "role": ["an expert"]}, ("B",)),
    ],
)
def test_the_society_samples(load, publish, task, sample, answers):
    publish(f"machinesom:{task}", pickle.dumps(sample))
    (question,) = load(f"machinesom:{task}").questions
    assert (question.id, question.answers) == (f"som-{task}-0", answers)


def test_a_pickle_with_a_global_is_refused_even_with_the_right_hash(load, publish):
    publish("machinesom:math", pickle.dumps({"task_info": len}))
    with pytest.raises(BadInput, match=r"builtins\.len"):
        load("machinesom:math")
