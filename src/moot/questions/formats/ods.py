"""Outline the sheets of an OpenDocument workbook, in which a row or a cell may stand for many."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import product
from zipfile import ZipFile

from lxml import etree
from lxml.etree import _Element as Element

from moot.questions.formats.outline import Outline, parsed, streamed
from moot.questions.table import check_bytes, check_shape

_OFFICE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "text")
)
_SHEET, _ROW = f"{_TABLE}table", f"{_TABLE}table-row"
_ROW_REPEATS, _CELL_REPEATS = f"{_TABLE}number-rows-repeated", f"{_TABLE}number-columns-repeated"


def outline_ods(archive: ZipFile) -> tuple[list[Outline], dict[str, bytes]]:
    """Return each sheet's outline, and the new content if any sheet is closed up."""
    outlines: list[Outline] = []
    rows = range(0)
    for element in streamed(archive.open("content.xml"), _SHEET, _ROW):
        if not rows:
            sheet = next(element.iterancestors(_SHEET), element)
            outlines.append(Outline(sheet.get(f"{_TABLE}name", "")))
        if element.tag == _ROW:
            rows = _following(rows, element, _ROW_REPEATS)
            _add_row(outlines[-1], element, rows)
        else:
            rows = range(0)
    for outline in outlines:
        outline.finish(len(outlines))
    # calamine holds every sheet of this format at once.
    sizes = [outline.sparseness for outline in outlines]
    for count, outline in enumerate(outlines, 1):
        outline.check_unwritten(sum(sizes[:count]), max(outline.rows, default=0) + 1)
    if not any(outline.closed_up for outline in outlines):
        return outlines, {}
    return outlines, {"content.xml": _closed_up(parsed(archive.read("content.xml")), outlines)}


def _following(last: range, element: Element, repeats: str) -> range:
    return range(last.stop, last.stop + max(1, int(element.get(repeats, 1))))


def _add_row(outline: Outline, row: Element, rows: range) -> None:
    columns = range(0)
    for cell in row:
        columns = _following(columns, cell, _CELL_REPEATS)
        values = [value for name, value in cell.items() if str(name).startswith(_OFFICE)]
        if not (values or len(cell) or cell.get(f"{_TABLE}formula")):
            continue
        copies = len(rows) * len(columns)
        outline.written += 1
        outline.check_unwritten(outline.unwritten(len(rows), len(columns)), rows.stop)
        shown = etree.tostring(cell, method="text", encoding="unicode").strip()
        spaces = sum(abs(int(run.get(f"{_TEXT}c", 1))) for run in cell.iter(f"{_TEXT}s"))
        outline.characters += copies * max([len(shown) + spaces, *map(len, values)])
        check_bytes(outline.characters)
        check_shape(len(outline.rows) + len(rows) - 2, 1)
        outline.rows.update(rows)
        outline.columns.update(columns)
        outline.check_unwritten(outline.sparseness, rows.stop)
        if pattern := _pattern(cell.get(f"{_OFFICE}value-type", ""), shown):
            outline.patterns.update(dict.fromkeys(product(rows, columns), pattern))


def _pattern(kind: str, shown: str) -> str:
    is_padded = kind == "float" and shown.startswith("0") and shown.isdecimal()
    return "%" if kind == "percentage" else "0" * len(shown) if is_padded else ""


def _closed_up(content: Element, outlines: list[Outline]) -> bytes:
    for sheet, outline in zip(list(content.iter(_SHEET)), outlines, strict=True):
        if outline.closed_up:
            _keep(sheet.iter(_ROW), _ROW_REPEATS, sorted(outline.rows))
            columns = sorted(outline.columns)
            for row in sheet.iter(_ROW):
                _keep(row, _CELL_REPEATS, columns)
    return etree.tostring(content, encoding="UTF-8")


def _keep(elements: Iterable[Element], repeats: str, kept: list[int]) -> None:
    """Let each row, or each cell of a row, stand for only those of its places that are kept."""
    places = range(0)
    for element in list(elements):
        places = _following(places, element, repeats)
        if count := bisect_left(kept, places.stop) - bisect_left(kept, places.start):
            element.set(repeats, str(count))
        else:
            next(element.iterancestors()).remove(element)
