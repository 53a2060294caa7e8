import datetime
import json
import pickle
import re
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from moot.common.errors import BadInput
from moot.questions import table
from moot.questions.generate import arithmetic

RECORDS = [{"question": "1 + 1?", "answer": 2}, {"question": "1 / 2?", "answer": 0.5}]
EXPECTED = [("1 + 1?", "2"), ("1 / 2?", "0.5")]


def workbook(**sheets):
    with xlsxwriter.Workbook("w.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return "w.xlsx"


@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"description": "Sums", "examples": RECORDS},
        {"a": RECORDS[0], "b": RECORDS[1]},
        {"question": ["1 + 1?", "1 / 2?"], "answer": [2, 0.5]},
        {"question": {"0": "1 + 1?", "1": "1 / 2?"}, "answer": {"0": 2, "1": 0.5}},
        [["question", "answer"], ["1 + 1?", 2], ["1 / 2?", 0.5]],
    ],
)
def test_shapes_of_json(pairs, document):
    assert pairs("q.json", json.dumps(document, indent=1)) == EXPECTED


def test_json_rows_are_storable_and_complete(load):
    data = load("q.jsonl", '{"question": "a\\ud83d", "x": NaN, "x": 2}\n{"question": "b", "y": 1}')
    assert [question.row for question in data.questions] == [
        {"question": "a\ufffd", "x": None, "x_2": 2, "y": None},
        {"question": "b", "x": None, "x_2": None, "y": 1},
    ]


def test_parquet(pairs, load):
    dated = [{**record, "on": datetime.date(2024, 3, 1)} for record in RECORDS]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(dated), "q.parquet")
    assert pairs("q.parquet") == EXPECTED
    assert load("q.parquet").questions[0].row["on"] == "2024-03-01"


def test_a_workbook_to_label(load, caplog):
    day = datetime.date(2024, 3, 1)
    rows = [["March"], [], ["No", "What they said", "On"], [1, "It was very good.", day], [-2]]
    data = load(workbook(Reviews=rows), labels=("good", "bad"))
    assert data.form.kind == "label"
    assert [list(q.row.values()) for q in data.questions] == [
        [1, "It was very good.", "2024-03-01"],
        [-2, None, None],
    ]
    assert [question.text for question in data.sample(None, 0)] == ["It was very good."]
    assert re.search(r"w\.xlsx, row 5: .*empty", caplog.text)


def test_sheets(pairs, caplog):
    name = workbook(Notes=[["Read me."]], One=[["question"], ["a?"]], Two=[["question"], ["b?"]])
    assert pairs(name) == [("a?",)]
    assert "--sheet" in caplog.text
    assert pairs(name, sheet="two") == pairs(name, sheet="3") == [("b?",)]
    with pytest.raises(BadInput, match="did you mean 'Two'"):
        pairs(name, sheet="Twoo")


def test_a_folder_names_each_file_and_skips_the_rest(load):
    Path("set/deep").mkdir(parents=True)
    Path("set/a.csv").write_text("question,answer,file\n1 + 1?,2,mine\n")
    Path("set/deep/b.json").write_text('{"problem": "Half?", "solution": "$\\\\boxed{\\\\pi}$"}')
    for other in ("README.txt", ".hidden.csv", "~$open.xlsx", "data.pkl"):
        Path("set", other).write_text("Not a question.")
    data = load("set")
    assert data.form.kind == "math"
    assert [q.row["file_2"] for q in data.questions] == ["a.csv", "deep/b.json"]
    assert data.questions[0].row["file"] == "mine"


def test_a_folder_of_mixed_kinds_is_compared_as_text(load, caplog):
    Path("set").mkdir()
    Path("set/a.csv").write_text("question,answer\n1 + 1?,2\n")
    Path("set/b.csv").write_text("question,A,B,answer\nWhich?,x,y,B\n")
    data = load("set")
    assert (data.form.kind, data.questions[1].answers) == ("text", ("B", "y"))
    assert "mix kinds" in caplog.text


def test_arithmetic_takes_only_an_instruction(load):
    assert load("arithmetic") == arithmetic(1000, seed=1)
    assert load("arithmetic", instruction="Be brief.").form.instruction == "Be brief."


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.pkl", pickle.dumps(RECORDS, 0), "pickle"),
        ("q.json", pickle.dumps(RECORDS), "pickle"),
        ("q.xlsx", b"PK\x03\x04 and no more", r"q\.xlsx: .*workbook"),
        ("q.parquet", b"PAR1", r"q\.parquet: .*Parquet"),
        ("q.pdf", b"%PDF", "must end in"),
        ("q.jsonl", '{"question": "a"}\n{"question": "b"\n{"question": "c"}', "line 2"),
        ("q.json", "[" * 9999, "nests too deeply"),
        ("gsm8", None, "did you mean 'gsm8k'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unreadable_files(load, name, content, message):
    with pytest.raises(BadInput, match=message):
        load(name, content)


def test_limits(load, monkeypatch):
    with Path("huge.csv").open("wb") as file:
        file.truncate(table.MAX_BYTES + 1)
    with pytest.raises(BadInput, match="256 MiB"):
        load("huge.csv")
    with pytest.raises(BadInput, match=r"line 2: .*1,000,000 characters"):
        load("long.csv", "question\n" + "a" * (table.MAX_QUESTION_CHARS + 1))
    with xlsxwriter.Workbook("far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "question")
        sheet.write("XFD1048576", "stray")
    with pytest.raises(BadInput, match="50,000,000 cells"):
        load("far.xlsx")
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    with pytest.raises(BadInput, match="3 rows"):
        load("many.jsonl", RECORDS * 2)
