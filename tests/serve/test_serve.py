import asyncio
import http.client
import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import openai
import pytest
from scripted_server import Gate, completion, error

import moot

DEBATE = "society:traits=ooe,rounds=D"
QUESTION = {"messages": [{"role": "user", "content": "What is 2 + 2?"}]}


def send(served, body, headers=(), path="/v1/chat/completions", method="POST"):
    connection = http.client.HTTPConnection(urlsplit(served.url).netloc, timeout=60)
    content = body if isinstance(body, bytes) else json.dumps(body)
    connection.request(method, path, content, dict(headers))
    return connection


def status_of(*arguments, **options):
    connection = send(*arguments, **options)
    status = connection.getresponse().status
    connection.close()
    return status


def test_the_sdk_lists_teams_and_gets_replies_with_the_whole_teams_usage(serve, server):
    server.script = lambda call: completion("Two and two.\nFinal answer: 4", usage=(10, 5))
    served = serve(DEBATE, "quick=vote:agents=2")
    assert [model.id for model in served.client.models.list()] == [DEBATE, "quick"]
    assert served.client.models.retrieve(DEBATE).id == DEBATE

    reply = served.chat(DEBATE, temperature=0, seed=1)
    assert reply.choices[0].message.content == "Two and two.\nFinal answer: 4"
    assert (reply.usage.prompt_tokens, reply.usage.total_tokens) == (60, 90)
    assert (reply.moot["answer"], reply.moot["agreement"]) == ("4", 1)

    again = served.chat(DEBATE, temperature=0, seed=1, max_tokens=2)
    assert again.choices[0].message.content == "4"
    assert len({call.body["seed"] for call in server.calls}) == len(server.calls) == 12
    assert {call.body["temperature"] for call in server.calls} == {0.7}
    assert served.chat("quick", stop=[" and"]).choices[0].message.content == "Two"

    *chunks, last = served.chat("quick", stream=True, stream_options={"include_usage": True})
    assert chunks[0].choices[0].delta.role == "assistant"
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks).endswith("answer: 4")
    assert (chunks[-1].choices[0].finish_reason, chunks[-1].moot["answer"]) == ("stop", "4")
    assert (last.choices, last.usage.total_tokens) == ([], 30)
    assert len({chunk.id for chunk in (*chunks, last)}) == 1
    assert list(Path().iterdir()) == []


def test_system_prompts_history_and_parts_reach_every_agent_and_are_kept(serve, server, cli):
    server.script = lambda call: "Hm. Final answer: Your name is Ada."
    served = serve(DEBATE, "--out", "kept")
    parts = [{"type": "text", "text": "What is"}, {"type": "text", "text": "my name?"}]
    messages = [
        {"role": "developer", "content": "Be {brief}."},
        {"role": "user", "content": "I am Ada."},
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": parts},
    ]
    reply = served.chat(DEBATE, messages=messages)
    assert reply.choices[0].message.content.startswith("Your name is Ada")
    assert len(server.calls) == 6
    for call in server.calls:
        assert call.system.endswith("Be {brief}.")
        assert call.messages[1:3] == messages[1:3]
        assert call.messages[3]["content"].startswith("What is\nmy name?")
    served.close()
    later = serve(DEBATE, "--out", "kept").chat(DEBATE)
    shown = cli("show", "kept", reply.moot["transcript_id"]).out
    assert "my name?" in shown and "I am Ada." in shown and "Round 1" in shown
    ids = [row["id"] for row in cli("export", "kept").rows]
    assert ids == [reply.moot["transcript_id"], later.moot["transcript_id"]]
    assert cli("report", "kept").code == 0


def test_a_tuned_team_is_served_with_the_prompts_that_it_was_measured_with(serve, server, jsonl):
    rows = [{"title": f"T{n}", "body": "b", "choices": ["x", "y"], "answer": "A"} for n in range(5)]
    server.script = lambda call: "Final answer: A"
    options = {"team": "single", "template": "{title}: {body}", "instruction": "Pick one."}
    run = moot.tune(jsonl(rows), baselines=False, **options, **server.settings)
    measured = [call.messages for call in server.calls]
    server.calls.clear()
    served = serve(f"tuned={run.team_file}")
    assert served.chat("tuned", "T1: b\n\nA) x\nB) y").moot["answer"] == "A"
    served.chat("tuned", '{"Title": "T1", "body": "b"}')
    assert server.calls[0].messages in measured
    assert server.calls[1].prompt.startswith("Pick one.\n\nT1: b\n")


def test_errors_have_true_statuses_and_are_not_retried(serve, server):
    served = serve("single", "--max-body", 5000)
    image = [{"type": "image_url", "image_url": {"url": "data:,"}}]
    tools = [{"type": "function", "function": {"name": "f"}}]
    for options, status, named in [
        ({"model": "singel"}, 404, "did you mean"),
        ({"content": image}, 400, "image_url"),
        ({"tools": tools}, 400, "tools"),
        ({"n": 2}, 400, "parameter n"),
        ({"messages": []}, 400, "last message"),
        ({"messages": [{"role": "tool", "content": "x"}]}, 400, "role 'tool'"),
        ({"content": "x" * 6000}, 413, "--max-body"),
    ]:
        with pytest.raises(openai.APIStatusError, match=named) as caught:
            served.chat(**{"model": "single"} | options)
        assert caught.value.status_code == status
    for body in (b"{", b"[]", b"\xff", b"[" * 4000, {"model": 3, "messages": "hi"}):
        assert status_of(served, body) == 400
    assert status_of(served, {}, path="/v1/embeddings") == 404
    assert server.calls == []

    assert (
        status_of(served, {"model": "single", "messages": [{"role": "user", "content": "\ud83d"}]})
        == 200
    )
    for fault, status in [("refused", 502), ("context_length_exceeded", 400)]:
        server.calls.clear()
        server.script = lambda call, fault=fault: error(400, fault, code=fault)
        with pytest.raises(openai.APIStatusError, match=fault) as caught:
            served.chat("single")
        assert (caught.value.status_code, len(server.calls)) == (status, 1)

    async def late_failure(call):
        await asyncio.sleep(0.2)
        return error(400, "too late")

    server.script = late_failure
    with pytest.raises(openai.APIError, match="too late"):
        list(served.chat("single", stream=True))


def test_without_a_key_only_programs_on_loopback_are_answered(serve, server, cli):
    served, body = serve("single"), {"model": "single", **QUESTION}
    assert status_of(served, body, {"Origin": "https://example.com"}) == 403
    assert status_of(served, body, {"Origin": "null", "Content-Type": "text/plain"}) == 403
    assert status_of(served, body, {"Host": "example.com:8642"}) == 403
    refused = cli("serve", "single", "--host", "0.0.0.0", *server.flags)
    assert (refused.code, "MOOT_API_KEY" in refused.err, server.calls) == (2, True, [])
    taken = cli("serve", "single", "--port", urlsplit(served.url).port, *server.flags)
    assert (taken.code, "--port" in taken.err) == (2, True)


def test_with_a_key_all_but_health_needs_it_and_caps_apply(serve, server):
    server.script = lambda call: completion("Final answer: 4", usage=(100, 100))
    served = serve("single", "--budget-tokens", 1000, "--max-tokens", 100, key="sesame")
    body = {"model": "single", **QUESTION}
    for header in ("", "Bearer sesam", "Basic sesame", "Bearer s\xe9same"):
        assert status_of(served, body, {"Authorization": header}) == 401
    assert status_of(served, b"", path="/v1/models", method="GET") == 401
    assert status_of(served, b"", path="/health", method="GET") == 200
    with pytest.raises(openai.RateLimitError, match="--budget-tokens"):
        served.chat("single", "Long? " * 500)
    with pytest.raises(openai.RateLimitError, match="--budget-tokens") as caught:
        for _ in range(6):
            served.chat("single")
    assert caught.value.code == "insufficient_quota"
    assert 0 < len(server.calls) * 200 <= 1000


def test_keep_alives_flow_the_queue_is_bounded_and_leaving_cancels_the_calls(serve, server):
    served = serve("single", "--concurrency", 1, "--max-queue", 0)
    for stream in (True, False):
        gate = Gate(server)
        connection = send(served, {"model": "single", "stream": stream, **QUESTION})
        assert gate.reached.wait(30)
        if stream:
            with connection.getresponse() as response:
                assert sum(response.readline().startswith(b":") for _ in range(8)) == 3
                assert status_of(served, {"model": "single", **QUESTION}) == 429
        connection.close()
        assert gate.cancelled.wait(30)
    gate.opened.set()
    assert served.chat("single").moot["answer"] == "4"


def test_sigterm_lets_the_requests_under_way_finish(serve, server):
    served, gate = serve("single"), Gate(server)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(served.chat, "single")
        assert gate.reached.wait(30)
        served.process.send_signal(signal.SIGTERM)
        assert "Finishing" in served.process.stderr.readline()
        gate.opened.set()
        assert reply.result().moot["answer"] == "4"
    assert served.process.wait(30) == 0


def test_a_models_refusal_is_passed_on_as_one(serve, server):
    served = serve("vote:agents=2")
    for response, words in [
        (lambda call: completion(None, refusal="I will not."), "I will not."),
        (lambda call: error(400, "Filtered", code="content_filter"), "refused"),
    ]:
        server.script = response
        (choice,) = served.chat("vote:agents=2").choices
        assert (choice.message.content, choice.finish_reason) == (None, "content_filter")
        assert words in choice.message.refusal
        _, said, last = (c.choices[0] for c in served.chat("vote:agents=2", stream=True))
        assert (said.delta.refusal, last.finish_reason) == (
            choice.message.refusal,
            "content_filter",
        )


def test_callers_who_hang_up_cost_the_cap_only_what_their_calls_used(serve, server):
    served = serve(DEBATE, "--budget-tokens", 40_000, "--concurrency", 24, "--out", "out")
    gate = Gate(server, calls=24)
    connections = [send(served, {"model": DEBATE, **QUESTION}) for _ in range(8)]
    assert gate.reached.wait(30)
    for connection in connections:
        connection.close()
    # By its second reply to another caller, the server has seen them go.
    assert [status_of(served, b"", path="/health", method="GET") for _ in range(2)] == [200] * 2
    gate.opened.set()
    assert served.chat(DEBATE).moot["answer"] == "4"
    served.process.terminate()
    assert served.process.wait(30) == 0
    spend = moot.load("out").summary.spend
    assert (spend.calls, spend.unconfirmed_calls, len(server.calls)) == (24 + 6, 0, 24 + 6)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_on_a_full_disk_it_stops_paying_and_is_unhealthy(serve, server):
    import resource

    served = serve("single", "--out", "out")
    resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (400_000, 400_000))
    statuses = [status_of(served, {"model": "single", **QUESTION}) for _ in range(30)]
    answered = statuses.index(503)
    assert statuses == [200] * answered + [503] * (30 - answered)
    assert 0 < answered <= len(server.calls) <= answered + 1
    assert status_of(served, b"", path="/health", method="GET") == 503
    served.process.terminate()
    log = served.process.stderr.read()
    assert ("disk space" in log, "Traceback" in log) == (True, False)
    assert len(moot.load("out").rows()) == answered


def test_named_models_are_served_at_their_own_address(serve, server, servers):
    own = servers()
    Path("models.toml").write_text(f'[models.own]\nmodel = "vllm/m"\nurl = "{own.url}"')
    served = serve("pair=vote:agents=2,models=own+openai/scripted", "--models", "models.toml")
    greeting = [{"role": "assistant", "content": "Hello."}, *QUESTION["messages"]]
    assert served.chat("pair", messages=greeting).moot["answer"] == "4"
    assert [call.body["model"] for call in (*own.calls, *server.calls)] == ["m", "scripted"]
    assert [m["role"] for m in own.calls[0].messages[1:]] == ["user", "assistant", "user"]


def test_a_setting_that_no_team_can_use_is_pointed_out(serve, cli, server):
    shared = ("--persona", "s=You doubt.")
    assert "--persona s has no effect" in cli("serve", "vote", *shared, *server.flags).err
    assert "no effect" not in serve("society:traits=ss", *shared).notices
