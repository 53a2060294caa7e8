"""The request log, the metrics and the scores of a served team."""

import asyncio
import json
import urllib.error
from pathlib import Path

import openai
import pytest
from scripted_server import Gate, completion, error

SCORER = """
import moot

@moot.scorer
def fit(answer, row):
    if row.get("fail"):
        raise ValueError(f"cannot score {answer}")
    return {"score": len(answer) / row.get("room", 100), "columns": len(row)}
"""


def test_each_request_is_one_line_with_no_content_and_the_metrics_add_up(serve, server):
    def script(call):
        return completion(f"Final answer: secret {call.number if 'hard' in call.prompt else ''}")

    server.script = script
    teams = ("steps=escalate", "single")
    served = serve(*teams, "--kind", "text", "--price", "1000,2000", key="sesame")
    reply = served.chat("steps", "An easy secret?", temperature=0, extra_body={"top_k": 3})
    line = served.logged()
    assert line.pop("seconds") > 0 and line.pop("time").endswith("+00:00")
    assert line == {
        "version": 1,
        "id": reply._request_id,
        "route": "/v1/chat/completions",
        "team": "steps",
        "status": 200,
        "stream": False,
        "ignored": ["temperature", "top_k"],
        "calls": 2,
        "input_tokens": 20,
        "output_tokens": 10,
        "cost": pytest.approx(0.04),
        "outcome": "ok",
        "agreement": 1,
        "confidence": reply.moot["confidence"],
        "escalated": False,
    }
    assert (reply.moot["transcript_id"], reply.moot["ignored"]) == (line["id"], line["ignored"])

    *_, last = served.chat("steps", "A hard secret?", stream=True, max_tokens=1)
    lines = [served.logged()]
    assert (last.moot["escalated"], last.moot["ignored"]) == (True, ["max_tokens"])
    assert (lines[0]["escalated"], lines[0]["calls"]) == (True, len(server.calls) - 2)
    paid = len(server.calls)

    async def late_failure(call):
        await asyncio.sleep(0.2)
        return error(400, "no secret allowed")

    server.script = late_failure
    for attempt in (
        lambda: list(served.chat("single", "A secret?", stream=True)),
        lambda: served.chat("secret"),
        lambda: served.client.get("/secret", cast_to=object),
        lambda: served.client.with_options(api_key="secret").models.list(),
    ):
        with pytest.raises(openai.APIError):
            attempt()
        lines.append(served.logged())
    assert [line["status"] for line in lines] == [200, 502, 404, 404, 401]
    assert (lines[1]["error"], lines[1]["cause"]) == ("upstream_error", "CallFailed")

    metrics = served.metrics()
    assert {key[1:]: n for key, n in metrics.items() if key[0] == "moot_requests_total"} == {
        ("/v1/chat/completions", "200", "steps"): 2,
        ("/v1/chat/completions", "502", "single"): 1,
        ("/v1/chat/completions", "404", ""): 1,
        ("other", "404", ""): 1,
        ("/v1/models", "401", ""): 1,
    }
    assert metrics["moot_escalations_total", "steps"] == 1
    assert metrics["moot_request_duration_seconds_count", "steps"] == 2
    assert metrics["moot_tokens_total", "input", "steps"] == 10 * paid
    assert metrics["moot_tokens_total", "output", "steps"] == 5 * paid
    assert metrics["moot_cost_dollars_total", "steps"] == pytest.approx(0.02 * paid)
    assert (metrics["moot_calls_total", "single"], metrics["moot_open_requests",]) == (0, 0)

    served.client.api_key = "wrong"
    with pytest.raises(urllib.error.HTTPError, match="401") as caught:
        served.metrics()
    caught.value.close()
    assert served.logged()["status"] == 401  # The scrape that succeeded left no line.
    served.process.terminate()
    assert "secret" not in f"{lines} {metrics} {served.process.stderr.read()}"


def test_a_cascade_escalates_only_when_its_first_model_is_not_enough(serve, server):
    def script(call):
        return "?" if "hard" in call.everything and call.body["model"] == "a" else "bug"

    server.script = script
    served = serve("t=cascade:models=openai/a+openai/b,thresholds=0", "--labels", "bug,other")
    assert [served.chat("t", text).moot["escalated"] for text in ("easy", "hard")] == [False, True]
    metrics = served.metrics()
    assert metrics["moot_escalations_total", "t"] == 1
    assert metrics["moot_unpriced_calls_total", "t"] == len(server.calls)
    assert "cost" not in served.logged()


def test_a_caller_who_hangs_up_is_logged_and_calls_that_finish_later_are_counted(serve, server):
    served = serve("single", "--budget-tokens", 10_000)
    gate = Gate(server)
    with served.chat("single", stream=True):
        assert gate.reached.wait(30)
        assert served.metrics()["moot_open_requests",] == 1
    assert served.logged()["status"] == 499
    gate.opened.set()
    assert any(served.metrics()["moot_calls_total", "single"] == 1 for _ in range(2000))


def test_a_rubrics_score_reaches_the_caller_and_the_log(serve, server):
    def script(call):
        return "Curt.\nFinal answer: 4" if "Be kind" in call.prompt else "Final answer: No\x1b."

    server.script = script
    served = serve("single", "--rubric", "Be kind", "--log-content")
    *_, last = served.chat("single", "May\nI?", stream=True)
    score, line = last.moot["score"], served.logged()
    assert (score["value"], score["parts"]) == (0.75, {"rating": 4})
    assert score["explanation"].startswith("Curt.")
    assert (line["score"], line["score_explanation"]) == (0.75, score["explanation"])
    assert (line["question"], line["content"]) == ("May\nI?", "No\x1b")
    assert (last.moot["calls"], line["calls"]) == (1, 2)  # The operator pays for the judge too.
    assert served.metrics()["moot_score_sum", "single"] == 0.75

    server.script = lambda call: error(400, "down") if "Be kind" in call.prompt else "Yes"
    reply = served.chat("single", "May I?")
    assert (reply.choices[0].message.content, reply.moot["score"]) == ("Yes", None)
    assert "The judge failed" in reply.moot["score_error"] == served.logged()["message"]


def test_a_scorer_sees_the_callers_row_and_its_failure_costs_no_answer(serve, server):
    Path("fit.py").write_text(SCORER)
    server.script = lambda call: "Final answer: hello"
    served = serve("single", "--plugin", "fit.py", "--scorer", "fit", "--template", "Greet {who}")
    reply = served.chat("single", json.dumps({"who": "Ada", "room": 10}))
    line = served.logged()
    assert reply.moot["score"]["value"] == line["score"] == 0.5
    assert reply.moot["score"]["parts"] == line["score_parts"] == {"score": 0.5, "columns": 2}
    assert served.chat("single", "Greet Ada").moot["score"]["value"] == served.logged()["score"]

    reply = served.chat("single", json.dumps({"who": "Ada", "fail": True}))
    line = served.logged()
    assert (reply.choices[0].message.content, reply.moot["status"]) == ("hello", "failed")
    assert "cannot score hello" in reply.moot["score_error"]
    assert (line["outcome"], "score" in line, "hello" in str(line)) == ("failed", False, False)
