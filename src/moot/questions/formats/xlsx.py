"""Outline the sheets of an .xlsx workbook."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import PurePosixPath
from zipfile import ZipFile

from lxml import etree
from lxml.etree import _Element as Element
from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from moot.questions.formats.outline import Outline, parsed, pattern_of, streamed
from moot.questions.table import check_shape

_BUILT_IN_PERCENTAGES = {"9": "0%", "10": "0.00%"}


def outline_xlsx(archive: ZipFile) -> tuple[list[Outline], dict[str, bytes]]:
    """Return each sheet's outline, and the new content of each part that is closed up."""
    strings = _part(archive, "sharedStrings.xml")
    shared = [*map(_length, streamed(archive.open(strings), "{*}si"))] if strings else []
    patterns = style_patterns(archive)
    parts = sheet_parts(archive)
    outlines, edits = [], {}
    for name, part in parts.items():
        outline = _outline(name, streamed(archive.open(part), "{*}row"), shared, patterns)
        outline.finish(len(parts))
        outlines.append(outline)
        if outline.closed_up:
            edits[part] = _closed_up(parsed(archive.read(part)), outline)
    return outlines, edits


def sheet_parts(archive: ZipFile) -> dict[str, str]:
    """Return the part that holds each sheet, by the sheet's name."""
    links = parsed(archive.read(_part(archive, "workbook.xml.rels")))
    targets = {link.get("Id"): PurePosixPath(link.get("Target", "")) for link in links}
    return {
        sheet.get("name", ""): part
        for sheet in parsed(archive.read(_part(archive, "workbook.xml"))).iterfind("*/{*}sheet")
        for attribute, link in sheet.items()
        if str(attribute).endswith("}id") and str(link) in targets
        if (part := _part(archive, "/".join(targets[str(link)].parts[-2:]).lstrip("/")))
    }


@cache
def column_index(letters: str) -> int:
    return int(xl_cell_to_rowcol(f"{letters.upper()}1")[1])


def _part(archive: ZipFile, ending: str) -> str:
    """Find a part by the end of its path, since writers differ in its folder and its case."""
    paths = {name: "/" + name.lower().replace("\\", "/") for name in archive.namelist()}
    return min((n for n in paths if paths[n].endswith(f"/{ending.lower()}")), key=len, default="")


def style_patterns(archive: ZipFile) -> dict[str, str]:
    """Return the pattern of each style that has one, by the style's number."""
    if not (part := _part(archive, "styles.xml")):
        return {}
    styles = parsed(archive.read(part))
    own = {f.get("numFmtId"): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/*")}
    formats = _BUILT_IN_PERCENTAGES | own
    used = (formats.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*"))
    return {str(number): pattern_of(code) for number, code in enumerate(used) if pattern_of(code)}


def _length(element: Element) -> int:
    return len(etree.tostring(element, method="text", encoding="unicode"))


def _filled_cells(rows: Iterable[Element]) -> Iterator[tuple[int, int, Element]]:
    """Yield each with its row and column. One with no address follows the one before it."""
    y = -1
    for row in rows:
        y, x = int(row.get("r", y + 2)) - 1, -1
        for cell in row:
            x += 1
            if address := cell.get("r"):
                letters = address.rstrip("0123456789")
                y, x = int(address[len(letters) :]) - 1, column_index(letters)
            if len(cell):
                yield y, x, cell


def _outline(
    name: str, rows: Iterable[Element], shared: list[int], patterns: dict[str, str]
) -> Outline:
    outline = Outline(name)
    for y, x, cell in _filled_cells(rows):
        if y not in outline.rows:
            check_shape(len(outline.rows) - 1, 1)
            outline.rows.add(y)
        outline.columns.add(x)
        outline.written += 1
        kind = cell.get("t", "n")
        if kind == "s" and (index := cell[-1].text):
            outline.characters += shared[int(index)]
        elif kind != "n":
            outline.characters += _length(cell)
        elif patterns and (pattern := patterns.get(cell.get("s", "0"))):
            outline.patterns[y, x] = pattern
    return outline


def _closed_up(sheet: Element, outline: Outline) -> bytes:
    new_rows = {old: new for new, old in enumerate(sorted(outline.rows))}
    new_columns = {old: new for new, old in enumerate(sorted(outline.columns))}
    for y, x, cell in _filled_cells(sheet.iter("{*}row")):
        cell.set("r", xl_rowcol_to_cell(new_rows[y], new_columns[x]))
    return etree.tostring(sheet, encoding="UTF-8")
