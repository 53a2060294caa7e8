import pytest

from moot.answers import Text

ESSAY = "The answer is complicated. " + "Many things bear on it. " * 30 + "Weigh them."
CODE = "Try this:\n```python\nanswer = 2 ** 3\n```"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Final answer: Lyon\nNo.\nFinal answer: Paris.", "Paris"),
        ("**Final answer:** Paris", "Paris"),
        ("**Final Answer**: **Paris**", "Paris"),
        ("**Final answer: Paris**", "Paris"),
        ("### Final Answer\nParis", "Paris"),
        ("Final answer: Washington, D.C.", "Washington, D.C."),
        ("Final answer:\n1. **Rest**.\n\n   Then `run`.", "1. **Rest**.\n\n   Then `run`."),
        ("Final answer: __init__", "__init__"),
        ("The answer is Paris.", "Paris"),
        ("The answer is Paris, because it is the capital. It is large.", "Paris"),
        ('{"answer": "Paris"}', "Paris"),
        ("So \\boxed{\\text{Paris}}", "Paris"),
        ("<think>Final answer: Lyon</think>It is *Paris*.", "It is *Paris*."),
        pytest.param(ESSAY, ESSAY, id="essay"),
        (CODE, CODE),
        (" \n", None),
        ("Final answer:", None),
    ],
)
def test_reads_the_writers_own_words(reply, answer):
    assert Text().read(reply) == answer


def test_a_cut_off_reply_must_have_stated_something():
    assert Text().read("Let us consider", cut_off=True) is None
    assert Text().read("Final answer: Paris", cut_off=True) == "Paris"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The Beatles", "beatles!"),
        ("caf\u00e9", "CAFE\u0301"),
        ("U.S.A.", "USA"),
        ("ice-cream", "ice  cream"),
        ("1,000", "1000"),
        ("−5", "-5."),
        ("O’Neill", '"O\'Neill"'),
    ],
)
def test_presentation_does_not_matter(first, second):
    assert Text().same(first, second)


@pytest.mark.parametrize(
    "pair",
    [
        "-5|5",
        "1.5|15",
        ".5|5",
        "1/2|12",
        "1 2|12",
        "2²|22",
        "C++|C",
        "C#|C",
        "A-|A",
        "A|The",
        "?|!",
    ],
)
def test_meaning_does(pair):
    assert not Text().same(*pair.split("|"))
