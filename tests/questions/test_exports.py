"""Sheets as labelling tools, surveys and ticket systems export them."""

import csv
import datetime
import io
from pathlib import Path

import pytest
import xlwt

from moot.common.errors import BadInput

TEXTS = [
    "The parcel came two days late",
    "The team sorted it out at once",
    "I would like my money back now",
    "The box was left in the rain",
    "Thanks for the quick and kind help",
    "Please return what I paid",
]
LABELS = ["delivery", "praise", "refund"] * 2
KNOWN = list(zip(TEXTS, LABELS, strict=True))


def sheet(**columns):
    saved = io.StringIO()
    csv.writer(saved).writerows([columns, *zip(*columns.values(), strict=True)])
    return saved.getvalue()


def offered(load, *file, **flags):
    with pytest.raises(BadInput) as refusal:
        load(*file, **flags)
    return [line.strip() for line in str(refusal.value).splitlines()[1:]]


@pytest.mark.parametrize(
    "flags", [{}, {"instruction": "Classify."}, {"kind": "label"}, {"labels": tuple(LABELS[:3])}]
)
def test_a_category_beside_a_date_is_the_answer_whatever_the_task(pairs, flags):
    days = [f"2026-03-0{n}" for n in range(1, 7)]
    assert pairs("t.csv", sheet(date=days, text=TEXTS, category=LABELS), **flags) == KNOWN


def test_labels_that_leave_most_of_a_category_out_do_not_drop_it(load):
    with pytest.raises(BadInput, match="'praise' is not among the labels"):
        load("t.csv", sheet(text=TEXTS, category=LABELS), labels=("delivery", "other"))


@pytest.mark.parametrize("flags", [{}, {"instruction": "Classify."}, {"kind": "text"}])
@pytest.mark.parametrize(
    "columns",
    [
        {"text": TEXTS, "category": LABELS, "priority": ["high", "low"] * 3},
        {"text": TEXTS, "queue": [*LABELS[:5], ""]},
    ],
)
def test_no_task_settles_which_column_holds_the_answers(load, columns, flags):
    assert f"--answer-column {[*columns][1]}" in offered(load, "t.csv", sheet(**columns), **flags)


@pytest.mark.parametrize("flags", [{"instruction": "Be brief."}, {"kind": "text"}])
@pytest.mark.parametrize(
    "columns", [{"Nachricht": TEXTS, "Art": LABELS}, {"prompt": TEXTS, "response": TEXTS[::-1]}]
)
def test_a_task_passes_over_a_full_column_that_only_might_be_answers(load, pairs, columns, flags):
    assert f"--answer-column {[*columns][1]}" in offered(load, "t.csv", sheet(**columns))
    assert pairs("t.csv", **flags) == [*zip(TEXTS)]


def test_a_category_beside_a_question_is_carried_unless_the_task_may_ask_for_it(load, pairs):
    assert pairs("t.csv", sheet(question=TEXTS, category=LABELS)) == [*zip(TEXTS)]
    assert "--answer-column category" in offered(load, "t.csv", instruction="Be brief.")
    content = sheet(question=TEXTS, category=LABELS, shop="aabbcc")
    assert pairs("t.csv", content, labels=tuple(LABELS[:3])) == KNOWN


def test_a_category_is_not_graded_as_another_kind_unasked(load):
    content = sheet(text=TEXTS, category=LABELS)
    assert "--answer-column none" in offered(load, "t.csv", content, kind="text")


@pytest.mark.parametrize("line", ["__label__{1} {0}, I say", "{0}, I say __label__{1}"])
def test_fasttext_labels_are_known_answers_and_never_sent(pairs, line):
    content = "\n".join([*(line.format(*row) for row in KNOWN), "", "One more to label"])
    expected = [(f"{text}, I say", label) for text, label in KNOWN]
    assert pairs("train.txt", content) == [*expected, ("One more to label",)]


def test_several_fasttext_labels_on_a_line(load, pairs):
    content = "__label__a __label__b It is both\n__label__b It is one\n"
    assert "--kind labels" in offered(load, "train.txt", content)
    assert pairs("train.txt", kind="labels") == [("It is both", "a; b"), ("It is one", "b")]


def test_a_question_that_is_a_code_yields_to_the_text(load, pairs, caplog):
    codes = ["Site A - Q1", "Site A - Q2"] * 3
    assert pairs("s.csv", sheet(label=LABELS, feedback=TEXTS, question=codes)) == KNOWN
    assert "does not see" not in caplog.text
    content = sheet(label=LABELS, said=TEXTS, question=codes)
    assert "--question-column said" in offered(load, "s.csv", content)


def test_a_question_that_is_asked_again_with_its_answer_is_no_code(pairs):
    content = sheet(question=["Is ice cold?", "Is tin wet?"] * 3, answer="ynynyn", comment=TEXTS)
    assert pairs("s.csv", content)[0] == ("Is ice cold?", "y")


@pytest.mark.parametrize("flags", [{}, {"answer_column": "label"}])
def test_a_label_is_known_only_where_it_was_accepted(pairs, flags):
    verdicts = ["accept"] * 4 + ["reject", "ignore"]
    content = sheet(text=TEXTS, label=LABELS, answer=verdicts)
    assert pairs("p.csv", content, **flags) == [*KNOWN[:4], *zip(TEXTS[4:])]


def test_one_accepted_label_is_never_offered_as_the_answer(load, pairs):
    content = sheet(text=TEXTS, label=["LATE"] * 6, answer=["accept", "reject"] * 3)
    judging = r"--template '{text}\n\n{label}' --answer-column answer"
    assert offered(load, "p.csv", content) == [judging, "--answer-column none"]
    judged = pairs("p.csv", template=r"{text}\n\n{label}", answer_column="answer")
    assert judged[1] == (f"{TEXTS[1]}\n\nLATE", "reject")


@pytest.mark.parametrize("joined", ["delivery#refund", "delivery;refund"])
@pytest.mark.parametrize("flags", [{}, {"labels": tuple(LABELS[:3])}])
def test_labels_that_are_joined_in_a_cell(load, pairs, joined, flags):
    content = sheet(text=TEXTS, label=[joined, *LABELS[1:]])
    assert offered(load, "d.csv", content, **flags) == ["--kind labels", "--kind label"]
    assert pairs("d.csv", kind="labels", **flags) == [(TEXTS[0], "delivery; refund"), *KNOWN[1:]]


@pytest.mark.parametrize("labels", [["C#", "C", "F#"], ["FOOD#PRICE", "FOOD#TASTE", "ROOM#PRICE"]])
def test_a_hash_may_be_part_of_a_label(load, labels):
    assert set(load("d.csv", sheet(text=TEXTS, label=labels * 2)).form.labels) == set(labels)


def test_na_among_classes_is_a_label_where_gaps_are_empty(pairs):
    regions = ["EMEA", "NA", "EMEA", "NA", "EMEA", ""]
    answers = [row[1:] for row in pairs("r.csv", sheet(text=TEXTS, label=regions))]
    assert answers == [(region,) for region in regions[:5]] + [()]


@pytest.mark.parametrize("last", ["good", ""])
def test_n_a_with_a_slash_is_a_gap_however_frequent(load, last):
    dataset = load(
        "r.csv", sheet(text=TEXTS * 2, label=["bad", "n/a", "good"] * 3 + ["bad", "n/a", last])
    )
    assert dataset.form.labels == ("bad", "good")


def test_na_with_no_empty_cell_could_be_how_gaps_are_written(load, pairs):
    content = sheet(text=TEXTS, label=["bad", "NA", "good"] * 2)
    assert offered(load, "r.csv", content) == ["--labels bad,good,NA", "--labels bad,good"]
    assert pairs("r.csv", labels=("bad", "good", "NA"))[1] == (TEXTS[1], "NA")
    assert pairs("r.csv", labels=("bad", "good"))[1] == (TEXTS[1],)


@pytest.mark.parametrize(
    "date",
    ["Wed Mar 13 09:1{}:00 +0000 2024", "1{} March 2024", "March 1{}, 2024 at 9:10 AM"],
)
@pytest.mark.parametrize("name", ["TweetText", "Beitrag"])
def test_a_date_in_words_is_never_sent(pairs, date, name):
    dates = [date.format(n) for n in range(6)]
    assert pairs("t.csv", sheet(Sentiment=LABELS, TweetDate=dates, **{name: TEXTS})) == KNOWN


def test_percentages_and_dates_in_xls(load):
    book = xlwt.Workbook()
    page = book.add_sheet("Rates")
    for x, name in enumerate(["question", "answer", "plain", "on", "done", "zip"]):
        page.write(0, x, name)
    page.write(1, 0, "One in four?")
    page.write(1, 1, 0.25, xlwt.easyxf(num_format_str="0%"))
    page.write(1, 2, 0.25, xlwt.easyxf(num_format_str='0.00"%"'))
    page.write(1, 3, datetime.date(2024, 3, 1), xlwt.easyxf(num_format_str="yyyy-mm-dd"))
    page.write(1, 4, True)
    page.write(1, 5, 2134, xlwt.easyxf(num_format_str="00000"))
    book.save(Path("w.xls"))
    (question,) = load("w.xls").questions
    assert question.answers == ("25",)
    assert [*question.row.values()] == ["One in four?", "25%", 0.25, "2024-03-01", True, "02134"]


def test_a_header_that_is_short_of_every_row_is_refused(load):
    with pytest.raises(BadInput, match=r"line 2: .*3 cells where the table has 2"):
        load("r.csv", "text,label\n1,It came late,bad\n2,It came soon,good\n")
