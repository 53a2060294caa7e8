"""Small files that stand for huge tables, read in a process that has little memory."""

import subprocess
import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
from workbooks import ods, ods_cell, ods_row, xlsx
from xlsxwriter.utility import xl_rowcol_to_cell

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")

PROGRAM = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1_400_000_000,) * 2)
from moot.common.errors import BadInput
from moot.questions import Form, load_questions
try:
    print([(q.text, *q.answers) for q in load_questions(sys.argv[1], Form()).questions if q.text])
except BadInput as error:
    print(error)
"""


def read_under_cap(name):
    done = subprocess.run([sys.executable, "-c", PROGRAM, name], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("stray", ["AW1000000", "XFD1048576"])
def test_a_stray_cell_is_kept_and_costs_nothing(stray):
    with xlsxwriter.Workbook("w.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["question", "answer"])
        sheet.write("B4", "One in four?")
        sheet.write("C4", 0.25, book.add_format({"num_format": "0%"}))
        sheet.write_blank("Z900", None, book.add_format({"bg_color": "red"}))
        sheet.write(stray, "oops")
    output = read_under_cap("w.xlsx")
    assert "[('One in four?', '25')]" in output
    assert f"row {stray.lstrip('AWXFD')}: the question is empty" in output


def test_a_stray_cell_in_ods():
    ods(
        ods_row(ods_cell("question"), ods_cell("answer")),
        ods_row(ods_cell(None), repeat=3),
        ods_row(ods_cell("One in four?"), ods_cell(0.25, "percentage"), repeat=2),
        ods_row(ods_cell(None, repeat=1024), repeat=999_993),
        ods_row(ods_cell(None, repeat=48), ods_cell("oops")),
        ods_row(ods_cell(None, repeat=1024), repeat=48_576),
    )
    output = read_under_cap("w.ods")
    assert "[('One in four?', '25'), ('One in four?', '25')]" in output
    assert "row 1000000: the question is empty" in output


def test_a_sparse_sheet_with_six_million_empty_cells():
    with xlsxwriter.Workbook("w.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["question", "answer", *(f"mark {n}" for n in range(998))])
        for n in range(1, 6500):
            sheet.write_row(n, 0, [f"What is {n}?", n])
    assert "('What is 6499?', '6499')]" in read_under_cap("w.xlsx")


def test_cells_scattered_everywhere():
    cells = (f'<row><c r="{xl_rowcol_to_cell(2 * n, n)}"><v>1</v></c></row>' for n in range(7000))
    xlsx("".join(cells))
    output = read_under_cap("w.xlsx")
    assert "limit of 15,000,000 empty or repeated cells" in output
    assert "of the sheet 'Sheet1'" in output


def test_one_row_of_millions_of_empty_cells():
    xlsx(f"<row>{'<c/>' * 20_000_000}</row>")
    assert "limit of 32 MiB" in read_under_cap("w.xlsx")


def test_one_long_text_that_many_cells_share():
    xlsx('<row><c t="s"><v>0</v></c></row>' * 50_000, shared="word " * 6000)
    assert "limit of 256 MiB" in read_under_cap("w.xlsx")


def test_parquet_with_too_many_rows():
    pyarrow.parquet.write_table(pyarrow.table({"question": ["a"] * 1_000_001}), "q.parquet")
    assert "q.parquet: The table is over the limit of 1,000,000 rows" in read_under_cap("q.parquet")


@pytest.mark.parametrize("as_categories", [False, True])
def test_one_long_text_that_many_rows_of_parquet_share(as_categories):
    texts = pyarrow.DictionaryArray.from_arrays([0] * 20_000, ["word " * 20_000])
    table = pyarrow.table({"question": texts})
    pyarrow.parquet.write_table(table, "q.parquet", store_schema=as_categories)
    assert "limit of 1,024 MiB" in read_under_cap("q.parquet")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (ods_row(ods_cell("a?"), repeat=10**12), "15,000,000 empty or repeated"),
        (ods_row(ods_cell("a?", repeat=49), repeat=999_999), "15,000,000 empty or repeated"),
        (ods_row(ods_cell("a?", repeat=2 * 10**9)), "15,000,000 empty or repeated"),
        (ods_row(ods_cell("word " * 6000), repeat=100_000), "256 MiB"),
        (ods_row(ods_cell('<text:s text:c="2000000000"/>')), "256 MiB"),
        # As LibreOffice pads a sheet in which whole columns are formatted.
        (ods_row(ods_cell(None, repeat=16_384), repeat=1_048_574), "[('Why?',)]"),
    ],
    ids=["rows", "area", "columns", "text", "spaces", "padding"],
)
def test_repeats_in_ods(row, message):
    assert message in read_under_cap(
        ods(ods_row(ods_cell("question")), ods_row(ods_cell("Why?")), row)
    )


def test_millions_of_tiny_json_rows():
    Path("q.json").write_text("[" + '{"q":"a"},' * 8_000_000 + "{}]")
    assert "limit of 1,000,000 rows" in read_under_cap("q.json")
    Path("q.json").unlink()
