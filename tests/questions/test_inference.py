import json
import re

import pytest

from moot.questions import Form, single_question

REVIEW = "It lasted 2 days and I liked it."
TOLD = {"instruction": "Rate this."}


@pytest.mark.parametrize(
    ("text", "answers", "flags", "kind", "labels"),
    [
        (REVIEW, [1, 0, 1], {}, "label", ("0", "1")),
        (REVIEW, ["5.0", 1, None, 3], TOLD, "label", ("1", "3", "5")),
        (REVIEW, [1, 2, 1], {"instruction": "Count the verbs."}, "number", ()),
        ("What is 3 - 2?", [1, 0, 1], TOLD, "number", ()),
        ("How many moons has it?", [1, 2, 1], TOLD, "number", ()),
        ("Solve it.", ["1/2", "1,000", "-3"], {}, "number", ()),
        ("Solve it.", ["2", r"\sqrt{2}"], {}, "math", ()),
        ("Solve it.", ["2x + 1", "(1, 2)"], {}, "math", ()),
        (REVIEW, ["Good", "good", "good.", "bad", "good"], {}, "label", ("bad", "good")),
        (REVIEW, [True, False], {}, "label", ("false", "true")),
        (REVIEW, ["a1", "b2", "a1", "b2"], {}, "label", ("a1", "b2")),
        (REVIEW, ["2a", "3b", "2a", "3b"], {}, "label", ("2a", "3b")),
        (REVIEW, ["+", "-1", "+", "-1"], {}, "label", ("+", "-1")),
        (REVIEW, ["18-24", "25-34", "18-24"], TOLD, "label", ("18-24", "25-34")),
        ("Solve it.", ["2a", "3b", "2a", "3b"], {}, "math", ()),
        ("Solve it.", ["x-1", "log2(x)"], {}, "math", ()),
        ("Which vitamin?", ["b12", "d3", "k2"], {}, "text", ()),
        ("Which blood group?", ["a+", "b+", "o+"], {}, "text", ()),
        ("When did the 2 meet?", ["2026-01-02", "2026-02-01", "1914-1918"], {}, "text", ()),
        ("Which release?", ["1.2.3", "2.0.1"], {}, "text", ()),
        ("Capital?", ["Paris", "Rome", "Oslo"], {}, "text", ()),
        ("Which? (A) x (B) y", ["A", "B"], {}, "choice", ()),
        (REVIEW, [None], {}, "text", ()),
        (REVIEW, [None], {"labels": ("b", "a")}, "label", ("b", "a")),
    ],
)
def test_the_kind_is_inferred(load, text, answers, flags, kind, labels):
    form = load("q.jsonl", [{"question": text, "answer": a} for a in answers], **flags).form
    assert (form.kind, form.labels) == (kind, labels)


@pytest.mark.parametrize(
    ("text", "alone", "in_a_file"),
    [
        ("What is 17 times 6?", "number", "text"),
        ("Ann has 3 and gets 4. How many now?", "number", "text"),
        (r"Simplify \frac{2}{4}.", "math", "text"),
        ("Which is red? A) sky B) blood", "choice", "text"),
        ("Which is red?\nA. sky\nB. blood", "choice", "text"),
        ("e2e4 e7e5 g1", "text", "square"),
        pytest.param("It grew by 1. " * 300 + "How much in all?", "text", "text", id="long"),
    ],
)
def test_with_no_known_answer_the_kind_is_what_old_run_folders_hold(load, text, alone, in_a_file):
    assert single_question(Form(), text)[0].kind == alone
    assert load("q.jsonl", [{"question": text}]).form.kind == in_a_file


@pytest.mark.parametrize(("labels", "kind"), [((), "choice"), (("x", "y"), "label")])
def test_labels_and_then_choices_decide_for_one_question_as_for_a_file(load, labels, kind):
    assert single_question(Form(labels=labels), "2 + 2?", ["x", "y"])[0].kind == kind
    rows = [{"question": "2 + 2?", "choices": ["x", "y"]}]
    assert load("q.jsonl", rows, labels=labels).form.kind == kind


def test_answers_come_from_the_end_of_worked_solutions(pairs, load):
    assert pairs("a.jsonl", [{"question": "a", "answer": "2 + 2\n#### 1,800"}]) == [("a", "1800")]
    solution = r"Not \boxed{1} but $\boxed{\frac{1}{2}}$."
    assert pairs("b.jsonl", [{"problem": "b", "solution": solution}]) == [("b", r"\frac{1}{2}")]
    data = load("c.jsonl", [{"problem": "c", "solution": r"$\boxed 7$"}])
    assert (data.form.kind, data.questions[0].answers) == ("math", ("7",))


def test_chess_explains_itself_unless_the_user_does(load):
    task = {"name": "chess", "examples": [{"input": "e2e4 e7e5 g1", "target": ["f3", "h3"]}]}
    data = load("task.json", json.dumps(task))
    assert (data.form.kind, data.questions[0].answers) == ("square", ("f3", "h3"))
    assert data.questions[0].field == "chess"
    assert "legally move" in data.form.instruction
    assert load("task.json", instruction="Move.").form.instruction == "Move."


def test_odd_spellings_and_gaps_among_numbers(pairs, caplog):
    content = "question,answer\na,(3)\nb,４\nc,n/a\nd,#DIV/0!\n"
    assert pairs("q.csv", content) == [("a", "-3"), ("b", "4"), ("c",), ("d",)]
    assert re.search("line 4: 'n/a'.*2 rows", caplog.text)


@pytest.mark.parametrize(
    ("cells", "field"),
    [
        ({"role": "an expert in biology"}, "biology"),
        ({"subject": "high_school_biology", "choices": ["x", "y"]}, "biology"),
        ({"subject": "Re: your invoice", "choices": ["x", "y"]}, ""),
        ({"subject": "marketing"}, ""),
        ({"answer": 40}, "mathematics"),
    ],
)
def test_the_field_never_comes_from_free_text(load, cells, field):
    assert load("q.jsonl", [{"question": "a?", **cells}]).questions[0].field == field
