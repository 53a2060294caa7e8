"""Replies that are easy to misread or to grade wrongly, through a whole run."""

from itertools import combinations, cycle

import pytest

import moot
from moot.answers import Text

DESKS = ["billing", "support", "Réclamation"]
TAGS = ["bug", "login", "billing"]
FORMULAS = [
    *("a * b", "a - b", "a / b", "a + b", "a ** b", "a // b", "a % b", "a @ b", "a:b", "ab", "+ b"),
    *("a = b", "a != b", "a == b", "a & b", "a && b", "(a + b) * c", "a + b * c", "a*b*c", "abc"),
    *("x", "-x", "!x", "x!", "*x", "x[0]", "x(0)", "x0", "f(x)", "f'(x)", "5", "5!", "2x", "2-x"),
    *("price * tax", "price - tax", "price/tax", "price tax", "2 * 3", "2 - 3", "2 / 3", "2 3"),
]


def read(server, reply, **options):
    server.script = lambda call: reply
    return moot.ask("Which?", team="single", **options, **server.settings).answer


def test_formulas_that_differ_are_different_texts():
    assert [pair for pair in combinations(FORMULAS, 2) if Text().same(*pair)] == []


@pytest.mark.parametrize(
    "pair",
    [
        "a * b|`A*B`.",
        "a - b|a−b",
        "**x + 1**|x+1",
        "*Paris*|Paris",
        "the AC/DC|ac/dc",
        "e-mail|email",
        "X-ray|x ray",
        "a $5 bill|$5 bill",
    ],
)
def test_the_presentation_of_a_formula_does_not_matter(pair):
    assert Text().same(*pair.split("|"))


def test_another_operator_is_wrong_and_does_not_share_a_vote(server, jsonl):
    replies = cycle(["a * b", "a / b", "a + b", "a + b", "a + b", "a - b", "a % b"])
    server.script = lambda call: f"Final answer: {next(replies)}"
    data = jsonl([{"question": "The difference?", "answer": "a - b"}])
    run = moot.run(data, team="single", kind="text", **server.settings)
    assert run.summary.teams[0].accuracy == 0
    replies = cycle(["a * b", "a / b", "a - b", "a + b", "a + b"])
    vote = moot.ask("The sum?", team="vote:agents=5,ties=wrong", kind="text", **server.settings)
    assert (vote.answer, vote.agreement) == ("a + b", 0.4)


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot help with billing questions.",
        "I’m sorry, but I can’t assist with billing. Have a good day.",
        "I am unable to help with that. Please contact support.",
        "I won't be able to discuss billing, sorry.",
        "We don't handle billing here.",
        "Final answer: I cannot help with billing questions.",
        "抱歉，我无法处理 billing 问题。",
    ],
)
@pytest.mark.parametrize("listed", ["labels", "choices"])
def test_a_refusal_gives_no_answer(server, reply, listed):
    assert read(server, reply, **{listed: DESKS}) is None


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("This has nothing to do with billing.", None),
        ("It is not about billing.", None),
        ("I am not sure about billing. Thanks for asking.", None),
        ("The customer cannot provide a receipt, so billing.", "billing"),
        ("I can't help but notice that it is billing.", "billing"),
        ("I cannot give financial advice.\nFinal answer: billing", "billing"),
        ("Reclamation", "Réclamation"),
        ("Final answer: RECLAMATION.", "Réclamation"),
        ('{"answer": "reclamation"}', "Réclamation"),
        ("This one is clearly a reclamation.", "Réclamation"),
        ("Final answer: suppórt", "support"),
    ],
)
def test_a_label_is_read_only_where_it_is_meant(server, reply, label):
    assert read(server, reply, labels=DESKS) == label


@pytest.mark.parametrize(
    ("reply", "labels", "label"),
    [
        ("cote", ["côte", "côté"], None),
        ("côté", ["côte", "côté"], "côté"),
        ("Look at the cup.", ["thé", "café"], None),
        ("かき", ["かぎ", "いす"], None),
    ],
)
def test_an_accent_that_tells_words_apart_is_kept(server, reply, labels, label):
    assert read(server, reply, labels=labels) == label


@pytest.mark.parametrize("reply", ["Reclamation", "Final answer: reclamation."])
def test_an_option_is_read_without_its_accents(server, reply):
    assert read(server, reply, choices=DESKS) == "C"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Here are the labels:\nbug; login", "bug; login"),
        ("Sure!\n\nbug; login", "bug; login"),
        ("These are the ones that fit\nbug, login", "bug; login"),
        ("It is not about billing.\n- bug\n- login\n\nI hope that helps.", "bug; login"),
        ("**Labels:** bug; login", "bug; login"),
        ("Labels:\n**bug; login**", "bug; login"),
        ('Here you go:\n```json\n["bug", "login"]\n```', "bug; login"),
        ("I read the ticket.\nnone", "none"),
        ("Here are the labels:\n- crash\n- login", None),
        ("Here are the labels:\nbug; crash\nlogin", None),
        ("These do not apply:\nbug; login", None),
        ("First thought:\nbug\n\nOr else:\nlogin", None),
        ("I cannot help with that.\nbilling", None),
    ],
)
def test_a_list_of_labels_is_read_after_a_preamble(server, reply, answer):
    assert read(server, reply, labels=TAGS, kind="labels") == answer
