from math import log, sqrt

import pytest

from moot.analysis.words import distinguishing_words
from moot.teams import Turn


def replies(role, text, count, action="debate", **fields):
    return [Turn(0, role, "m", action, prompt=f"q{n}", text=text, **fields) for n in range(count)]


SURE = replies("overconfident", "Clearly so: 4.", 100)
MILD = replies("easy-going", "Perhaps so: 4.", 100)


def test_the_score_is_the_log_odds_ratio_in_standard_errors():
    # Each trait has 200 words, and "clearly" is a quarter of all, so its prior is 500 / 4 = 125.
    # That makes it 225 of 700 for the overconfident and 125 of 700 for the easy-going.
    expected = log((225 / 475) / (125 / 575)) / sqrt(1 / 225 + 1 / 125)
    words = distinguishing_words(iter(SURE + MILD))
    (clearly,), (perhaps,) = words["overconfident"], words["easy-going"]
    assert (clearly.word, clearly.replies, perhaps.word) == ("clearly", 100, "perhaps")
    assert clearly.score == pytest.approx(expected)


def test_a_reply_that_teams_share_counts_once():
    assert distinguishing_words(SURE * 8 + MILD) == distinguishing_words(SURE + MILD)


def test_loops_remarks_and_notation_distinguish_nobody():
    noise = [
        *replies("overconfident", "again " * 500, 1),
        *replies("overconfident", "ranking", 100, remark=True),
        *replies("overconfident", r"\frac{x}{12} e4", 100),
    ]
    words = distinguishing_words(SURE + MILD + noise)["overconfident"]
    assert [word.word for word in words] == ["clearly"]


def test_neutral_is_a_trait_in_a_society_but_not_in_a_vote():
    voters = replies("neutral", "Simply so.", 100, action="answer")
    assert distinguishing_words(SURE + voters + replies("leader", "Done.", 100)) == {}
    members = replies("neutral", "Simply so.", 100)
    assert distinguishing_words(SURE + members)["neutral"][0].word == "simply"
