import pytest
from graded_transcripts import graded
from scipy.stats import binomtest

from moot.analysis.accuracy import interval, scores, stability


@pytest.mark.parametrize(("right", "n"), [(0, 1), (0, 20), (7, 20), (500, 500)])
def test_one_trial_gives_wilson_s_interval(right, n):
    expected = binomtest(right, n).proportion_ci(method="wilson")
    assert interval([1] * right + [0] * (n - right)) == pytest.approx(tuple(expected))


def test_a_few_equal_averages_do_not_give_a_narrow_interval():
    low, high = interval([0.6] * 3)
    assert high - low > 0.5


def test_trials_are_averaged_and_failures_left_out():
    rows = [
        graded("a", "A"),
        graded("a", "B"),
        graded("a", None, status="failed"),
        graded("b", "A"),
    ]
    assert scores(rows) == {"a": 0.5, "b": 1}


def test_stability_counts_only_repeated_questions():
    answers = {"right": "AA", "wrong": "BB", "varies": "BC", "unread": [None, None], "once": "A"}
    rows = [graded(question, answer) for question, its in answers.items() for answer in its]
    assert stability([*rows, graded("right", None, status="failed")]) == 0.5
    assert stability([graded("once", "A")]) is None


def test_two_spellings_of_the_right_answer_are_alike():
    assert stability([graded("q", half, right=(half,)) for half in ("1/2", "0.5")]) == 1
