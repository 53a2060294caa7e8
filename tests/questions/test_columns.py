import pytest

from moot.common.errors import BadInput
from moot.questions import content_id

OPTIONS = ["red", "green", "blue"]


def choosing(*answers, choices=OPTIONS):
    return [{"question": "Which?", "choices": choices, "answer": answer} for answer in answers]


def letters(data):
    return "".join(answer for question in data.questions for answer in question.answers)


@pytest.mark.parametrize(
    "cells",
    [
        {"Options": OPTIONS},
        {"choices": '["red", "green", "blue"]'},
        {"choices": "['red' 'green'\n 'blue']"},
        {"choices": "red | green | blue"},
        {"choices": {"text": OPTIONS, "label": ["A", "B", "C"]}},
        {"choices": [{"text": "red"}, {"text": "green"}, {"text": "blue"}]},
        {"choices": '{"a": "red", "b": "green", "c": "blue"}'},
        {"A": "red", "B": "green", "C": "blue", "D": ""},
        {"Option 1": "red", "Option 2": "green", "Option 3": "blue"},
    ],
)
def test_ways_to_give_options(load, cells):
    (question,) = load("q.jsonl", [{"question": "Which?", **cells, "Answer Key": "b"}]).questions
    assert (question.choices, question.answers) == (tuple(OPTIONS), ("B",))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (choosing("(a)", "Blue", "B) green", None), "ACB"),
        (choosing(0, 2), "AC"),
        (choosing("1", "3.0"), "AC"),
        (choosing(20, 10, choices=[10, 20]), "BA"),
        (choosing(0, 1, choices=[1, 5]), "AB"),
        (choosing("A", "O", choices=["B", "A", "O"]), "BC"),
        (choosing("A", "B", choices=["B", "A", "O"]), "AB"),
        (choosing("2", choices={"text": ["2", "1"], "label": ["1", "2"]}), "B"),
        (choosing("C", choices=["x", "", "z"]), "B"),
    ],
)
def test_ways_to_name_the_right_option(load, rows, expected):
    assert letters(load("q.jsonl", rows)) == expected


def test_a_doubtful_index_is_settled_by_the_flag(load):
    with pytest.raises(BadInput, match=r"q\.jsonl, line 1: .*0-based.*--index-base"):
        load("q.jsonl", choosing(1, 2))
    assert letters(load("q.jsonl", index_base=0)) == "BC"
    assert letters(load("q.jsonl", index_base=1)) == "AB"


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        (choosing("A", "pink"), {}, "line 2: .*'pink'.* 3 choices"),
        (choosing(0, 3), {}, "line 2: .*counted from 0"),
        (choosing("A", choices=[*range(27)]), {}, "line 1: .*at most 26"),
        ([{"text": "a", "label": "meh"}], {"labels": ("x", "y")}, "'meh'.* labels x, y"),
        ([{"text": "a"}], {"kind": "label"}, "--labels"),
        ([{"text": "a"}], {"question_column": "txt"}, "did you mean 'text'"),
        ([{"text": "a"}], {"template": "{txt}"}, "--template name 'txt'"),
        (
            [{"pros": "it is cheap", "cons": "it is slow"}],
            {},
            "(?s)'pros', 'cons'.*--question-column",
        ),
    ],
)
def test_rows_that_do_not_fit(load, rows, flags, message):
    with pytest.raises(BadInput, match=message):
        load("q.jsonl", rows, **flags)


def test_questions_from_several_columns(pairs):
    rows = [{"Body": "Ann has 3.", "Question": "How many?", "Answer": 3.0}]
    assert pairs("q.jsonl", rows) == [("Ann has 3.\n\nHow many?", "3")]
    template = r"{question}\n{body} \frac{1}{2} {{x}}"
    assert pairs("q.jsonl", template=template) == [("How many?\nAnn has 3. \\frac{1}{2} {x}", "3")]


def test_columns_named_by_flags(load):
    flags = {"choices_columns": ("y", "x"), "answer_column": "key", "id_column": "ref"}
    (q,) = load(
        "q.csv", "ref,ask,x,y,key\nr1,Which?,p,q,p\n", question_column="ASK", **flags
    ).questions
    assert (q.id, q.text, q.choices, q.answers) == ("r1", "Which?", ("q", "p"), ("B",))


def test_a_category_is_the_answer_only_if_it_holds_the_labels(pairs):
    rows = [{"review": "Fine.", "category": "toys"}]
    assert pairs("q.jsonl", rows, labels=("good", "bad")) == [("Fine.",)]
    assert pairs("q.jsonl", labels=("Toys", "Books")) == [("Fine.", "Toys")]
    assert pairs("q.jsonl", labels=("Toys", "Books"), answer_column="none") == [("Fine.",)]


def test_labels_by_index(pairs):
    rows = [{"text": "Fine.", "label": 1}]
    assert pairs("q.jsonl", rows, labels=("bad", "good"), index_base=0) == [("Fine.", "good")]


def test_repeated_rows_get_numbered_ids(load):
    stem = content_id("Why?")
    data = load("q.csv", "question\nWhy?\nWhy?\nWhy?\n")
    assert [question.id for question in data.questions] == [stem, f"{stem}-2", f"{stem}-3"]


def test_a_row_of_totals_is_kept_but_not_asked(pairs):
    assert pairs("q.csv", "review,spent\nIt is fine.,2\nTotal,2\n") == [("It is fine.",), ("",)]
