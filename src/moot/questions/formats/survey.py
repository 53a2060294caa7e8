"""Survey a workbook's XML before calamine reads it.

calamine builds every cell up to the last one, each with its own copy of its text, and aborts the
process when memory runs out. It also does not say which cells are shown as percentages.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path, PurePosixPath
from xml.parsers import expat
from zipfile import ZipFile

from moot.common.errors import BadInput
from moot.questions.table import MAX_BYTES, MAX_UNPACKED_BYTES, check_bytes, check_shape

MAX_UNWRITTEN_CELLS = 5_000_000
"""How many cells may be empty or repeats, beyond ten for each cell that the file spells out."""


@dataclass
class Survey:
    """What one sheet holds. Rows and columns are counted from 0."""

    height: int = 0
    width: int = 0
    written: int = 0
    text_bytes: int = 0
    percentages: set[tuple[int, int]] = field(default_factory=set)
    """The row and column of each cell that is shown as a percentage."""
    moved_from: tuple[list[int], list[int]] | None = None
    """Where each row and column is in the user's file, if the empty ones were taken out."""

    @property
    def unwritten(self) -> int:
        return self.height * self.width - 11 * self.written

    def row(self, y: int) -> int:
        return self.moved_from[0][y] if self.moved_from else y

    def column(self, x: int) -> int:
        return self.moved_from[1][x] if self.moved_from else x


def survey_workbook(path: Path) -> tuple[io.BytesIO, dict[str, Survey]]:
    """Return a workbook that is safe to read, with a survey of each sheet if it is xlsx or ods."""
    content = path.read_bytes()
    if not content.startswith(b"PK"):
        return io.BytesIO(content), {}
    with ZipFile(io.BytesIO(content)) as archive:
        check_bytes(sum(part.file_size for part in archive.infolist()), MAX_UNPACKED_BYTES)
        if "content.xml" in archive.namelist():
            return io.BytesIO(content), _survey_ods(archive)
        parts = _sheet_parts(archive)
        surveys = _survey_xlsx(archive, parts)
        if moved := {
            parts[name]: its.moved_from for name, its in surveys.items() if its.moved_from
        }:
            return _without_gaps(archive, moved), surveys
    return io.BytesIO(content), surveys


def _check(surveys: dict[str, Survey]) -> None:
    if sum(survey.unwritten for survey in surveys.values()) > MAX_UNWRITTEN_CELLS:
        name, survey = max(surveys.items(), key=lambda item: item[1].unwritten)
        raise BadInput(
            f"The workbook is over the limit of {MAX_UNWRITTEN_CELLS:,} empty or repeated cells; "
            f"its sheet {name!r} reaches column {_column_name(survey.column(survey.width - 1))} "
            f"and row {survey.row(survey.height - 1) + 1:,}, so delete any stray cells there."
        )
    check_shape(1, sum(survey.written for survey in surveys.values()))
    _check_text(sum(survey.text_bytes for survey in surveys.values()))


def _check_text(size: int) -> None:
    if size > MAX_BYTES:
        raise BadInput(f"The cells' text is over the limit of {MAX_BYTES >> 20} MiB; split it.")


@dataclass(slots=True)
class _Tag:
    name: str
    attributes: dict[str, str]
    text: str = ""
    """The start of the text between this opening tag and the next."""
    text_bytes: int = 0


def _tags(archive: ZipFile, part: str | None) -> Iterator[_Tag]:
    """Yield the opening tags of a part, if it exists, in constant memory."""
    if part is None:
        return
    tags = [_Tag("", {})]

    def add_text(text: str) -> None:
        tag = tags[-1]
        tag.text = (tag.text + text)[:100]
        tag.text_bytes += len(text.encode())

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda name, its: tags.append(_Tag(name.rpartition(":")[2], its))
    parser.CharacterDataHandler = add_text
    with archive.open(part) as file:
        while chunk := file.read(2**14):
            parser.Parse(chunk)
            yield from tags[:-1]
            del tags[:-1]
    yield from tags


# OpenDocument

_ODS_CONTENT = {
    *("office:value-type", "office:value", "office:string-value", "office:boolean-value"),
    *("office:date-value", "office:time-value", "table:formula"),
}


def _survey_ods(archive: ZipFile) -> dict[str, Survey]:
    surveys: dict[str, Survey] = {}
    percentages = []
    survey, rows, columns, copies = Survey(), range(0), range(0), 0

    def following(last: range, repeats: str) -> range:
        return range(last.stop, last.stop + max(1, int(tag.attributes.get(repeats, 1))))

    for tag in _tags(archive, "content.xml"):
        if tag.name == "table":
            survey, rows = (
                surveys.setdefault(tag.attributes.get("table:name", ""), Survey()),
                range(0),
            )
        elif tag.name == "table-row":
            rows, columns = following(rows, "table:number-rows-repeated"), range(0)
        elif tag.name in ("table-cell", "covered-table-cell"):
            columns, copies = following(columns, "table:number-columns-repeated"), 0
            if content := _ODS_CONTENT & tag.attributes.keys():
                copies = (rows.stop - rows.start) * (columns.stop - columns.start)
                survey.height = max(survey.height, rows.stop)
                survey.width = max(survey.width, columns.stop)
                survey.written += 1
                survey.text_bytes += copies * max(len(tag.attributes[name]) for name in content)
            if tag.attributes.get("office:value-type") == "percentage":
                percentages.append((survey, rows, columns))
        else:
            spaces = abs(int(tag.attributes.get("text:c", 0)))
            survey.text_bytes += copies * (tag.text_bytes + spaces)
    _check(surveys)
    for survey, rows, columns in percentages:
        survey.percentages.update(product(rows, columns))
    return surveys


# Excel

_PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
_CELL_ADDRESS = re.compile(rb"""(<(?:\w+:)?c\s(?:[^>]*?\s)?r\s*=\s*["'])([A-Za-z]+)(\d+)""")


def _part(archive: ZipFile, ending: str) -> str | None:
    """Find a part by the end of its path, since writers differ in its folder and its case."""
    paths = {name: "/" + name.lower().replace("\\", "/") for name in archive.namelist()}
    return min((n for n in paths if paths[n].endswith(f"/{ending.lower()}")), key=len, default=None)


def _sheet_parts(archive: ZipFile) -> dict[str, str]:
    """Return the part that holds each sheet, by the sheet's name."""
    links = {
        tag.attributes["Id"]: "/".join(PurePosixPath(tag.attributes["Target"]).parts[-2:])
        for tag in _tags(archive, _part(archive, "workbook.xml.rels"))
        if tag.name == "Relationship"
    }
    return {
        tag.attributes["name"]: part
        for tag in _tags(archive, _part(archive, "workbook.xml"))
        for attribute, link in tag.attributes.items()
        if tag.name == "sheet" and attribute.endswith(":id") and link in links
        if (part := _part(archive, links[link].lstrip("/")))
    }


def _percent_styles(archive: ZipFile) -> set[str]:
    formats, styles, section = dict(_PERCENT_FORMATS), [], ""
    for tag in _tags(archive, _part(archive, "styles.xml")):
        if tag.name in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = tag.name
        elif (section, tag.name) == ("numFmts", "numFmt"):
            formats[tag.attributes.get("numFmtId", "")] = tag.attributes.get("formatCode", "")
        elif (section, tag.name) == ("cellXfs", "xf"):
            styles.append(formats.get(tag.attributes.get("numFmtId", "0"), ""))
    return {str(n) for n, code in enumerate(styles) if "%" in _FORMAT_LITERAL.sub("", code)}


def _survey_xlsx(archive: ZipFile, parts: dict[str, str]) -> dict[str, Survey]:
    shared: list[int] = []
    for tag in _tags(archive, _part(archive, "sharedStrings.xml")):
        if tag.name == "si":
            shared.append(0)
        elif tag.name == "t":
            shared[-1] += tag.text_bytes
    _check_text(sum(shared))
    styles = _percent_styles(archive)
    share = MAX_UNWRITTEN_CELLS // max(1, len(parts))
    surveys = {
        name: _survey_sheet(_tags(archive, part), shared, styles, share)
        for name, part in parts.items()
    }
    _check(surveys)
    return surveys


def _survey_sheet(
    tags: Iterator[_Tag], shared: list[int], percent_styles: set[str], most_unwritten: int
) -> Survey:
    survey, rows, columns = Survey(), set(), set()
    y, x, cell, all_addressed = -1, -1, dict[str, str](), True
    for tag in tags:
        if tag.name == "row":
            y, x = int(tag.attributes.get("r", y + 2)) - 1, -1
        elif tag.name == "c":
            cell, x = tag.attributes, x + 1
            if address := cell.get("r"):
                letters = address.rstrip("0123456789")
                y, x = int(address[len(letters) :]) - 1, _column_index(letters)
            else:
                all_addressed = False
        elif tag.name == "t":
            survey.text_bytes += tag.text_bytes
        elif tag.name in ("v", "is"):
            rows.add(y)
            columns.add(x)
            survey.written += 1
            is_shared = cell.get("t") == "s" and tag.text.strip()
            survey.text_bytes += shared[int(tag.text)] if is_shared else tag.text_bytes
            if cell.get("s", "0") in percent_styles:
                survey.percentages.add((y, x))
    survey.height, survey.width = max(rows, default=-1) + 1, max(columns, default=-1) + 1
    if survey.unwritten > most_unwritten and all_addressed:
        survey.moved_from = sorted(rows), sorted(columns)
        survey.height, survey.width = len(rows), len(columns)
    return survey


@cache
def _column_index(letters: str) -> int:
    return sum((int(letter, 36) - 9) * 26**n for n, letter in enumerate(reversed(letters))) - 1


def _column_name(index: int) -> str:
    return _column_name(index // 26 - 1) + chr(ord("A") + index % 26) if index >= 0 else ""


def _without_gaps(archive: ZipFile, moved: dict[str, tuple[list[int], list[int]]]) -> io.BytesIO:
    """Copy the workbook without the empty rows and columns that lead up to a stray cell."""
    content = io.BytesIO()
    with ZipFile(content, "w") as copy:
        for part in archive.namelist():
            if part in moved:
                copy.writestr(part, _readdressed(archive.read(part), *moved[part]))
            else:
                copy.writestr(part, archive.read(part))
    content.seek(0)
    return content


def _readdressed(sheet: bytes, rows: list[int], columns: list[int]) -> bytes:
    new_rows, new_columns = ({old: new for new, old in enumerate(each)} for each in (rows, columns))

    def address(cell: re.Match[bytes]) -> bytes:
        # A cell that has only a colour may go anywhere, since calamine skips it.
        x = new_columns.get(_column_index(cell[2].decode()), 0)
        return cell[1] + f"{_column_name(x)}{new_rows.get(int(cell[3]) - 1, 0) + 1}".encode()

    return _CELL_ADDRESS.sub(address, sheet)
