import io
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from python_calamine import load_workbook

from moot.cli.console import print_json
from moot.common.errors import BadInput
from moot.questions.formats import read_file
from moot.questions.formats.grid import Hints
from moot.report.spreadsheets import write_csv, write_json_lines, write_table

NOISY = "a\x1b[2J\x9b0m\rb\u202e\nc"


def sheet_of(*texts):
    write_table(["text"], [{"text": text} for text in texts], Path("a.xlsx"))
    with load_workbook("a.xlsx") as book:
        return [cell for (cell,) in book.get_sheet_by_index(0).to_python()[1:]]


def test_a_long_text_goes_on_in_further_columns():
    texts = ["a" * 32_767, "a" * 32_767 + "b" * 32_767 + "c", "🙂" * 20_000]
    write_table(["text"], [{"text": text} for text in texts], Path("a.xlsx"))
    with load_workbook("a.xlsx") as book:
        header, *rows = book.get_sheet_by_index(0).to_python()
    assert header == ["text", "text (part 2)", "text (part 3)"]
    assert ["".join(row) for row in rows] == texts
    assert rows[2][0] == "🙂" * 16_383


def test_a_table_too_wide_for_a_sheet_is_refused():
    with pytest.raises(BadInput, match="only 16,384 columns, and this table has 16,385"):
        write_table([f"c{n}" for n in range(16_385)], [], Path("a.xlsx"))
    assert not Path("a.xlsx").exists()


def test_a_percentage_is_a_number_that_reads_back_as_written():
    assert sheet_of("25%", "-12.5%", "7 %") == [0.25, -0.125, "7 %"]
    rows = read_file(Path("a.xlsx"), Hints({"text"})).rows
    assert [row.cells["text"] for row in rows] == ["25%", "-12.5%", "7 %"]


@pytest.mark.skipif(sys.platform == "win32", reason="Needs a pseudo-terminal.")
def test_a_terminal_gets_no_control_codes_and_a_file_gets_all():
    reader, writer = os.openpty()
    with os.fdopen(writer, "wb") as terminal:
        write_csv([NOISY], [{NOISY: NOISY}], terminal, bom=False)
        write_json_lines([NOISY], terminal)
    shown = b""
    while b"\\nc" not in shown:
        shown += os.read(reader, 1000)
    os.close(reader)
    assert shown.decode().count("a\ufffd[2J\ufffd0m\ufffdb\ufffd") == 2
    assert not set(shown.decode()) & set("\x1b\x9b\u202e")
    write_csv(["x"], [{"x": NOISY}], file := io.BytesIO(), bom=False)
    assert NOISY in file.getvalue().decode()


@pytest.mark.skipif(sys.platform == "win32", reason="Needs a pseudo-terminal.")
def test_a_commands_json_brings_no_control_codes_to_a_terminal():
    reader, writer = os.openpty()
    with os.fdopen(writer, "w") as terminal, redirect_stdout(terminal):
        print_json({"reply": "a\x9b2J"})
    shown = os.read(reader, 1000)
    os.close(reader)
    assert shown.decode().strip() == '{"reply":"a\ufffd2J"}'
