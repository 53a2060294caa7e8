import json
import os
import signal
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from scripted_server import ScriptedServer
from served import Served

from moot.cli import main
from moot.models.catalog import services
from moot.models.retrying import RETRY_WAITS

TUNING_VARIABLES = ("MOOT_TIMEOUT", "OLLAMA_CONTEXT_LENGTH")

# A shell starts a background job with Ctrl-C ignored, which the tests' processes would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def dead_end():
    """The URL of a port that these tests hold, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, dead_end):
    """No test can reach a real provider, wait out a real backoff, or write into the checkout."""
    monkeypatch.chdir(tmp_path)
    for service in services().values():
        for variable in service.key_variables:
            monkeypatch.delenv(variable, raising=False)
        # Left unset, this would mean the provider's real address, in subprocesses too.
        monkeypatch.setenv(service.url_variable, dead_end)
    for variable in list(os.environ):
        if variable.upper().endswith("_PROXY") or variable in TUNING_VARIABLES:
            monkeypatch.delenv(variable)
    # Tests run side by side, and llama.cpp's threads spin while they wait for a core.
    monkeypatch.setenv("MOOT_THREADS", "1")
    # Or each process that a test starts would compile every library again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    # A default network's further embedders are a gigabyte, and would take most of the tests' time.
    monkeypatch.setenv("MOOT_EMBEDDERS", "")
    monkeypatch.setenv("MOOT_MODEL", "openai/no-model-was-chosen")
    monkeypatch.setattr("moot.models.retrying.RETRY_WAITS", (0.001, 0.001))


@pytest.fixture(autouse=True)
def pages_only_where_tested(request, monkeypatch):
    """Drawing a page takes longer than most tests do, so a job leaves one only where marked."""
    if not request.node.get_closest_marker("pages"):
        monkeypatch.setattr("moot.report.ending._write_page", lambda out, summary: None)


@pytest.fixture
def real_waits(monkeypatch):
    """Puts back the real number of attempts, with their waits multiplied by `scale`."""
    return lambda scale: monkeypatch.setattr(
        "moot.models.retrying.RETRY_WAITS", tuple(wait * scale for wait in RETRY_WAITS)
    )


@pytest.fixture
def servers():
    """Starts as many scripted servers as a test asks for."""
    started = []

    def start(**options):
        started.append(ScriptedServer(**options))
        return started[-1]

    yield start
    for scripted in started:
        scripted.close()


@pytest.fixture
def server(servers):
    return servers()


@pytest.fixture
def jsonl():
    def write(rows, name="questions.jsonl"):
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
        return name

    return write


@pytest.fixture
def sums(jsonl):
    """A file of questions q0, q1, ... whose answers are 2, 3, ..."""
    return lambda count: jsonl(
        {"id": f"q{n}", "question": f"What is {n} + 2?", "answer": n + 2} for n in range(count)
    )


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capsys):
    def invoke(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["moot", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Outcome(stopped.value.code, *capsys.readouterr())

    return invoke


@pytest.fixture
def serve(server):
    started = []

    def start(*arguments, key=""):
        started.append(Served([*arguments, *server.flags], key))
        return started[-1]

    yield start
    for served in started:
        served.close()
