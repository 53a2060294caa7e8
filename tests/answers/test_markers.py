import pytest

from moot.answers import kind_named

WORDINGS = [
    *["Final answer: 7", "The best option is 7", "My choice is 7", "The right letter is 7"],
    *["\\boxed{7}", "#### 7", "答案是7", "ANS: 7", "Result: 7", "Solution: 7", "I choose 7"],
    *["I pick 7", "I select 7", "I go with 7", "I vote for 7", "I stick with 7", "I switch to 7"],
    *["Wait, it is 7", "Actually it's 7", "Sorry, I meant 7", "Correction: make that 7"],
    "On second thought it is 7",
]


@pytest.mark.parametrize("wording", WORDINGS)
def test_no_wording_is_lost_by_skipping_the_lines_that_hold_no_cue(wording):
    # A reply that was cut off counts only by its statement.
    assert kind_named("number").read(f"We have 3.\n{wording}\nThen 5 and", cut_off=True) == "7"
