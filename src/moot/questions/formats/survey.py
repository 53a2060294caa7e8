"""Survey a workbook's XML before calamine reads it.

calamine builds every cell up to the last one, each with its own copy of its text, and aborts the
process when memory runs out. It also does not say which cells are shown as percentages.
"""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, count, product
from pathlib import Path, PurePosixPath
from xml.parsers import expat
from zipfile import ZipFile

from moot.common.errors import BadInput
from moot.questions.table import MAX_BYTES, MAX_ROWS, MAX_UNPACKED_BYTES, check_bytes, check_shape

MAX_UNWRITTEN_CELLS = 5_000_000
"""How many cells may be empty or repeats, beyond ten for each cell that the file spells out."""
MAX_EMPTY_XLSX_CELLS = 15_000_000
"""The same for xlsx, which has no repeats. So many take about 800 MB to read."""


@dataclass
class Survey:
    """What one sheet holds. Rows and columns are counted from 0."""

    height: int = 0
    width: int = 0
    written: int = 0
    text_bytes: int = 0
    percentages: set[tuple[int, int]] = field(default_factory=set)
    """The row and column of each cell that is shown as a percentage."""
    moved_from: tuple[Sequence[int], Sequence[int]] | None = None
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
            surveys, gaps = _survey_ods(archive)
            edits = {"content.xml": partial(_without_repeats, rows=gaps)} if gaps else {}
        else:
            parts = _sheet_parts(archive)
            surveys = _survey_xlsx(archive, parts)
            edits = {
                parts[name]: partial(_readdressed, moved_from=survey.moved_from)
                for name, survey in surveys.items()
                if survey.moved_from
            }
        return _edited(archive, edits) if edits else io.BytesIO(content), surveys


def _edited(archive: ZipFile, edits: Mapping[str, Callable[[bytes], bytes]]) -> io.BytesIO:
    """Copy the workbook, with an edit to some of its parts."""
    content = io.BytesIO()
    with ZipFile(content, "w") as copy:
        for part in archive.namelist():
            copy.writestr(part, edits.get(part, bytes)(archive.read(part)))
    content.seek(0)
    return content


def _check(surveys: dict[str, Survey], limit: int) -> None:
    if sum(survey.unwritten for survey in surveys.values()) > limit:
        name, survey = max(surveys.items(), key=lambda item: item[1].unwritten)
        raise BadInput(
            f"The workbook is over the limit of {limit:,} empty or repeated cells; "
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


_ODS_HEIGHT = 2**20
"""The rows of a sheet in LibreOffice."""
_ROW_REPEATS = "table:number-rows-repeated"
_ROW_REPEAT_COUNT = re.compile(rb"""(<[^<>]*?\s%b\s*=\s*["'])[^"']*""" % _ROW_REPEATS.encode())


def _survey_ods(archive: ZipFile) -> tuple[dict[str, Survey], set[int]]:
    """Also return the gaps to close, by their places among the file's repeat counts of rows."""
    surveys: dict[str, Survey] = {}
    percentages = []
    survey, rows, columns, copies = Survey(), range(0), range(0), 0
    gaps: dict[str, dict[range, int]] = defaultdict(dict)
    name, counts = "", 0

    def following(last: range, repeats: str) -> range:
        return range(last.stop, last.stop + max(1, int(tag.attributes.get(repeats, 1))))

    for tag in _tags(archive, "content.xml"):
        counts += _ROW_REPEATS in tag.attributes
        if tag.name == "table":
            name = tag.attributes.get("table:name", "")
            survey, rows = surveys.setdefault(name, Survey()), range(0)
        elif tag.name == "table-row":
            rows, columns = following(rows, _ROW_REPEATS), range(0)
            if rows[1:] and len(gaps[name]) < MAX_ROWS:
                gaps[name][rows] = counts
        elif tag.name in ("table-cell", "covered-table-cell"):
            columns, copies = following(columns, "table:number-columns-repeated"), 0
            if content := _ODS_CONTENT & tag.attributes.keys():
                copies = (rows.stop - rows.start) * (columns.stop - columns.start)
                survey.height = max(survey.height, rows.stop)
                survey.width = max(survey.width, columns.stop)
                survey.written += 1
                gaps[name].pop(rows, None)
                survey.text_bytes += copies * max(len(tag.attributes[key]) for key in content)
            if tag.attributes.get("office:value-type") == "percentage":
                percentages.append((survey, rows, columns))
        else:
            spaces = abs(int(tag.attributes.get("text:c", 0)))
            survey.text_bytes += copies * (tag.text_bytes + spaces)
    closed: set[int] = set()
    for name, survey in surveys.items():
        if survey.unwritten > MAX_UNWRITTEN_CELLS // len(surveys) and survey.height <= _ODS_HEIGHT:
            closed.update(_close_gaps(survey, gaps[name]))
    _check(surveys, MAX_UNWRITTEN_CELLS)
    for survey, rows, columns in percentages:
        survey.percentages.update(product(rows, columns))
    return surveys, closed


def _close_gaps(survey: Survey, gaps: dict[range, int]) -> Iterable[int]:
    """Leave one row of each run of empty ones."""
    inner = [gap for gap in gaps if gap.stop < survey.height]
    starts, stops = [0, *(gap.stop for gap in inner)], [*(gap[1] for gap in inner), survey.height]
    rows = list(chain.from_iterable(map(range, starts, stops)))
    survey.moved_from, survey.height = (rows, range(survey.width)), len(rows)
    return map(gaps.__getitem__, inner)


def _without_repeats(content: bytes, rows: set[int]) -> bytes:
    places = count(1)
    return _ROW_REPEAT_COUNT.sub(lambda m: m[1] + b"1" if next(places) in rows else m[0], content)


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
    _check(surveys, MAX_EMPTY_XLSX_CELLS)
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


def _readdressed(sheet: bytes, moved_from: tuple[Sequence[int], Sequence[int]]) -> bytes:
    """The sheet without the empty rows and columns that lead up to a stray cell."""
    new_rows, new_columns = ({old: new for new, old in enumerate(each)} for each in moved_from)

    def address(cell: re.Match[bytes]) -> bytes:
        # A cell that has only a colour may go anywhere, since calamine skips it.
        x = new_columns.get(_column_index(cell[2].decode()), 0)
        return cell[1] + f"{_column_name(x)}{new_rows.get(int(cell[3]) - 1, 0) + 1}".encode()

    return _CELL_ADDRESS.sub(address, sheet)
