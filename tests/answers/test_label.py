import pytest

from moot.answers import Label

MOODS = ("Positive", "very positive", "negative", "neutral")
SPAM = ("spam", "not spam")
STARS = ("1", "2", "3", "4", "5")


@pytest.mark.parametrize(
    ("labels", "reply", "answer"),
    [
        (MOODS, "Final answer: POSITIVE.", "Positive"),
        (MOODS, "Final answer: **Very Positive**", "very positive"),
        (MOODS, "Final answer: very_positive", "very positive"),
        (MOODS, "Final answer: negative (not neutral)", "negative"),
        (MOODS, "Final answer: not positive, but neutral", "neutral"),
        (MOODS, "It has positive words.\n**Sentiment:** negative", "negative"),
        (MOODS, '{"label": "neutral", "why": "neither positive nor negative"}', "neutral"),
        (MOODS, "Negative\n\nThe one positive remark is sarcastic.", "negative"),
        (MOODS, "Despite some positive words, the review is clearly negative.", "negative"),
        (MOODS, "Agent 2 says positive, but it is neutral.", "neutral"),
        (MOODS, "It is negative rather than neutral.", "negative"),
        (MOODS, "Final answer: not positive", None),
        (MOODS, "It isn't really negative.", None),
        (MOODS, "Final answer: positive or neutral", None),
        (MOODS, "The review is positive and negative.", None),
        (MOODS, "It sounds positive. Final answer: mixed", None),
        (MOODS, "<think>It is negative", None),
        (SPAM, "Final answer: Not spam", "not spam"),
        (SPAM, "This isn't spam.", "not spam"),
        (SPAM, "This is not a spam message.", "not spam"),
        (SPAM, "Final answer: spam, since it is not from a friend", "spam"),
        (("toxic", "non-toxic"), "The comment is not toxic.", "non-toxic"),
        (("safe", "unsafe"), "That is unsafe.", "unsafe"),
        (("yes", "no"), "Yes, there is no doubt.", "yes"),
        (("yes", "no"), "No, it does not follow.", "no"),
        (STARS, "I would rate it 4 out of 5.", "4"),
        (STARS, "Final answer: 4/5", "4"),
        (STARS, "Final answer: 3.0", "3"),
        (STARS, "Final answer: 2 stars", "2"),
        (STARS, "Final answer: 3.5", None),
        (STARS, "Final answer: 3-4", None),
        (STARS, "Final answer: 10", None),
        (("0", "1"), "Final answer: -1", None),
        (("-1", "0", "1"), "The answer is -1.", "-1"),
        (("C", "C++", "C#"), "The answer is c++, I think.", "C++"),
        (("$", "$$"), "Pricey.\nFinal answer: $$", "$$"),
        (("none", "mild"), "Final answer: None.", "none"),
        (("Sci/Tech", "World"), "It belongs under sci/tech.", "Sci/Tech"),
        (("正面", "负面"), "这不是正面的，而是负面的。", "负面"),
        (("Хорошо", "Плохо"), "Final answer: ПЛОХО!", "Плохо"),
        (("👍", "👎"), "The answer is 👎.", "👎"),
    ],
)
def test_reads_the_label_as_the_user_spelled_it(labels, reply, answer):
    assert Label(labels).read(reply) == answer


def test_known_answers_survive_a_spreadsheet():
    assert [*map(Label(STARS).known, ["1.0", " 2 ", "1.5", ""])] == ["1", "2", None, None]


def test_the_form_lists_the_labels():
    assert Label(SPAM).form.endswith('"spam", "not spam"')


def test_the_grammar_escapes_what_would_end_a_literal():
    assert Label(('a"b', "c\\d\n", "é")).grammar == r'"a\x22b" | "c\x5Cd\x0A" | "é"'


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Final answer: top\\_up\\_failed", "top_up_failed"),
        ("The money never came, so it is **top\\_up\\_failed**.", "top_up_failed"),
        ('{"answer": "top\\_up"}', "top_up"),
        ("Final answer: C\\#", "C#"),
        ("Final answer: \\*\\*", "**"),
        ("Final answer: R\\&D.", "R&D"),
        ("Final answer: 2.5", "2.50"),
        ("Final answer: 1.10.", "1.10"),
    ],
)
def test_escapes_and_trailing_zeros_do_not_change_a_label(reply, label):
    labels = ("top", "top_up", "top_up_failed", "C", "C#", "*", "**", "R&D", "2.50", "1.1", "1.10")
    assert Label(labels).read(reply) == label
