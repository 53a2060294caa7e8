from decimal import Decimal
from fractions import Fraction
from string import ascii_uppercase

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from moot.answers import KINDS, Choice, Number, kind_named
from moot.common.errors import BadInput

quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)

PIECES = [
    *["Final answer: ", "the answer is ", "\\boxed{", "\\frac", "<think>", "</think>", "####"],
    *['{"answer": ', " or ", "not ", "Agent 1 says ", "one ", "million", "Venus", "İ", "ſix", "٣"],
    *["e4", "Bx", "\\sqrt", "\\text{ m}", "\\begin{pmatrix}", "\\end", "\\\\", "π", " and ", "不"],
    *'{}()$*"\\\n .,/-=^%eAIb019½²',
]
replies = st.text() | st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
wrappers = st.sampled_from(
    ["%s", "Final answer: %s", "**Final answer:**\n\n$%s$", "So \\boxed{%s}.", '{"answer": "%s"}']
)


def test_a_misspelt_kind_gets_a_suggestion():
    with pytest.raises(BadInput, match="did you mean 'number'"):
        kind_named("numbr")


def test_kinds_are_values():
    assert kind_named("choice", ["x", "y"]) == Choice(("x", "y")) != Choice(("y", "x"))


@pytest.mark.parametrize("name", KINDS)
@quick
@given(reply=replies, options=st.lists(replies, max_size=4), cut_off=st.booleans())
# Between them these give every kind an answer to check.
@example(reply="Final answer: e4", options=["e4", "x"], cut_off=False)
@example(reply="Final answer: 1/2", options=[], cut_off=False)
def test_whatever_is_read_is_canonical(name, reply, options, cut_off):
    kind = kind_named(name, options)
    for answer in (kind.read(reply, cut_off=cut_off), kind.known(reply)):
        assert answer is None or kind.known(answer) == answer


@quick
@given(st.sampled_from(ascii_uppercase), wrappers)
def test_letters_round_trip(letter, wrapper):
    kind = Choice(tuple(f"text {place}" for place in range(26)))
    assert kind.read(wrapper % letter) == letter


@quick
@given(st.decimals(-(10**20), 10**20, places=4), st.sampled_from(["f", ",f", "e"]), wrappers)
def test_decimals_round_trip(value, style, wrapper):
    assert Decimal(Number().read(wrapper % format(value, style))) == value


@quick
@given(st.integers(1, 10**6), st.integers(1, 99))
def test_a_fraction_matches_its_rounding(top, bottom):
    number = Number()
    rounded = number.known(f"{float(Fraction(top, bottom)):.8f}")
    assert rounded is not None
    assert number.same(number.known(f"{top}/{bottom}"), rounded)
