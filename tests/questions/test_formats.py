import datetime
import json
import pickle
import re
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
from workbooks import as_strict, ods, ods_cell, ods_row, xlsb, xlsx

from moot.common.errors import BadInput
from moot.questions import table
from moot.questions.formats import records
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


def test_parquet_cells_of_every_kind(load):
    moment = datetime.datetime(2024, 3, 1, 12, tzinfo=datetime.UTC)
    columns = [
        ("question", pyarrow.array(["Why?"]).dictionary_encode(), "Why?"),
        ("nested", pyarrow.array([{"a": [{"b": None}, {"b": 1}]}]), {"a": [{"b": None}, {"b": 1}]}),
        ("map", pyarrow.array([[("a", 1)]], pyarrow.map_(pyarrow.utf8(), "int8")), [["a", 1]]),
        ("view", pyarrow.array([[1]], pyarrow.list_view(pyarrow.int8())), [1]),
        ("at", pyarrow.array([moment]), "2024-03-01T12:00:00+00:00"),
        ("price", pyarrow.array([Decimal("1.50")]), 1.5),
        ("large", pyarrow.array([2**64 - 1], pyarrow.uint64()), 2**64 - 1),
        ("uuid", pyarrow.array([UUID(int=5).bytes], pyarrow.uuid()), str(UUID(int=5))),
        ("uuid_2", pyarrow.array([float("nan")]), None),
    ]
    names, arrays, values = zip(*columns, strict=True)
    repeated = [name.removesuffix("_2") for name in names]
    pyarrow.parquet.write_table(pyarrow.table(list(arrays), names=repeated), "-q.parquet")
    assert load("-q.parquet").questions[0].row == dict(zip(names, values, strict=True))


def test_damaged_parquet_gets_a_sentence_and_prints_nothing(load, capfd):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), "q.parquet")
    whole = Path("q.parquet").read_bytes()
    for damaged in (whole[:-20], whole[:4] + bytes(40) + whole[44:]):
        with pytest.raises(BadInput, match=r"q\.parquet: This cannot be read as Parquet \(\w"):
            load("q.parquet", damaged)
    assert capfd.readouterr().err == ""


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


@pytest.mark.parametrize(
    ("value", "shown_as", "cell"),
    [
        (0.25, 9, "25%"),
        (0.07, "0%", "7%"),
        (1, "0%", "100%"),
        (-0.125, "0.00%;[Red]-0.00%", "-12.5%"),
        (0.125, "0%", "12.5%"),
        ("none", "0%", "none"),
        (25, '0"%"', 25),
        (25, "0\\%", 25),
        (0.25, "0.00", 0.25),
    ],
)
def test_a_percentage_means_what_it_shows(load, value, shown_as, cell):
    with xlsxwriter.Workbook("w.xlsx") as book:
        book.add_worksheet("Notes").write("C3", 0.5, book.add_format({"num_format": "0.0%"}))
        sheet = book.add_worksheet("Q & A")
        sheet.write_row("B2", ["question", "answer"])
        sheet.write("B3", "How much?")
        sheet.write("C3", value, book.add_format({"num_format": shown_as}))
    (question,) = load("w.xlsx").questions
    assert (question.row["answer"], question.answers) == (cell, (str(cell).rstrip("%"),))


def test_percentages_in_ods(pairs):
    header = ods_row(ods_cell(None, repeat=2), ods_cell("question"), ods_cell("answer"))
    rows = [
        ods_row(ods_cell(None, repeat=2), ods_cell(text), ods_cell(0.25, kind), repeat=repeat)
        for text, kind, repeat in [("Share?", "percentage", 2), ("Part?", "float", 1)]
    ]
    name = ods(ods_row(ods_cell(None), repeat=3), header, *rows)
    assert pairs(name) == [("Share?", "25"), ("Share?", "25"), ("Part?", "0.25")]


def test_the_kinds_of_cell_in_ods(load):
    cells = {
        'office:value-type="date" office:date-value="2024-03-01">': "2024-03-01",
        'office:value-type="time" office:time-value="PT09H05M00S">': "09:05:00",
        'office:value-type="boolean" office:boolean-value="true">': True,
        'office:value-type="currency" office:value="3.5">': 3.5,
        'office:value-type="string">'
        "<office:annotation><text:p>Note</text:p></office:annotation>"
        '<text:p>a<text:s text:c="2"/><text:span>b</text:span><text:tab/>c</text:p>'
        "<text:p>d</text:p>": "a  b\tc\nd",
    }
    saved = (f"<table:table-cell {cell}</table:table-cell>" for cell in cells)
    header = ods_row(ods_cell("question"), *map(ods_cell, "vwxyz"))
    (question,) = load(ods(header, ods_row(ods_cell("Why?"), *saved)), kind="text").questions
    assert [*question.row.values()] == ["Why?", *cells.values()]


@pytest.mark.parametrize(
    ("number", "number_format", "shown"),
    [
        (2134, "00000", "02134"),
        (21341234, r"00000\-0000", "02134-1234"),
        (2134, "[$-409]00000;@", "02134"),
        (90210, "00000", 90210),
        (902100, "00000", 902100),
        (21.5, "00000", 21.5),
        (-21, "00000", -21),
        (7, "0.00", 7),
    ],
)
def test_a_number_that_is_padded_with_zeros(load, number, number_format, shown):
    with xlsxwriter.Workbook("w.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["question", "zip"])
        sheet.write("A2", "Where?")
        sheet.write("B2", number, book.add_format({"num_format": number_format}))
    assert load("w.xlsx").questions[0].row["zip"] == shown


def test_a_padded_number_in_ods(load):
    header = ods_row(ods_cell("question"), ods_cell("zip"))
    name = ods(header, ods_row(ods_cell("Where?"), ods_cell("02134", "float")))
    assert load(name).questions[0].row["zip"] == "02134"


def test_strict_open_xml(pairs):
    with xlsxwriter.Workbook("w.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["question", "answer"])
        sheet.write("A2", "One in four?")
        sheet.write("B2", 0.25, book.add_format({"num_format": "0%"}))
    assert pairs(as_strict("w.xlsx")) == [("One in four?", "25")]


def test_xlsb(pairs, caplog):
    assert pairs(xlsb(["question", "answer"], ["1 + 1?", 2], ["1 / 2?", 0.5])) == EXPECTED
    assert "25% is read as 0.25" in caplog.text


def test_cells_need_no_addresses(pairs):
    header = '<row><c t="s"><v>0</v></c><c t="str"><v>answer</v></c></row>'
    row = '<row><c t="inlineStr"><is><t>Why?</t></is></c><c><v>2</v></c></row>'
    assert pairs(xlsx(header + row, shared="question")) == [("Why?", "2")]


@pytest.mark.parametrize("name", ["Questions", "set.dev"])
@pytest.mark.parametrize(
    "content",
    [RECORDS, json.dumps(RECORDS, indent=1), "1 + 1?\t2\n1 / 2?\t0.5\n"],
    ids=["jsonl", "json", "tsv"],
)
def test_a_file_needs_no_known_ending(pairs, name, content):
    assert pairs(name, content) == EXPECTED


def test_sheets(pairs, caplog):
    name = workbook(Notes=[["Read me."]], One=[["question"], ["a?"]], Two=[["question"], ["b?"]])
    assert pairs(name) == [("a?",)]
    assert "--sheet" in caplog.text
    assert pairs(name, sheet="two") == pairs(name, sheet="3") == [("b?",)]
    with pytest.raises(BadInput, match="did you mean 'Two'"):
        pairs(name, sheet="Twoo")


def test_a_longer_sheet_is_no_rival_if_it_has_the_same_columns(pairs):
    assert pairs(workbook(Test=[["text"], ["a?"]], Train=[["text"], ["b?"], ["c?"]])) == [("a?",)]


def test_with_no_known_column_the_longest_sheet_is_read(pairs):
    rows = [["Is tin a metal?"], ["Is ice a metal?"]]
    assert pairs(workbook(Cover=[["Made in May"]], Rows=rows)) == [*map(tuple, rows)]


def test_a_longer_sheet_after_the_first_leaves_a_doubt(pairs):
    name = workbook(Codes=[["label", "description"], ["a", "Late"]], Rows=[["text"], *[["b?"]] * 3])
    with pytest.raises(BadInput, match=r"--sheet Codes\n  --sheet Rows"):
        pairs(name)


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
        ("q.xlsx", b"", r"q\.xlsx: The file is empty"),
        ("q.parquet", b"PAR1", r"q\.parquet: .*Parquet"),
        ("q.pdf", b"%PDF", r"\.pdf file is no table"),
        ("q.yaml", "- question: Why, then?\n  answer: So.\n", "--delimiter"),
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
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    with pytest.raises(BadInput, match="3 rows"):
        load("many.jsonl", RECORDS * 2)


@pytest.mark.parametrize(
    "shape",
    [
        lambda rows: rows,
        lambda rows: {"name": "a, b]", "data": rows},
        lambda rows: dict(enumerate(rows)),
        lambda rows: {"question": [row["question"] for row in rows]},
    ],
)
def test_json_rows_are_counted_before_they_are_built(load, monkeypatch, shape):
    for module in (table, records):
        monkeypatch.setattr(module, "MAX_ROWS", 200)
    rows = [{"question": f"[{n}, {{", "tags": [1, 2]} for n in range(202)]
    assert len(load("q.json", json.dumps(shape(rows[:200]))).questions) == 200
    with pytest.raises(BadInput, match="200 rows"):
        load("q.json", json.dumps(shape(rows))[:-1])  # Unfinished, so it cannot have been built.
