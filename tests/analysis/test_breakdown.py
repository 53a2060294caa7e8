import pytest
from graded_transcripts import graded

from moot.analysis.accuracy import by_agreement, by_column, column_values, useful_columns
from moot.questions import load_questions
from moot.questions.question import Form


def test_slices_average_trials_and_come_in_reading_order():
    rows = [graded(*row) for row in ("aA", "aA", "aA", "bB", "cA", "dB")]
    slices = by_column(rows, {"a": "Level 10", "b": "Level 10", "c": "Level 2"})
    assert [(s.value, s.n, s.accuracy) for s in slices] == [
        ("Level 2", 1, 1),
        ("Level 10", 2, 0.5),
        ("", 1, 0),
    ]


def test_only_columns_that_group_the_questions_are_useful(jsonl):
    rows = (
        {
            "id": n,
            "question": f"Is it number {n % 2}?",
            "A": ["yes", "true"][n % 2],
            "B": ["no", "false"][n % 2],
            "answer": "A",
            "subject": ["law", "math", None][n % 3],
            "level": n % 4,
            "note": f"note {n}",
            "tags": [n % 2],
        }
        for n in range(24)
    )
    questions = load_questions(jsonl(rows), Form()).questions
    assert useful_columns(questions) == ["subject", "level"]
    assert set(column_values(questions, "subject").values()) == {"law", "math", ""}


def test_each_band_says_what_checking_the_rows_below_it_would_leave():
    answers = {1 / 3: "BB", 2 / 3: "ABB", 1.0: "AAAAB"}
    rows = [
        graded(f"{level} {n}", answer, agreement=level)
        for level, its in answers.items()
        for n, answer in enumerate(its)
    ]
    bands = by_agreement([*rows, graded("lost", None, status="failed", agreement=0.0)])
    assert [band.accuracy for band in bands] == pytest.approx([0, 1 / 3, 0.8])
    assert [band.checked for band in bands] == pytest.approx([0, 0.2, 0.5])
    assert [band.rest_accuracy for band in bands] == pytest.approx([0.5, 5 / 8, 0.8])
    assert by_agreement([]) == ()


def test_many_levels_make_six_bands_and_unanimity_stands_alone():
    bands = by_agreement([graded(str(n), "A", agreement=n / 40) for n in range(41)])
    assert [band.n for band in bands] == [16, 8, 8, 4, 4, 1]


def test_repeating_a_question_does_not_narrow_a_band_s_interval():
    rows = [graded("a", "A"), graded("b", "B")]
    assert by_agreement(rows * 5)[0].ci == by_agreement(rows)[0].ci
