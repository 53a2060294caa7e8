import asyncio

import pytest

from moot.answers import Math

COLUMN = r"\begin{pmatrix} 1 \\ 2 \end{pmatrix}"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (r"\boxed{\left( 3, \dfrac{\pi}{2} \right)}", r"( 3, \frac{\pi}{2} )"),
        (rf"\[ \boxed{{{COLUMN}}} \]", COLUMN),
        (r"\boxed{12 \text{ m}^2}", "12"),
        (r"\boxed{\$32,\!348}", "32348"),
        (r"\boxed{2t}", "2t"),
        (r"\boxed{3 ab}", "3 ab"),
        (r"\boxed{5! \cdot 2}", r"5!\cdot 2"),
        (r"\boxed{\text{no solution}}", "no solution"),
        (r"The roots are $\boxed{1}$ and $\boxed{-2}$.", "1, -2"),
        (r"Final answer: The area is $25\pi$ square units.", r"25\pi"),
        (r"The answer is $x^2 + 1$, because $x$ is real.", "x^2 + 1"),
        (r"Final answer: $\sqrt2 \approx 1.414$", r"\sqrt{2}"),
        ("Final answer: 3√13", r"3\sqrt{13}"),
        ("Final answer: x**2", "x^2"),
        (r'{"answer": "\\frac{1}{2}"}', r"\frac{1}{2}"),
        (r"Therefore the probability is $\frac{1}{6}$.", r"\frac{1}{6}"),
        ("So the total is 2 + 3 = 5.", "5"),
        (r"I get \boxed{4}. Agent 2 says \boxed{5}.", "4"),
        (r"So \boxed{6}. Let us check the answer: 2 * 6 = 12", "6"),
        ("Final answer: The value when x = 2 is 5.", "5"),
        ("The answer is 42!", "42"),
        ("Final answer: five", "5"),
        (r"\\boxed{\\frac{1}{2}}", r"\frac{1}{2}"),
        ("Thus the point is (1, 2). The other agents made a slip. I have checked it.", "(1, 2)"),
        (r"Put it in \boxed{}.", None),
        ("I cannot determine this from 2 facts.", None),
        ("Next we need to find 2x", None),
    ],
)
def test_reads_the_expression(reply, answer):
    assert Math().read(reply) == answer


def test_a_box_that_was_cut_off_gives_nothing():
    assert Math().read(r"It is 3, so \boxed{\frac{1}{", cut_off=True) is None


@pytest.mark.parametrize(
    ("known", "given", "verdict"),
    [
        (r"\frac12", "0.5", True),
        (r"1\frac{4}{5}", "1 4/5", True),
        (r"90^\circ", "90 degrees", True),
        (r"25\%", "25", True),
        (r"25\%", "0.25", True),
        ("1500", "1.5e3", True),
        (r"\frac{1}{6}", r"0.1\overline{6}", True),
        ("x=5", "5", True),
        ("52_8", "52", True),
        (r"\text{(C)}", "C", True),
        (r"\text{Evelyn}", "evelyn", True),
        (r"2\sqrt{2}", "sqrt(8)", True),
        (r"\frac{1}{3}", "0.3333333", True),
        ("x^2-1", "(x-1)(x+1)", True),
        ("6-5i", "-5i + 6", True),
        ("1,-2", "x = -2 or x = 1", True),
        (r"1 \pm \sqrt{19}", r"1+\sqrt{19}, 1-\sqrt{19}", True),
        (r"(2,\infty)", "x > 2", True),
        (r"x \in [-2,7]", "[-2, 7]", True),
        ("y=2x+3", "y = 3 + 2x", True),
        (COLUMN, r"\begin{bmatrix}1\\4/2\end{bmatrix}", True),
        (r"\frac{1}{3}", "0.33", False),
        ("2^{-99}", "2^{-98}", False),
        ("0.0000001", "0.0000002", False),
        ("(1,2]", "(1,2)", False),
        ("52_8", "52_9", False),
        ("east", "seat", False),
        ("2", "2t", False),
        ("5", "5 million", False),
        ("3", "3 or 4", False),
        ("1", r"\frac{1}{0}", False),
    ],
)
def test_equivalence(known, given, verdict):
    math = Math()
    assert math.same(math.known(known), math.known(given)) == verdict


def test_equivalent_answers_pool_their_votes():
    votes = [r"\sqrt{8}", "3", None, r"2\sqrt{2}"]
    assert asyncio.run(Math().pool(votes)) == [r"\sqrt{8}", "3", None, r"\sqrt{8}"]
