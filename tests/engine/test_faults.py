"""Whole runs against a server that misbehaves."""

import asyncio
import random
import sqlite3
import subprocess
import sys
from base64 import b64encode
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import pytest
from aiohttp import web
from scripted_server import completion, error

import moot
from moot.run_folder import lock_folder

DEBATE = "society:traits=ooe,rounds=DDD"


def run(server, data, **settings):
    defaults = {"team": DEBATE, "out": "out", "baselines": False, **server.settings}
    return moot.run(data, **defaults | settings)


@pytest.fixture
def command(server):
    flags = ["--team", "single", "--no-baselines", "--out", "out", *server.flags]
    return lambda data, *more: ["run", data, *flags, *more]


def steady(call):
    return f"Final answer: {call.body['seed'] % 5}"


def drop(call):
    call.request.transport.abort()
    return ""


async def keep_alive_for_ever(call):
    response = web.StreamResponse()
    await response.prepare(call.request)
    while True:
        await response.write(b"\n")
        await asyncio.sleep(0.05)


FAULTS = [
    lambda call: web.Response(status=429, headers={"retry-after-ms": "1"}),
    lambda call: error(500, "oops"),
    lambda call: web.Response(status=502, text="<html>Bad gateway</html>"),
    lambda call: error(200, "failed after starting", code=502),
    lambda call: web.Response(text="<html>Sign in</html>"),
    lambda call: web.Response(text="\n\n"),
    drop,
]
HANGS = [lambda call: asyncio.sleep(60), keep_alive_for_ever]


def test_a_third_of_calls_failing_changes_no_result(server, sums, real_waits, monkeypatch):
    server.script = steady
    clean = run(server, sums(50), out="clean")
    luck, used = random.Random(0), Counter()

    def flaky(call):
        if luck.random() > 1 / 3:
            return steady(call)
        fault = luck.choice(HANGS if luck.random() < 0.05 else FAULTS)
        used[fault] += 1
        return fault(call)

    server.script = flaky
    real_waits(0.002)
    monkeypatch.setenv("MOOT_TIMEOUT", "0.5")
    assert run(server, sums(50), concurrency=50).rows() == clean.rows()
    assert used.keys() == {*FAULTS, *HANGS}
    assert used.total() > 200


def test_calls_that_keep_failing_mark_only_their_rows(server, sums, cli, command):
    def bad(call):
        return "0 + 2" in call.prompt

    server.script = lambda call: error(500, "poison") if bad(call) else "4"
    outcome = cli(*command(sums(300)))
    assert outcome.code == 1
    assert "30 rows failed (HTTP 500, 'poison'" in outcome.err
    failed = {row["id"] for row in moot.load("out").rows() if row["status"] == "failed"}
    assert failed == {f"q{n}" for n in range(0, 300, 10)}
    server.calls.clear()
    server.script = lambda call: "4"
    assert (cli(*command(sums(300))).code, len(server.calls)) == (0, 30)


@pytest.mark.parametrize(
    ("status", "code", "most_calls"),
    [(401, 2, 16), (402, 2, 16), (404, 2, 16), (400, 1, 60), (500, 1, 180), (429, 1, 180)],
)
def test_a_server_that_fails_every_call_stops_the_run(
    server, sums, cli, command, status, code, most_calls
):
    server.script = lambda call: error(status, "in the provider's words")
    outcome = cli(*command(sums(500)))
    assert (outcome.code, "in the provider's words" in outcome.err) == (code, True)
    assert len(server.calls) <= most_calls


def test_a_server_that_is_gone_stops_the_run(server, sums, cli, command):
    server.close()
    outcome = cli(*command(sums(50)))
    assert outcome.code == 1
    assert "Cannot connect to 127.0.0.1" in outcome.err
    assert moot.load("out").rows() == []


def test_overflow_drops_the_oldest_rounds_and_keeps_the_question(server, sums):
    def script(call):
        if len(call.messages) > 6:
            return error(400, "Too long", code="context_length_exceeded")
        return f"Thought no. {call.number}; Final answer: 4"

    server.script = script
    (transcript,) = run(server, sums(1)).transcripts("q0")
    assert [turns[0].dropped for turns in transcript.rounds] == [0, 0, 0, 1]
    said = [turns[0].text for turns in transcript.rounds]
    (last,) = (call for call in server.calls if call.reply == said[3])
    assert "What is 0 + 2?" in last.messages[1]["content"]
    assert [m["content"] for m in last.messages if m["role"] == "assistant"] == said[1:3]


def test_questions_too_long_for_the_model_fail_without_stopping_the_run(server, sums):
    server.script = lambda call: error(400, "Too long", code="context_length_exceeded")
    assert run(server, sums(40), team="single").summary.teams[0].failed == 40


@pytest.mark.parametrize(
    ("response", "status", "refused"),
    [
        (lambda: completion(None), "unparsed", False),
        (lambda: completion(None, refusal="I will not say 4."), "unparsed", True),
        (lambda: error(400, "Filtered", code="content_filter"), "unparsed", True),
        (lambda: completion("Let me see, first", "length"), "truncated", False),
        (lambda: completion(None, "length", reasoning="Final answer: 4"), "truncated", False),
        (lambda: completion("\ud83d\x00\nFinal answer: 4"), "ok", False),
    ],
)
def test_odd_replies_get_their_status(server, sums, response, status, refused):
    server.script = lambda call: response()
    (transcript,) = run(server, sums(1), team="single").transcripts("q0")
    assert (transcript.status, transcript.rounds[0][0].refused) == (status, refused)


@pytest.mark.parametrize("login", ["", "me:url-password@"])
def test_no_secret_is_kept_or_shown_even_if_echoed(server, sums, cli, monkeypatch, login):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-top/secret")

    def echo(call):
        text = f"You sent {call.headers['Authorization']} ({login})"
        if call.number == 0:
            return completion(f"{text} Final answer: 4", reasoning=text)
        # The padding puts the secret across the point where a quotation is cut.
        return error(400, "x" * 272 + text) if call.number == 1 else error(401, text)

    server.script = echo
    flags = ["--model", "openai/m", "--base-url", server.url.replace("//", f"//{login}")]
    outcome = cli("run", sums(3), "--team", "single", "--concurrency", 1, "--out", "out", *flags)
    basic = b64encode(b"me:url-password").decode()
    sent = f"Basic {basic}" if login else "Bearer sk-top/secret"
    assert (outcome.code, server.calls[0].headers["Authorization"]) == (2, sent)
    kept = b"".join(file.read_bytes() for file in Path("out").iterdir()).decode("latin-1")
    for text in (kept, outcome.out + outcome.err):
        assert "[key]" in text
        assert not any(secret in text for secret in ("sk-top", "url-password", basic[:8]))


def test_replicas_share_the_questions_and_one_may_die_and_return(
    servers, sums, real_waits, monkeypatch
):
    real_waits(0.002)
    monkeypatch.setattr("moot.models.replicas.SECONDS_OF_REST", 0.01)
    first, second = servers(), servers()
    first.script = second.script = steady
    urls = [first.url, second.url]
    clean = run(first, sums(20), base_url=urls, out="clean")
    homes = defaultdict(set)
    for replica in (first, second):
        for call in replica.calls:
            homes[call.messages[1]["content"]].add(replica.port)
    assert set(map(frozenset, homes.values())) == {frozenset([r.port]) for r in (first, second)}

    first.calls.clear()
    returned = []

    async def meddle(call):
        if call.number == 10:
            await asyncio.to_thread(second.close)
        if call.number == 60:
            returned.append(await asyncio.to_thread(servers, port=second.port))
            returned[0].script = steady
        return steady(call)

    first.script = meddle
    assert run(first, sums(20), base_url=urls, concurrency=1).rows() == clean.rows()
    assert returned[0].calls


def test_a_second_process_on_the_folder_is_turned_away(server, sums, command):
    before = run(server, sums(1), team="single").rows()
    with lock_folder(Path("out")):
        arguments = [sys.executable, "-m", "moot", *command(sums(2))]
        second = subprocess.run(arguments, capture_output=True, text=True)
    assert (second.returncode, len(server.calls)) == (2, 1)
    assert "Another moot is running in out" in second.stderr
    assert moot.load("out").rows() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs RLIMIT_FSIZE")
def test_a_full_disk_gives_a_clear_error_and_no_damage(server, sums, command):
    server.script = steady
    limited = (
        "import resource; from moot.cli import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)); main()"
    )
    arguments = [sys.executable, "-B", "-c", limited, *command(sums(60), "--concurrency", "2")]
    full = subprocess.run(arguments, capture_output=True, text=True)
    assert full.returncode == 1
    assert "Cannot write to out" in full.stderr
    assert "Traceback" not in full.stderr
    assert len(server.calls) > 2
    with closing(sqlite3.connect("out/journal.sqlite")) as journal:
        assert journal.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    resumed = run(server, sums(60), team="single")
    assert len(server.calls) <= 60 + 2
    assert resumed.rows() == run(server, sums(60), team="single", out="roomy").rows()
