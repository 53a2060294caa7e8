import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from scripted_server import ScriptedServer

from moot.cli import main


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test can reach a paid API, wait out a real backoff, or write into the checkout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("MOOT_MODEL", "openai/no-model-was-chosen")
    monkeypatch.setattr("moot.models.wrappers.RETRY_WAITS", (0.001, 0.001))


@pytest.fixture
def server():
    scripted = ScriptedServer()
    yield scripted
    scripted.close()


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
