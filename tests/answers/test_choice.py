import pytest

from moot.answers import Choice
from moot.common.errors import BadInput

PLANETS = Choice(("Mercury", "Venus", "Earth", "Mars"))

MEANS_B = [
    "B",
    " b.",
    "(B)",
    "**B**",
    "B) Venus",
    "B. Venus\n\nIt is hotter than Mercury.",
    "B\n\nMercury is closer, and Mars is cold.",
    "B. It has thicker air than Earth.",
    "venus",
    "Option B",
    "Final answer: B<|im_end|>",
    "Final answer: B because A is too bare.",
    "Final answer: B, and A is a distractor.",
    "Final answer: B, not A",
    "Final answer: B (not A or C)",
    "Final answer: B, I think.",
    "Final answer: Venus (B)",
    "Final answer: the planet Venus",
    "Final answer: B. Mars",
    "Final answer - B",
    "FINAL ANSWER：Ｂ",
    "Final answer: [B]",
    "Final answer: <B>",
    "Final answer: *B*",
    "Final answer: 'b'",
    "Final answer: B-Venus",
    "Final answer: B\nFinal answer: X",
    "Final answer: B\n\nThis answer is correct because A has no air.",
    "Final answer: B\n\nWhy the other answer is wrong: A has no air.",
    "Final answer: B\nOption A: too bare.\nOption C: too mild.",
    "Final answer: B\n\nQuestion: Which planet is red?\nAnswer: D",
    "### Final Answer\n\n**B. Venus**",
    "The correct answer is:\n\n- (B) Venus",
    "The final answer is $\\boxed{\\textbf{(B) }\\text{Venus}}$. I hope it is correct.",
    "The answer to this question is therefore option b.",
    "The best choice would be B.",
    "The answer is not A, but B.",
    "The answer is not A. It is B.",
    "The answer is B. If the answer is A, air would not matter.",
    "The answer is B. I don't think the answer is C.",
    "The answer is B. Agent 2 says the answer is C, which is wrong.",
    "The answer is B. Agent 2's answer is C.",
    "The answer is B. Agent 2's final answer: C",
    'The answer is B. One agent wrote, "Final answer: C".',
    "The answer is B.\n> Final answer: C",
    "The answer is B. According to Agent 1, the answer is C.",
    "The answer is B. Some might say the answer is A.",
    "My answer: B\nAgent 1: The answer is A\nAgent 2: \\boxed{C}",
    "My answer is B. My previous answer: A.",
    "The others say the answer is A, but the answer is B.",
    "I agree with the other agents that the answer is B.",
    "Agent 1 says the answer is B, and I agree.",
    "As the other agents said, the answer is B.",
    "After reading their answers I change my answer from A to B.",
    "The answer is A. Wait, no, it's B.",
    "The answer is A. On reflection, B is the correct answer.",
    "Answer: A thick atmosphere traps heat, so Venus.",
    "Answer:\nA. Mercury: no air.\nB. Venus: correct.\nC. Earth: too mild.",
    "A is wrong. B is correct. C and D are too cold.",
    "Mercury is closest. Mars is cold. So Venus is the hottest.",
    "Venus is hotter than Mercury.",
    "It is Venus, as distinct from Mercury (A), Earth (C), or Mars (D).",
    "(A) is bare.\n(B) has thick air.\n(C) is mild.\n\n(B) Venus is the hottest of these.",
    "I'd go with B.",
    "I disagree with Agent 1 and the answer is B.",
    "Final answer: B\nThe answer is often confused with Mercury.",
    "The answer is B. This final answer is in line with the others.",
    "<answer>B</answer>",
    '```json\n{"answer": "B", "why": "some say the answer is A"}\n```',
    "{'final_answer': 'Venus'}",
]
MEANS_NOTHING = [
    "",
    "Final answer:",
    "Final answer: E",
    "Answer: A\nFinal answer: Pluto",
    "Final answer: A/B",
    "Final answer: A, C",
    "Final answer: both A and B",
    "Final answer: Venus or Mars",
    "Final answer: B (or maybe C)",
    "Final answer: A) Mercury or B) Venus",
    "\\boxed{A} or \\boxed{B}",
    "The answer is A or the answer is B.",
    "The answer is a planet with thick air.",
    "The answer is not B.",
    "The answer is B?",
    "Maybe the answer is B.",
    "Agent 1 says the answer is B.",
    "It is either Venus or Mercury.",
    "It is not Mars.",
    "A. Mercury\nB. Venus\nC. Earth\nD. Mars",
    "A) Mercury B) Venus C) Earth D) Mars",
    "Water boils at 100 °C, and vitamin D comes from sunlight.",
    "Answer: B\nOn reflection the answer is none of these.",
    '{"answer": null}',
]


@pytest.mark.parametrize("reply", MEANS_B)
def test_reads(reply):
    assert PLANETS.read(reply) == "B"


@pytest.mark.parametrize("reply", MEANS_NOTHING)
def test_does_not_guess(reply):
    assert PLANETS.read(reply) is None


@pytest.mark.parametrize(
    ("options", "reply", "letter"),
    [
        (("cat", "dog"), "The answer is A because it purrs.", "A"),
        (("cat", "dog"), "The answer is a dog.", "B"),
        (("cat", "dog"), "Answer: A dog", "B"),
        (("a cat", "a dog"), "Final answer: dog", "B"),
        (("x", "y", "A and B"), "Final answer: A and B", "C"),
        (("yes", "None of the above"), "Answer: None of the above", "B"),
        (("I only", "I and II", "II only"), "Final answer: I and II", "B"),
        (("yeast", "E. coli"), "The answer is E. coli.", "B"),
        (("C++", "Go", "Ada"), "The answer is C++.", "A"),
        (("BB", "Bb", "bb"), "Final answer: Bb", "B"),
        (("2", "-2", "2.5", "12"), "Final answer: -2", "B"),
        (("2", "-2", "2.5", "12"), "Final answer: 2.5", "C"),
        (("2", "-2", "2.5", "12"), "2 + 10 = 12", "D"),
        (("2", "-2", "2.5", "12"), "Final answer: 12.0", "D"),
        (("$900", "$1,200"), "Final answer: 1200", "B"),
        (("valid", "not valid"), "The answer is not valid.", "B"),
        (("right", "wrong"), "Final answer: wrong", "B"),
        (("x", "both x and y"), "Final answer: both x and y", "B"),
        (("True, True", "True, False"), "Answer: True, False", "B"),
        (tuple("qrstuvwxyz"), "Answer: I think it is C.", "C"),
        (tuple("qrstuvwxyz"), "Answer: I don't know.", None),
        (tuple("qrstuvwxyz"), "I am lost.", None),
        (tuple("qrstuvwxyz"), "The answer is I.", "I"),
        ((), "Final answer: F", "F"),
    ],
)
def test_awkward_options(options, reply, letter):
    assert Choice(options).read(reply) == letter


@pytest.mark.parametrize(
    ("reply", "letter"),
    [("The answer is B. This is bec", "B"), ("So Venus is the", None), ("\\boxed{B", None)],
)
def test_a_cut_off_reply_needs_a_statement(reply, letter):
    assert PLANETS.read(reply, cut_off=True) == letter


@pytest.mark.parametrize(
    ("cell", "letter"),
    [("b", "B"), (" (B) ", "B"), ("Venus", "B"), ("E", None), ("Ven", None), ("", None)],
)
def test_known(cell, letter):
    assert PLANETS.known(cell) == letter


def test_grammar_allows_only_the_options():
    assert PLANETS.grammar == "[A-D]"


def test_too_many_options():
    with pytest.raises(BadInput, match="at most 26"):
        Choice(("x",) * 27)
