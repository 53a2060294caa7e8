"""Rows as files. In CSV and in a workbook, text never runs as a formula."""

import csv
import io
import logging
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from functools import cache
from importlib import import_module
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import msgspec

from moot.common.errors import BadInput
from moot.common.text import brief, counted, printable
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
_MAX_SHEET_COLUMNS = 16_384
_MAX_CELL_CHARACTERS = 32_767
_CUT_MARK = "… [cut]"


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
            write_json_lines(({name: row.get(name) for name in columns} for row in rows), file)


def write_csv(columns: Sequence[str], rows: Rows, file: BinaryIO, *, bom: bool) -> None:
    """Write rows as CSV. Excel needs the `bom` to recognise UTF-8; a pipe's reader does not."""
    text = io.TextIOWrapper(file, "utf-8-sig" if bom else "utf-8", newline="")
    writer = csv.writer(text)
    shown = printable if file.isatty() else str
    for cells in chain([columns], ([row.get(column) for column in columns] for row in rows)):
        writer.writerow(shown(_csv_cell(cell)) for cell in cells)
    text.detach()


def write_json_lines(rows: Iterable[object], file: BinaryIO) -> None:
    """Write a row a line. JSON escapes only the ASCII controls, and a terminal obeys others too."""
    lines = (msgspec.json.encode(row) for row in rows)
    if file.isatty():
        lines = (printable(line.decode()).encode() for line in lines)
    file.writelines(line + b"\n" for line in lines)


def _csv_cell(value: Any) -> str:
    text = _as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def write_parquet(
    columns: Sequence[str], rows: Rows, file: BinaryIO, types: Mapping[str, type] | None = None
) -> None:
    """Write rows as Parquet. A column has its type in `types`, or else that of its values."""
    # pyarrow is slow to import and has no type annotations.
    arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
    stored = {str: "string", int: "int64", float: "double", bool: "bool"}
    held, arrays = list(rows), []
    for column in columns:
        values = [row.get(column) for row in held]
        kind = (types or {}).get(column) or _shared_type(values)
        if kind is str:
            values = [None if value is None else _as_text(value) for value in values]
        arrays.append(
            arrow.array(values, arrow.list_(arrow.int64()) if kind is list else stored[kind])
        )
    parquet.write_table(arrow.table(arrays, names=list(columns)), file)


def _shared_type(values: Sequence[Any]) -> type:
    """The one type that holds all these values exactly, or else text."""
    kinds = {type(value) for value in values if value is not None}
    largest = max((abs(value) for value in values if type(value) is int), default=0)
    if kinds == {int} and largest < 2**63:
        return int
    if float in kinds and kinds <= {int, float} and largest <= 2**53:
        return float
    return bool if kinds == {bool} else str


def write_xlsx(columns: Sequence[str], rows: Rows, file: BinaryIO) -> None:
    from xlsxwriter.exceptions import FileCreateError

    if len(columns) > _MAX_SHEET_COLUMNS:
        raise BadInput(
            f"A sheet holds only {_MAX_SHEET_COLUMNS:,} columns, and this table has "
            f"{len(columns):,}; export it as CSV."
        )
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
        shown_as = cache(lambda pattern: book.add_format({"num_format": pattern}))
        sheet.set_column(0, len(columns) - 1, 20)
        sheet.freeze_panes(1, 0)
        cut: list[tuple[int, str]] = []

        def write_text(y: int, x: int, text: str, style: object = None) -> None:
            if (fitted := _fitted(text)) != text:
                cut.append((y + 1, columns[x]))
            sheet.write_string(y, x, fitted, style)

        for x, column in enumerate(columns):
            write_text(0, x, column, bold)
        y = 0
        for y, row in enumerate(rows, 1):
            if y > _MAX_SHEET_ROWS:
                raise BadInput(f"A sheet holds only {_MAX_SHEET_ROWS:,} rows; export it as CSV.")
            for x, column in enumerate(columns):
                match _typed(row.get(column)):
                    case bool(truth), _:
                        sheet.write_boolean(y, x, truth)
                    case float(number), pattern:
                        sheet.write_number(y, x, number, shown_as(pattern))
                    case datetime() as moment, pattern:
                        sheet.write_datetime(y, x, moment, shown_as(pattern))
                    case str(text), _ if text:
                        write_text(y, x, text)
        sheet.autofilter(0, 0, y, len(columns) - 1)
    if cut:
        log.warning(
            "Cut %s to the %s characters that Excel allows, the first in row %d under %r; an "
            "export as CSV or JSON Lines has all the text.",
            counted(len(cut), "cell"),
            f"{_MAX_CELL_CHARACTERS:,}",
            cut[0][0],
            brief(cut[0][1]),
        )


def _fitted(text: str) -> str:
    """The text, cut and marked if it is too long for a cell. Excel counts an emoji as two."""
    units = text.encode("utf-16-le")
    if len(units) <= 2 * _MAX_CELL_CHARACTERS:
        return text
    kept = units[: 2 * (_MAX_CELL_CHARACTERS - len(_CUT_MARK))]
    return kept.decode("utf-16-le", "ignore") + _CUT_MARK


def _typed(value: Any) -> tuple[bool | float | datetime | str, str]:
    """The value as a sheet stores it, and the number format that shows it as it was written."""
    if isinstance(value, bool) or (isinstance(value, float) and math.isfinite(value)):
        return value, "General"
    text = _as_text(value)
    digits = text.removesuffix("%")
    if _PLAIN_NUMBER.fullmatch(digits) and Decimal(repr(float(digits))) == Decimal(digits):
        decimals = digits.partition(".")[2]
        pattern = f"0.{'0' * len(decimals)}".rstrip(".")
        if digits != text:
            return float(Decimal(digits).scaleb(-2)), f"{pattern}%"
        return float(digits), pattern if decimals.endswith("0") else "General"
    if _DATE.fullmatch(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            return moment, "yyyy-mm-dd" if moment.time() == time.min else "yyyy-mm-dd hh:mm:ss"
    return text, ""
