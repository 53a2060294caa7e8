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
        ("Final answer: My final answer is $\\boxed{\\text{Oslo}}$. I trust that helps.", "Oslo"),
        ("Final answer:\n\\[\n\\boxed{\\textbf{New\\ York}}\n\\]", "New York"),
        ("Final answer: \\boxed{\\frac{1}{2}}", "\\frac{1}{2}"),
        ("Final answer: **\\boxed{\\$5}**", "$5"),
        ("Final answer: <|begin_of_box|>__init__<|end_of_box|>.", "__init__"),
        ("It is <|begin_of_box|>Oslo<|end_of_box|>.", "Oslo"),
        ("<answer>\nIt lies on a fjord.\nFinal answer: Oslo\n</answer>", "Oslo"),
        ("Final answer: Oslo<|im_end|>", "Oslo"),
        ("Final answer: not \\boxed{Oslo}", "not \\boxed{Oslo}"),
        ("Final answer: \\boxed{salt} and \\boxed{oil}", "\\boxed{salt} and \\boxed{oil}"),
        ("Final answer: Write `\\boxed{x}`", "Write `\\boxed{x}`"),
        pytest.param(f"Final answer: \\boxed{{1}} {ESSAY}", f"\\boxed{{1}} {ESSAY}", id="long"),
        ("Final answer: ) ] >", ") ] >"),
        ("Two are still open. So the answer is > ].", "> ]"),
        ("Answer: } )", "} )"),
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
        ("7.250", "7.25"),
        ("$1,200.00", "$1200"),
        ("0.50 kg", ".5 kg"),
        ("-3.0%", "-3%"),
        ("] ) >", "`])>`"),
        ("] }", "\\] \\}"),
        ("C#", "C\\#"),
        ("[1, 2]", "1, 2"),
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
        ") >|] >",
        "] )|) ]",
        "] ]|]",
        "[0, 1)|(0, 1]",
        "[0, 1)|[0, 1]",
        "100|1",
        "10.0|1",
        "007|7",
        "Python 3.10|Python 3.1",
        "1.10.2|1.1.2",
    ],
)
def test_meaning_does(pair):
    assert not Text().same(*pair.split("|"))
