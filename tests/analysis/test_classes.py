"""Each label's figures, against scikit-learn's."""

from random import Random

import pytest
from graded_transcripts import graded
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from moot.analysis.classes import LabelledRows
from moot.questions import Form, Question

LABELS = ("bug", "login", "billing", "never known", "never given", "unused")


def classes_of(kind, known, given, choices=()):
    questions = [Question(f"q{n}", f"Row {n}", choices, (its,)) for n, its in enumerate(known)]
    rows = [graded(f"q{n}", its, right=(known[n],)) for n, its in enumerate(given)]
    return LabelledRows(Form(kind, LABELS), questions).classes_of(rows)


@pytest.mark.parametrize("seed", range(3))
def test_one_label_a_row(seed):
    draw = Random(seed)
    known = draw.choices([*LABELS[:3], "never given"], k=80)
    given = draw.choices([*LABELS[:4], None], k=80)
    found, used = classes_of("label", known, given), list(LABELS[:5])
    given = [label or "" for label in given]
    options = {"labels": used, "zero_division": 0}
    table = metrics.precision_recall_fscore_support(known, given, **options)
    assert [one.label for one in found.labels] == used
    for one, expected in zip(found.labels, zip(*table, strict=True), strict=True):
        assert (one.precision or 0, one.recall or 0, one.f1, one.known) == pytest.approx(expected)
    assert (found.labels[3].recall, found.labels[4].precision) == (None, None)
    for average, own in (("micro", found.micro_f1), ("macro", found.macro_f1)):
        assert own == pytest.approx(metrics.f1_score(known, given, average=average, **options))
    columns = [*used, ""]
    matrix = metrics.confusion_matrix(known, given, labels=columns)
    assert {(one.known, one.given or ""): one.n for one in found.confusions} == {
        (columns[row], columns[column]): count
        for row, counts in enumerate(matrix)
        for column, count in enumerate(counts)
        if count and row != column
    }
    counts = [one.n for one in found.confusions]
    assert counts == sorted(counts, reverse=True)
    for example in found.confusions[0].examples:
        row = int(example.id[1:])
        assert (known[row], example.text) == (found.confusions[0].known, f"Row {row}")


@pytest.mark.parametrize("seed", range(3))
def test_several_labels_a_row(seed):
    draw = Random(seed)
    known, given = (
        [[n for n in LABELS[:4] if draw.random() < 0.3] for _ in range(80)] for _ in "kg"
    )
    found = classes_of("labels", *(["; ".join(r) or "none" for r in its] for its in (known, given)))
    known, given = map(MultiLabelBinarizer(classes=LABELS[:4]).fit_transform, (known, given))
    assert found.exact_match == pytest.approx(metrics.accuracy_score(known, given))
    assert found.micro_f1 == pytest.approx(metrics.f1_score(known, given, average="micro"))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(known, given, average="macro"))


def test_no_answer_is_not_a_match_for_no_label():
    found = classes_of("labels", ["none", "none"], ["none", None])
    assert (found.exact_match, found.micro_f1, found.labels) == (0.5, None, ())


def test_any_accepted_label_is_right_and_a_failed_row_is_left_out():
    questions = [Question(name, "?", answers=("bug", "login")) for name in "ab"]
    rows = [graded("a", "login", right=("login",)), graded("b", None, status="failed")]
    found = LabelledRows(Form("label", LABELS), questions).classes_of(rows)
    assert (found.rows, found.macro_f1, found.confusions) == (1, 1, ())


def test_choices_are_classes_only_where_every_question_has_the_same_ones():
    def labels(*options):
        questions = [Question(f"q{n}", "?", its, ("A",)) for n, its in enumerate(options)]
        found = LabelledRows(Form("choice"), questions).classes_of(
            graded(q.id, "A") for q in questions
        )
        return found and [one.label for one in found.labels]

    assert labels(("yes", "no"), ("no", "yes")) == ["no", "yes"]
    assert labels(("yes", "no"), ("Paris", "Rome")) is None
