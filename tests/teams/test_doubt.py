"""A probability that is missing or cannot be read never counts as certainty."""

import json
from itertools import count
from math import inf, log, nan

import pytest
from aiohttp import web

import moot

OPEN, CLOSE = ('{"answer":"', 0), ('"}', 0)
MOODS = ["正面", "负面", "正面偏多"]


def reply(content, *tokens):
    """Each token is (text, log-probability), and then any rivals as pairs of the same."""

    def entry(text, logprob, *rivals):
        return {"token": text, "logprob": logprob, "top_logprobs": [entry(*r) for r in rivals]}

    logprobs = {"content": [entry(*token) for token in tokens]}
    choice = {"message": {"content": content}, "finish_reason": "stop", "logprobs": logprobs}
    return web.json_response({"choices": [choice]})


def ask(server, answer, tokens, labels, **options):
    content = json.dumps({"answer": answer}, ensure_ascii=False)
    server.script = lambda call: reply(content, *tokens)
    return moot.ask("?", team="single:reply=direct", labels=labels, **options, **server.settings)


@pytest.mark.parametrize("odd", [None, nan, inf, 0.4, 3, True, False, "-0.1"])
@pytest.mark.parametrize("before", [[], [("top", 0)]])
def test_what_is_no_log_probability_gives_no_confidence(server, odd, before):
    tokens = [OPEN, *before, ("_up" if before else "top_up", odd), CLOSE]
    result = ask(server, "top_up", tokens, ["top_up", "top_off"])
    assert (result.answer, result.confidence, result.confidence_basis) == ("top_up", None, "none")


@pytest.mark.parametrize(
    ("answer", "tokens", "kind"),
    [
        ("top_up", [OPEN, ("top", 0), CLOSE], "label"),
        ("正面", [OPEN, CLOSE], "label"),
        (["top_up"], [('{"answer":["', 0), ('"]}', 0)], "labels"),
    ],
)
def test_tokens_that_the_server_left_out_give_no_confidence(server, answer, tokens, kind):
    result = ask(server, answer, tokens, ["top_up", "top_off", "正面"], kind=kind)
    assert result.answer and result.confidence is None


@pytest.mark.parametrize("part", ["\ufffd", "\\xe8\\xb4", "bytes:\\xe8", "<0xE8>", "è´", "\\u"])
def test_a_rival_that_is_part_of_a_character_still_counts_against_the_answer(server, part):
    tokens = [OPEN, ("正面", log(0.55), (part, log(0.45))), CLOSE]
    assert ask(server, "正面", tokens, MOODS[:2]).confidence == pytest.approx(0.55)
    tokens = [OPEN, ("正面", 0), ('"}', log(0.6), (part, log(0.4)))]
    assert ask(server, "正面", tokens, MOODS).confidence == pytest.approx(0.6)


@pytest.mark.parametrize("first", ["负", ""])
def test_the_parts_of_a_character_count_though_they_have_no_text(server, first):
    tokens = [OPEN, (first, log(0.8)), ("", log(0.5)), ("", 0), CLOSE]
    assert ask(server, "负面", tokens, MOODS).confidence == pytest.approx(0.4)


def test_rivals_with_impossible_figures_do_not_raise_a_probability(server):
    tokens = [OPEN, ("yes", log(0.6), ("The", 0)), CLOSE]
    assert ask(server, "yes", tokens, ["yes", "no"]).confidence == pytest.approx(0.6)


@pytest.mark.parametrize("kind", ["label", "labels"])
def test_a_voter_with_no_probability_is_as_sure_as_the_others(server, kind):
    calls = count()
    server.script = lambda call: "bug" if next(calls) else reply("bug", ("bug", log(0.4)))
    options = {"team": "vote:agents=3,reply=direct", "labels": ["bug", "login"], "kind": kind}
    assert moot.ask("?", **options, **server.settings).confidence == pytest.approx(0.4)


def test_a_classifier_that_has_seen_one_answer_has_no_confidence(tmp_path):
    team = tmp_path / "team.toml"
    team.write_text(
        'method = "single"\nmodels = ["classifier"]\ncases = [{text = "a", answer = "bug"}]\n'
        '[form]\nkind = "labels"\nlabels = ["bug", "login"]\n'
    )
    result = moot.ask("I cannot log in", team=team)
    assert (result.answer, result.confidence) == ("bug", None)
