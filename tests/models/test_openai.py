from pathlib import Path

import pytest
from aiohttp import web
from scripted_server import ScriptedServer, completion, error

import moot


def ask(server):
    return moot.ask("What is 2 + 2?", team="single", kind="number", **server.settings)


@pytest.mark.parametrize(
    "fault",
    [
        lambda: error(429, "slow down"),
        lambda: error(503, "loading"),
        lambda: error(200, "failed after starting"),
        lambda: web.Response(text="<html>gateway</html>"),
        lambda: web.Response(text="\n\n"),
    ],
)
def test_passing_faults_are_retried(server, fault):
    server.script = lambda call: fault() if call.number == 0 else "4"
    assert (ask(server).answer, len(server.calls)) == ("4", 2)


def test_missing_usage_is_estimated(server):
    server.script = lambda call: completion("Final answer: 4", usage=None)
    transcript = ask(server)
    assert transcript.input_tokens > transcript.output_tokens > 0


def test_reasoning_is_never_read_as_the_answer(server):
    server.script = lambda call: completion(None, "length", reasoning_content="Final answer: 4")
    assert ask(server).status == "truncated"


def test_the_key_is_sent_but_never_stored_or_shown(server, sums, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    server.script = lambda call: error(400, "bad sk-secret") if call.number else "4"
    run = moot.run(sums(2), team="single", out="out", **server.settings)
    assert server.calls[0].headers["Authorization"] == "Bearer sk-secret"
    assert run.summary.teams[0].failed == 1
    assert not any(b"sk-secret" in file.read_bytes() for file in Path("out").iterdir())
    server.script = lambda call: error(401, "wrong key sk-secret")
    with pytest.raises(moot.BadInput, match=r"wrong key \[key\]"):
        ask(server)


def test_a_server_that_is_gone_stops_the_run(cli, sums):
    gone = ScriptedServer()
    gone.close()
    outcome = cli("run", sums(50), *gone.flags)
    assert outcome.code == 1
    assert "Cannot connect to 127.0.0.1" in outcome.err
