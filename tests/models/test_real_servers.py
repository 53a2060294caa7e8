"""The provider code against a real Ollama and a real llama-server, each running SmolLM2-135M.

The tests start both on loopback, in folders of their own, and never use a server that is running.
"""

import asyncio
import json
import math
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection

import psutil
import pytest
from models.calling import request, send_together
from msgspec.structs import replace

import moot
from moot.models import ContextOverflow
from moot.models.embedded import find_weights

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 512
FRANCE = "What is the capital of France?"


@dataclass
class Server:
    prefix: str
    url: str

    def flags(self, name="tiny"):
        return ["--model", f"{self.prefix}/{name}", "--base-url", self.url]

    def send(self, *texts, max_tokens=12, **fields):
        asked = request(f"{self.prefix}/tiny", *texts, max_tokens=max_tokens)
        return asyncio.run(send_together([replace(asked, temperature=0, **fields)], [self.url]))[0]


def find_program(name):
    if not (program := shutil.which(name)):
        stop = pytest.fail if os.environ.get("MOOT_REQUIRE_SERVERS") else pytest.skip
        stop(f"{name} is not on the PATH; .ci/run installs it from conda-forge.")
    return program


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(port, route):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", route)
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def running(command, environment, folder, port, route):
    log = folder / "server.log"
    with (
        log.open("w") as output,
        psutil.Popen(command, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while not answers(port, route):
                if process.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
                time.sleep(0.1)
            yield
        finally:
            # Ollama runs the model in a child process.
            with suppress(psutil.NoSuchProcess):
                for each in (*process.children(recursive=True), process):
                    each.kill()


def clean_environment(folder):
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    program, folder, port = find_program("ollama"), tmp_path_factory.mktemp("ollama"), free_port()
    variables = {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    environment = clean_environment(folder) | variables
    (folder / "Modelfile").write_text(f'FROM "{find_weights(TINY)}"\nPARAMETER num_thread 1\n')
    with running([program, "serve"], environment, folder, port, "/api/version"):
        create = [program, "create", "tiny"]
        subprocess.run(create, cwd=folder, env=environment, check=True, capture_output=True)
        yield Server("ollama", f"http://127.0.0.1:{port}")


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    program, port = find_program("llama-server"), free_port()
    # As a router it tells models apart by name; with one --model it answers to any name.
    folder = tmp_path_factory.mktemp("llama")
    (folder / "tiny.gguf").symlink_to(find_weights(TINY))
    command = [program, "--models-dir", folder, "--host", "127.0.0.1", "--port", port, "--offline"]
    command += ["--ctx-size", CONTEXT, "--parallel", 1, "--threads", 1]
    with running(list(map(str, command)), clean_environment(folder), folder, port, "/health"):
        yield Server("openai", f"http://127.0.0.1:{port}/v1")


@pytest.fixture(params=["ollama", "llama_server"])
def real(request, monkeypatch):
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", str(CONTEXT))
    monkeypatch.setenv("MOOT_TIMEOUT", "120")
    return request.getfixturevalue(request.param)


def test_a_debate_runs_with_the_servers_own_token_counts_and_resumes_for_free(real, cli, sums):
    flags = ["--team", "society:traits=oe,rounds=D", "--max-tokens", 12, "--no-baselines"]
    command = ["run", sums(1), *flags, *real.flags(), "--out", "out", "--json"]
    outcome = cli(*command)
    (team,) = outcome.json["teams"]
    assert (outcome.code, team["n"], team["replies"]) == (0, 1, 4)
    opening, debate = moot.load("out").transcripts("q0")[0].rounds
    assert opening[0].text
    assert opening[0].text in debate[1].prompt
    assert cli(*command).json["spend"] == outcome.json["spend"]

    reply = real.send(FRANCE, max_tokens=3)
    assert (reply.finish, reply.output_tokens, reply.estimated) == ("length", 3, False)
    assert 15 < reply.input_tokens < 40


@pytest.mark.parametrize("texts", [["word " * 600], ["word " * 300, "Yes.", "word " * 300]])
def test_a_conversation_longer_than_the_context_is_refused_and_not_cut(real, texts):
    with pytest.raises(ContextOverflow):
        real.send(*texts)


def test_a_reply_that_outgrows_the_context_is_not_taken_as_finished(real):
    long = {"type": "array", "items": {"const": "word"}, "minItems": 60}
    send = partial(real.send, "word " * 480, max_tokens=200, schema=long)
    if real.prefix == "ollama":
        with pytest.raises(ContextOverflow, match="outgrew"):
            send()
    else:
        assert send().finish == "length"


def test_a_reply_follows_a_schema(real):
    fields = {"fruit": {"enum": ["quince"]}, "ripe": {"type": "boolean"}}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    reply = real.send(FRANCE, max_tokens=60, schema=schema | {"additionalProperties": False})
    assert json.loads(reply.text) in [{"fruit": "quince", "ripe": ripe} for ripe in (True, False)]


def test_each_token_has_its_probability_and_its_rivals(real):
    # Ollama's default penalty would make it pass over the likeliest token.
    reply = real.send(FRANCE, max_tokens=7, logprobs=True, params={"repeat_penalty": 1})
    assert "Paris" in reply.text
    assert "".join(token.token for token in reply.logprobs) == reply.text
    for token in reply.logprobs:
        assert token.top[0] == (token.token, pytest.approx(token.logprob))
        assert len(token.top) == 5
        assert 0.2 < sum(math.exp(logprob) for _, logprob in token.top) <= 1.001


@pytest.mark.parametrize("level", ["off", "high"])
def test_a_model_that_cannot_think_still_answers(real, level):
    assert "Paris" in real.send(FRANCE, thinking=level).text


def test_an_unknown_model_stops_the_run_and_is_named(real, cli, sums):
    outcome = cli("run", sums(3), "--team", "single", *real.flags("absent"), "--out", "out")
    assert outcome.code == 2
    assert "'absent' not found" in " ".join(outcome.err.split())
