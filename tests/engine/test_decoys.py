import asyncio

import pytest

from moot.engine.decoys import Decoys
from moot.questions import Dataset, Form, Question


def decoy(form, question, seed, others=()):
    questions = (question, *(Question(other, "?", answers=(other,)) for other in others))
    return asyncio.run(Decoys(Dataset("data", form, (), questions), seed).for_question(question))


def over_seeds(form, *answers, text="?", choices=(), others=()):
    question = Question("q", text, choices, answers)
    return {decoy(form, question, seed, others) for seed in range(60)}


@pytest.mark.parametrize(
    ("known", "expected"),
    [
        ("42", "32 40 41 43 44 52"),
        ("1", "0 2 3 11"),
        ("-2", "-12 -4 -3 -1"),
        ("2.5", "1.5 2.3 2.4 2.6 2.7 3.5"),
        ("0.333333333333", "0.23 0.31 0.32 0.34 0.35 0.43"),
    ],
)
def test_a_number_is_missed_narrowly(known, expected):
    assert over_seeds(Form("number"), known) == set(expected.split())


def test_an_expression_keeps_its_shape_and_loses_its_value():
    # Zero over any other denominator is still zero, so only the numerator can change.
    assert over_seeds(Form("math"), r"\frac{0}{2}") == {r"\frac{2}{2}"}


def test_options_and_labels_are_any_that_are_not_accepted():
    assert over_seeds(Form("choice"), "A", "C", choices=("w", "x", "y", "z")) == {"B", "D"}
    assert over_seeds(Form("label", ("up", "down", "flat")), "up") == {"down", "flat"}


def test_a_square_is_nearby_and_is_neither_legal_nor_the_start():
    found = over_seeds(Form("square"), "a1", "a2", "b1", text="e2e4 e7e5 b2")
    assert found == {"a3", "b3", "c1", "c2", "c3"}


def test_text_borrows_another_questions_answer_but_not_a_respelling():
    assert over_seeds(Form("text"), "The Nile", others=("nile", "Paris")) == {"Paris"}
    assert over_seeds(Form("text"), "The Nile", others=("nile",)) == {None}


def test_several_labels_are_wrong_in_one():
    form = Form("labels", ("a", "b", "c"))
    assert over_seeds(form, "a; b", others=("c",)) == {"a", "b", "a; b; c"}


def test_the_seed_decides():
    question = Question("q", "?", answers=("42",))
    first, again = ([decoy(Form("number"), question, seed) for seed in range(9)] for _ in range(2))
    assert first == again
