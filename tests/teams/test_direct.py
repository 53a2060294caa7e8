"""Direct replies: what is asked of a server, and the probability read from what it returns."""

import json
from math import log

import pytest
from aiohttp import web

import moot
from moot.teams import registry

LABELS = ["card", "card_lost", "top_up_failed", "café"]


def with_tokens(*tokens, content=None):
    """A reply of tokens, each (text, probability) or (text, probability, {other: probability})."""
    entries = [
        {
            "token": text,
            "logprob": log(chance),
            "top_logprobs": [
                {"token": other, "logprob": log(p)} for top in tops for other, p in top.items()
            ],
        }
        for text, chance, *tops in tokens
    ]
    message = {"content": content or "".join(token[0] for token in tokens)}
    choice = {"message": message, "finish_reason": "stop", "logprobs": {"content": entries}}
    usage = {"prompt_tokens": 20, "completion_tokens": len(tokens)}
    return web.json_response({"choices": [choice], "usage": usage})


def ask(server, **options):
    return moot.ask("Which?", **{"team": "single", "reply": "direct"} | options, **server.settings)


OPEN, CLOSE = ('{"answer":"', 0.5), ('"}', 0.5)


@pytest.mark.parametrize(
    ("tokens", "answer", "chance"),
    [
        ([OPEN, ("top", 0.8), ("_up", 0.9), ("_failed", 0.5), CLOSE], "top_up_failed", 0.36),
        ([OPEN, ("card", 0.9), ("_lost", 0.4), CLOSE], "card_lost", 0.36),
        # The start of a longer label needs the model to stop there, by whichever token.
        ([OPEN, ("card", 0.9), ('"}', 0.6)], "card", 0.54),
        ([OPEN, ("card", 0.9), ('"}', 0.5, {'"}': 0.5, '"': 0.1, "_lost": 0.4})], "card", 0.54),
        # A token that no label starts with is one that a grammar rules out.
        ([("café", 0.1, {"The": 0.8, "café": 0.1, "card": 0.05})], "café", 0.5),
        ([("top", 0.8), ("_up_failed", 0.5)], "top_up_failed", 0.4),
        ([("**", 0.1), ("Top", 0.8), ("_up_failed", 0.5), ("**.", 0.1)], "top_up_failed", 0.4),
        ([("Final answer:", 0.1), (" card", 0.8), ("_lost", 0.5)], "card_lost", 0.4),
        ([("```json\n", 0.1), OPEN, ("caf", 0.6), ("é", 0.5), CLOSE, ("\n```", 0.1)], "café", 0.3),
        ([("<think>card_lost?</think>", 0.1), ("café", 0.7)], "café", 0.7),
        ([('<mm:think>{"answer": "card"}</mm:think>', 0.1), ("café", 0.7)], "café", 0.7),
        ([("analysisA card?assistantfinal", 0.1), ("café", 0.7), ("<|return|>", 0.1)], "café", 0.7),
    ],
)
def test_a_label_gets_the_probability_of_its_own_tokens(server, tokens, answer, chance):
    server.script = lambda call: with_tokens(*tokens)
    result = ask(server, labels=LABELS)
    assert (result.answer, result.calls) == (answer, 1)
    assert result.confidence == pytest.approx(chance)
    assert (result.confidence_basis, result.calibrated) == ("probability", False)


def test_a_character_split_over_tokens_counts_both(server):
    tokens = [("caf", 0.8), ("bytes:\\xc3", 0.5), ("bytes:\\xa9", 0.5)]
    server.script = lambda call: with_tokens(*tokens, content="café")
    assert ask(server, labels=LABELS).confidence == pytest.approx(0.2)


@pytest.mark.parametrize(
    "tokens",
    [[("B", 0.7)], [OPEN, ("B", 0.7), CLOSE], [("B", 0.7), (") Blue, like B", 0.1)], [(" B", 0.7)]],
)
def test_a_choice_is_read_with_or_without_the_schema(server, tokens):
    server.script = lambda call: with_tokens(*tokens)
    result = ask(server, choices=["Red", "Blue, like B"])
    assert (result.answer, result.confidence) == ("B", pytest.approx(0.7))
    schema = server.calls[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["answer"]["enum"] == ["A", "B"]


def test_a_number_must_also_end_where_it_does(server):
    server.script = lambda call: with_tokens(
        ('{"answer":', 0.5), ("1", 0.9), ("2", 0.5), ("}", 0.8)
    )
    result = ask(server, kind="number")
    assert (result.answer, result.confidence) == ("12", pytest.approx(0.36))


def test_a_server_without_probabilities_gives_no_confidence(server):
    server.script = lambda call: '{"answer": "card"}'
    result = ask(server, labels=LABELS)
    assert (result.answer, result.reply, result.confidence) == ("card", "card", None)


def test_what_every_row_shares_comes_first(server, jsonl):
    server.script = lambda call: "card"
    data = jsonl({"text": f"Ticket {n}", "subject": f"Topic {n}"} for n in range(2))
    options = {"labels": LABELS, "instruction": "Sort the ticket.", "question_column": "text"}
    moot.run(data, team="single:reply=direct", **options, **server.settings)
    assert sorted(call.prompt for call in server.calls) == ["Ticket 0", "Ticket 1"]
    for call in server.calls:
        shared = call.system.partition("You are")[0]
        assert shared.startswith("Sort the ticket.") and all(label in shared for label in LABELS)


def test_one_run_compares_both_styles(server, sums):
    server.script = lambda call: "2" if call.body.get("logprobs") else "So. Final answer: 3"
    teams = ["single:reply=direct", "vote:agents=2,reply=direct", "single"]
    run = moot.run(sums(1), teams=teams, baselines=False, **server.settings)
    assert [row["answer"] for row in run.rows()] == ["2", "2", "3"]
    sent = [(bool(c.body.get("logprobs")), c.body["temperature"]) for c in server.calls]
    assert sorted(sent) == [(False, 0.7), (True, 0), (True, 0.7), (True, 0.7)]


def test_a_temperature_that_is_given_holds_for_direct_replies(server):
    ask(server, kind="number", temperature=0.7)
    ask(server, kind="number", team="single:temperature=0.3")
    assert [call.body["temperature"] for call in server.calls] == [0.7, 0.3]


@pytest.mark.parametrize(
    ("thinking", "effort", "room"), [(None, "none", 256), ("low", "low", 16384)]
)
def test_a_model_thinks_before_a_direct_reply_only_if_asked(server, thinking, effort, room):
    options = {"team": "single", "reply": "direct", "kind": "number", "thinking": thinking}
    moot.ask("Two and two?", model="openai/gpt-6-luna", base_url=server.url, **options)
    body = server.calls[0].body
    assert (body["reasoning_effort"], body["max_tokens"]) == (effort, room)


def test_a_critique_in_a_direct_team_is_free_text(server):
    server.script = lambda call: "card" if call.body.get("logprobs") else "Verdict: keep"
    assert ask(server, team="refine", labels=LABELS).answer == "card"
    assert "response_format" not in server.calls[1].body
    assert "top_up_failed" not in server.calls[1].system


def test_anthropic_and_ollama_get_their_own_form_of_the_schema(servers, monkeypatch):
    claude, ollama = servers(route="/v1/messages"), servers(route="/api/chat")
    text = json.dumps({"answer": "card_lost"})
    claude.script = lambda call: web.json_response(
        {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
    )
    logprobs = [{"token": text[:12], "logprob": -1}, {"token": text[12:], "logprob": log(0.8)}]
    ollama.script = lambda call: web.json_response(
        {"message": {"content": text}, "done": True, "logprobs": logprobs}
    )
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key")
    options = {"team": "single", "reply": "direct", "labels": LABELS}
    first = moot.ask(
        "Which?", model="anthropic/claude-haiku-4-5", base_url=claude.origin, **options
    )
    second = moot.ask("Which?", model="ollama/small", base_url=ollama.origin, **options)
    assert (first.answer, first.confidence) == ("card_lost", None)
    assert (second.answer, second.confidence) == ("card_lost", pytest.approx(0.8))
    schemas = (
        claude.calls[0].body["output_config"]["format"]["schema"],
        ollama.calls[0].body["format"],
    )
    assert [schema["properties"]["answer"]["enum"] for schema in schemas] == [LABELS, LABELS]


@pytest.mark.parametrize(
    ("tokens", "chances"),
    [
        # Two labels begin with "card", and none with "The".
        (
            [("café", 0.3, {"The": 0.5, "card": 0.1, "top": 0.05})],
            {"café": 0.6, "card": 0.1, "card_lost": 0.1, "top_up_failed": 0.1},
        ),
        (
            [OPEN, ("card", 0.9, {"top": 0.1}), ('"}', 0.6, {"_lost": 0.4})],
            {"card": 0.54, "card_lost": 0.36, "top_up_failed": 0.1},
        ),
        ([("café", 0.6, {"top": 0.9})], {"café": 0.6}),
    ],
)
def test_rival_tokens_give_the_other_labels_their_probabilities(server, tokens, chances):
    server.script = lambda call: with_tokens(*tokens)
    rounds = []

    @moot.method(reply="direct")
    async def _watch(task):
        rounds.append(await task.ask_members([0]))
        return await task.vote(rounds[-1])

    try:
        ask(server, team="_watch", labels=LABELS)
    finally:
        del registry._METHODS["_watch"]
    assert dict(rounds[-1][0].probabilities) == pytest.approx(chances)
