import pytest

from moot.answers import Number

NUMBER = Number()

SPELLINGS = [
    ("18.00", "18"),
    ("007", "7"),
    ("-0.0", "0"),
    (".5", "0.5"),
    ("−7", "-7"),
    ("-$1,200", "-1200"),
    ("$-5", "-5"),
    ("\\$1{,}200.50", "1200.5"),
    ("1\\,000\\,000", "1000000"),
    ("₹1,00,000", "100000"),
    ("3/4", "0.75"),
    ("2 1/2", "2.5"),
    ("2½", "2.5"),
    ("-\\dfrac{3}{4}", "-0.75"),
    ("2\\frac12", "2.5"),
    ("25\\%", "25"),
    ("1.2e-3", "0.0012"),
    ("3 \\times 10^{4}", "30000"),
    ("3×10⁻²", "0.03"),
    ("10^6", "1000000"),
    ("$1.5 million", "1500000"),
    ("40k", "40000"),
    ("123456789012345678901234567890123", "123456789012345678901234567890123"),
]
MEANS_12 = [
    "12.",
    "twelve",
    "12 apples",
    "Final answer: Twelve apples",
    "Final answer: about 12 m^2",
    "Final answer: 12°C",
    "Final answer: x = 12",
    "Final answer: 12 (3 × 4 = 12)",
    "Final answer: 12 = 3 × 4",
    "Final answer: 12 hours, or 720 minutes",
    "Final answer: 12 hours = 720 minutes",
    "Final answer: 12, not 13",
    "Final answer: 12, 3 more than Tom",
    "Final answer: 12 - the apples left after 3 days",
    "Final answer: She has 12 apples after 3 days.",
    "Final answer: She has twelve apples.",
    "Final answer (in dollars): 12",
    "**Final Answer**\n\\[\n\\boxed{12 \\text{ cm}^2}\n\\]",
    "The answer is 5 + 7 = 12.",
    "The answer is 5 apples + 7 apples = 12 apples.",
    "The answer is (1 + 2) * 4 = 12.",
    "The answer is 2^2 * 3 = 12.",
    "The answer is 24/2 = 12.",
    "The answer is 12. Check: 12 - 7 = 5.",
    "The answer is 12. If she had 2 more, the answer would be 14.",
    "If we add 5 and 7, the answer is 12.",
    "The answer is 10. Actually, it should be 12.",
    "The answer is 12. The other agent got \\boxed{10}.",
    "Put it in the form \\boxed{answer}. I get \\boxed{12}, as \\boxed{} asks.",
    "Answer: 5 + 2 = 7 apples.\nThen 7 + 5 = 12 apples.",
    "Answer: First she buys 5. Then 7 more. So she has 12.",
    "Answer: 5 apples are in the bag at first.\nShe adds 7, so 5 + 7 = 12.",
    "Answer:\n1. Start with 5.\n2. Add 7 to get 12.",
    "#### 1. Add\n5 + 7\n#### 12",
    "#### Step 1\nShe has 5 + 7 = 12 apples.",
    '{"answer": 12, "steps": 3}',
    '{"answer": "\\frac{24}{2}"}',
    "15 - 3 = 12. So she has 12 apples left after 3 days.",
    "So she has 12 apples left after 3 days.",
    "Tom has 4 pears and Ann has **12** pears.",
    "She has 12 apples, which is 3 more than Tom.",
    "The sum of 5 and 7 is 12.",
    "On the 3rd day she has 12. Let me know if you need 1 more example!",
    "5 + 7 = <<5+7=12>>12 apples\nA: 12",
    "12\n\nShe began with 5 and bought 7.",
    "12\n\nExplanation: 5 + 7 = 12",
    "They picked 5 and 7, which makes a total of 12.",
    "They picked 12 apples.",
    "Final answer: 12\nThe answer is rounded to 2 decimal places.",
    "Final answer: 12\nMy answer is 3 more than Agent 1's.",
    "Final answer: Ann needs 12 more than Tom's 3",
    "The travel agent gets 12 dollars.",
    "If she buys 7 more she will have 12 apples.",
]
MEANS_NOTHING = [
    "",
    "Final answer: X",
    "Final answer: 3 or 4",
    "Final answer: three or four",
    "Final answer: 3 apples or 4 apples",
    "Final answer: 3, 4",
    "Final answer: 3-4",
    "Final answer: between 3 and 4",
    "Final answer: 3 + 4",
    "Final answer: 2\\sqrt{3}",
    "Final answer: \\frac{\\pi}{2}",
    "Final answer: 3:30",
    "Final answer: 1/0",
    "Final answer: 1e999999999",
    pytest.param("Final answer: " + "9" * 5000, id="thousands of digits"),
    "\\boxed{9^{9^{9^{9}}}}",
    "\\boxed{3} or \\boxed{4}",
    "Final answer: it cannot be determined from 2 clues",
    "The answer is not 12.",
    "The answer is one of the primes.",
    "Agent 1 says the answer is 12.",
    "Tom has 4 pears and Ann has 12 pears.",
    "She starts with 5. Next we need to add 7.",
    "She starts with 5. I don't know the rest.",
    "She starts with 5. She ends with twelve.",
]


@pytest.mark.parametrize(("written", "value"), SPELLINGS)
def test_spellings(written, value):
    assert NUMBER.known(written) == value
    assert NUMBER.read(written) == value
    assert NUMBER.read(f"2 + 2 = 4, so the answer is {written}.") == value


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("zero", "0"),
        ("negative five", "-5"),
        ("twenty-one", "21"),
        ("one hundred and five", "105"),
        ("two and a half", "2.5"),
        ("three quarters", "0.75"),
    ],
)
def test_number_words(words, value):
    assert NUMBER.read(f"The answer is {words}.") == value


@pytest.mark.parametrize("reply", MEANS_12)
def test_reads(reply):
    assert NUMBER.read(reply) == "12"


@pytest.mark.parametrize("reply", MEANS_NOTHING)
def test_does_not_guess(reply):
    assert NUMBER.read(reply) is None


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("The answer is 12. To check, 5 +", "12"),
        ("5 + 7 = 12", None),
        ("\\boxed{12", None),
        ("The answer is 5 +", None),
    ],
)
def test_a_cut_off_reply_needs_a_statement(reply, value):
    assert NUMBER.read(reply, cut_off=True) == value


@pytest.mark.parametrize("cell", ["", "B", "12 apples", "1,2", "2024-01-05", "1/2/2024", "nan"])
def test_known_wants_only_a_number(cell):
    assert NUMBER.known(cell) is None


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("51.0", "51", True),
        ("1/3", "0.3333", True),
        ("2/3", "0.67", True),
        ("2/3", "0.666", True),
        ("100/3", "33.3", True),
        ("0.6666666667", "2/3", True),
        ("1/3", "0.3", False),
        ("1/3", "0.34", False),
        ("100/3", "33", False),
        ("1/8", "0.13", False),
        ("0.3333", "0.33", False),
        ("1000000000001", "1000000000000", False),
    ],
)
def test_same(first, second, same):
    first, second = NUMBER.known(first), NUMBER.known(second)
    assert NUMBER.same(first, second) == NUMBER.same(second, first) == same


def test_a_repeating_decimal_is_the_same_rounded_or_cut():
    assert Number().same("5.666666666666667", "5.666666666666666")
    assert not Number().same("5.666666666666667", "5.666666666666665")
