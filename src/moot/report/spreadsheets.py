"""Rows as CSV or as a workbook, in which text never runs as a formula."""

import csv
import io
import logging
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import msgspec

from moot.common.errors import BadInput
from moot.report.files import output_file, writing_to

log = logging.getLogger("moot")

Row = dict[str, Any]
Rows = Iterable[Mapping[str, Any]]

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-(?:\d[\d.,]*|\.\d+)(?:[eE][+-]?\d+)?%?")
# A leading zero or a sixteenth digit marks a code, which a spreadsheet would change.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,20})?")
_DATE = re.compile(r"(?:19|2\d)\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d{3}0*)?)?")
_MAX_SHEET_ROWS = 1_048_575
_MAX_CELL_CHARACTERS = 32_767


def check_destination(path: Path, source: str) -> None:
    """Refuse a file that `write_table` could not write, or that is the data in `source`."""
    if path.suffix.lower() not in (".xlsx", ".csv", ".jsonl"):
        raise BadInput(f"The name {path} must end in .xlsx, .csv or .jsonl.")
    if path.resolve() == Path(source).expanduser().resolve():
        raise BadInput(f"{path} is the data itself; name a new file.")
    with writing_to(path), path.open("ab") if path.exists() else TemporaryFile(dir=path.parent):
        pass


def write_table(columns: Sequence[str], rows: Rows, path: Path) -> None:
    """Write rows in the format that the file's name ends in."""
    with output_file(path) as file:
        if path.suffix.lower() == ".xlsx":
            write_xlsx(columns, rows, file)
        elif path.suffix.lower() == ".csv":
            write_csv(columns, rows, file, bom=True)
        else:
            lines = ({column: row.get(column) for column in columns} for row in rows)
            file.writelines(msgspec.json.encode(line) + b"\n" for line in lines)


def write_csv(columns: Sequence[str], rows: Rows, file: BinaryIO, *, bom: bool) -> None:
    """Write rows as CSV. Excel needs the `bom` to recognise UTF-8; a pipe's reader does not."""
    text = io.TextIOWrapper(file, "utf-8-sig" if bom else "utf-8", newline="")
    writer = csv.writer(text)
    writer.writerow(map(_csv_cell, columns))
    writer.writerows([_csv_cell(row.get(column)) for column in columns] for row in rows)
    text.detach()


def _csv_cell(value: Any) -> str:
    text = _as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def write_xlsx(columns: Sequence[str], rows: Rows, file: BinaryIO) -> None:
    from xlsxwriter.exceptions import FileCreateError

    # Zipped in memory: after a failed write, a half-made archive would print its own traceback.
    zipped = io.BytesIO()
    try:
        _write_workbook(columns, rows, zipped)
    except FileCreateError as error:
        raise error.args[0] from None  # The OSError from one of XlsxWriter's temporary files.
    file.write(zipped.getbuffer())


def _write_workbook(columns: Sequence[str], rows: Rows, file: BinaryIO) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("moot")
        bold = book.add_format({"bold": True})
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        places = cache(lambda count: book.add_format({"num_format": "0." + "0" * count}))
        sheet.set_column(0, len(columns) - 1, 20)
        sheet.freeze_panes(1, 0)
        for x, column in enumerate(columns):
            sheet.write_string(0, x, column, bold)
        y = 0
        for y, row in enumerate(rows, 1):
            if y > _MAX_SHEET_ROWS:
                raise BadInput(f"A sheet holds only {_MAX_SHEET_ROWS:,} rows; use --format csv.")
            for x, column in enumerate(columns):
                match value := _typed(row.get(column)):
                    case bool():
                        sheet.write_boolean(y, x, value)
                    case float():
                        sheet.write_number(y, x, value)
                    case Decimal():
                        # Without a format, 1.10 would show as 1.1.
                        decimals = f"{value:f}".partition(".")[2]
                        shown = places(len(decimals)) if decimals.endswith("0") else None
                        sheet.write_number(y, x, float(value), shown)
                    case datetime():
                        whole_day = value.time() == datetime.min.time()
                        sheet.write_datetime(y, x, value, day if whole_day else moment)
                    case str() if value:
                        if len(value) > _MAX_CELL_CHARACTERS:
                            log.warning("Row %d's %s is cut to fit a cell; CSV has all.", y, column)
                        sheet.write_string(y, x, value[:_MAX_CELL_CHARACTERS])
        sheet.autofilter(0, 0, y, len(columns) - 1)


def _typed(value: Any) -> bool | float | Decimal | datetime | str:
    if isinstance(value, bool) or (isinstance(value, float) and math.isfinite(value)):
        return value
    text = _as_text(value)
    if _PLAIN_NUMBER.fullmatch(text) and Decimal(repr(float(text))) == Decimal(text):
        return Decimal(text)
    if _DATE.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    return text
