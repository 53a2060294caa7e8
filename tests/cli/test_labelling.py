import csv
import io
import zipfile
from datetime import date, datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from moot.report.spreadsheets import write_xlsx

HEADER = ["Review", "=Note", "Change", "Code", "Day", "Label"]
ROWS = [
    ["I love it", "=1+1", -5, "007", date(2026, 1, 2), "good"],
    ['=HYPERLINK("x") I hate it', "@home", -0.5, "-2+3", date(2026, 1, 3), ""],
    ["", "no review here", 1, "+44 20", date(2026, 1, 4), ""],
    ["I love it", "-", 2, "12345678901234567890", date(2026, 1, 5), ""],
]


@pytest.fixture
def labelled(cli, server):
    with xlsxwriter.Workbook(
        "reviews.xlsx", {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd"}
    ) as book:
        sheet = book.add_worksheet()
        for y, row in enumerate([HEADER, *ROWS]):
            sheet.write_row(y, 0, row)
    server.script = lambda call: "Final answer: " + ("GOOD" if "love" in call.prompt else "bad")
    flags = ["--instruction", "Rate it.", "--labels", "good, bad", "--team", "vote:agents=3"]
    outcome = cli("run", "reviews.xlsx", *flags, "--out", "out", "--json", *server.flags)
    assert outcome.code == 0
    return outcome.json


def test_rows_with_and_without_known_answers_are_all_labelled(labelled, server):
    team = labelled["teams"][0]
    assert (team["n"], team["answered"], team["accuracy"]) == (1, 3, 1)
    assert {call.prompt[:8] for call in server.calls} == {"Rate it."}


def test_csv_gives_the_rows_back_with_formulas_disarmed(labelled, cli):
    rows = list(csv.reader(io.StringIO(cli("export", "out", "--format", "csv").out)))
    assert rows[0] == [
        "Review",
        "'=Note",
        *HEADER[2:],
        "moot_answer",
        "moot_agreement",
        "moot_status",
        "moot_confidence",
        "moot_calibrated",
    ]
    assert [row[:4] + row[6:9] for row in rows[1:]] == [
        ["I love it", "'=1+1", "-5", "007", "good", "1.0", "ok"],
        ['\'=HYPERLINK("x") I hate it', "'@home", "-0.5", "'-2+3", "bad", "1.0", "ok"],
        ["", "no review here", "1", "'+44 20", "", "", "not asked"],
        ["I love it", "'-", "2", "12345678901234567890", "good", "1.0", "ok"],
    ]


def test_a_workbook_keeps_every_cell_and_holds_no_formula(labelled, cli):
    assert cli("export", "out", "--to", "done.xlsx").code == 0
    with CalamineWorkbook.from_path("done.xlsx") as book:
        rows = book.get_sheet_by_index(0).to_python()
    assert [row[:6] for row in rows] == [HEADER, *ROWS]
    assert rows[2][6:11] == ["bad", 1, "ok", 1, "no"]
    with zipfile.ZipFile("done.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize(
    ("cell", "stored", "number_format"),
    [
        (-123456789012345, -123456789012345, "General"),
        ("-0.3333333333333333", -1 / 3, "General"),
        ("-1.100", -1.1, "0.000"),
        ("0.12345678901234567891", "0.12345678901234567891", "General"),
        (
            "2026-01-04T09:30:01.500000",
            datetime(2026, 1, 4, 9, 30, 1, 500_000),
            "yyyy-mm-dd hh:mm:ss",
        ),
    ],
)
def test_a_workbook_stores_values_and_shows_them_as_typed(cell, stored, number_format):
    with Path("a.xlsx").open("wb") as file:
        write_xlsx(["a"], [{"a": cell}], file)
    with CalamineWorkbook.from_path("a.xlsx") as book, zipfile.ZipFile("a.xlsx") as archive:
        assert book.get_sheet_by_index(0).to_python() == [["a"], [stored]]
        sheet = ElementTree.fromstring(archive.read("xl/worksheets/sheet1.xml"))
        styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    style = styles.find("{*}cellXfs")[int(sheet.find(".//{*}c[@r='A2']").get("s", 0))]
    codes = {one.get("numFmtId"): one.get("formatCode") for one in styles.findall(".//{*}numFmt")}
    assert (codes | {"0": "General"})[style.get("numFmtId")] == number_format


def test_long_rows_match_json_lines(labelled, cli):
    table = csv.DictReader(io.StringIO(cli("export", "out", "--format", "csv", "--long").out))
    found = [(r["team"], r["id"], r["answer"], r["row.Code"][-3:]) for r in table]
    assert len(found) > 3
    assert found == [
        (r["team"], r["id"], r["answer"], r["row"]["Code"][-3:]) for r in cli("export", "out").rows
    ]


def test_an_export_never_replaces_the_source(labelled, cli):
    before = Path("reviews.xlsx").read_bytes()
    assert cli("export", "out", "--to", "reviews.xlsx").code == 2
    assert Path("reviews.xlsx").read_bytes() == before


def test_with_several_teams_and_no_known_answers_one_must_be_named(cli, server, jsonl):
    data = jsonl([{"question": "What is 2 + 2?"}])
    cli("run", data, "--team", "single", "--team", "vote", "--out", "out", *server.flags)
    assert "pick one with --team" in cli("export", "out", "--format", "csv").err
    assert cli("export", "out", "--format", "csv", "--team", "vote").out.endswith(
        "4,1.0,ok,1.0,no\r\n"
    )
