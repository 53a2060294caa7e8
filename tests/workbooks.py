"""Write workbooks from their XML, for what XlsxWriter cannot write or writes slowly."""

import io
import struct
from zipfile import ZIP_DEFLATED, ZipFile

import xlsxwriter

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text", "manifest")
)


def xlsx(rows, shared="text"):
    with xlsxwriter.Workbook(model := io.BytesIO()) as book:
        book.add_worksheet().write("A1", shared)
    with ZipFile(model) as parts, ZipFile("w.xlsx", "w", ZIP_DEFLATED) as archive:
        for name in parts.namelist():
            sheet = f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>'
            archive.writestr(name, sheet if name.endswith("sheet1.xml") else parts.read(name))
    return "w.xlsx"


def as_strict(name):
    """Rewrite a workbook in the namespaces of Strict Open XML."""
    with ZipFile(name) as archive:
        parts = {part: archive.read(part).decode() for part in archive.namelist()}
    with ZipFile(name, "w") as archive:
        for part, text in parts.items():
            strict = text.replace(MAIN, "http://purl.oclc.org/ooxml/spreadsheetml/main")
            strict = strict.replace(
                LINKS, "http://purl.oclc.org/ooxml/officeDocument/relationships"
            )
            archive.writestr(part, strict)
    return name


def xlsb(*rows):
    """A binary workbook of one sheet, with the fewest records of [MS-XLSB] that make one."""

    def record(kind, body=b""):
        return (
            bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
            + bytes([len(body)])
            + body
        )

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def cell(x, value):
        place = struct.pack("<II", x, 0)
        is_text = isinstance(value, str)
        return (
            record(6, place + wide(value))
            if is_text
            else record(5, place + struct.pack("<d", value))
        )

    book = [
        record(131),
        record(143),
        record(156, struct.pack("<II", 0, 1) + wide("rId1") + wide("Rows")),
    ]
    book += [record(144), record(157, bytes(26)), record(132)]
    sheet = [record(129), record(148, struct.pack("<4I", 0, len(rows) - 1, 0, 1)), record(145)]
    for y, row in enumerate(rows):
        sheet += [record(0, struct.pack("<I", y) + bytes(13)), *map(cell, range(len(row)), row)]
    link = '<Relationships><Relationship Id="{}" Type="{}" Target="{}"/></Relationships>'
    with ZipFile("w.xlsb", "w") as archive:
        archive.writestr(
            "_rels/.rels", link.format("rId1", f"{LINKS}/officeDocument", "xl/workbook.bin")
        )
        archive.writestr("xl/workbook.bin", b"".join(book))
        archive.writestr(
            "xl/_rels/workbook.bin.rels",
            link.format("rId1", f"{LINKS}/worksheet", "worksheets/sheet1.bin"),
        )
        archive.writestr("xl/worksheets/sheet1.bin", b"".join([*sheet, record(146), record(130)]))
    return "w.xlsb"


def ods(*rows):
    with ZipFile("w.ods", "w", ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {NAMESPACES}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {NAMESPACES}><office:body><office:spreadsheet>"
            f'<table:table table:name="Sheet1">{"".join(rows)}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return "w.ods"


def ods_row(*cells, repeat=1):
    return (
        f'<table:table-row table:number-rows-repeated="{repeat}">{"".join(cells)}</table:table-row>'
    )


def ods_cell(value, kind="string", repeat=1):
    start = f'<table:table-cell table:number-columns-repeated="{repeat}"'
    if value is None:
        return f"{start}/>"
    stored = "" if kind == "string" else f' office:value="{value}"'
    return f'{start} office:value-type="{kind}"{stored}><text:p>{value}</text:p></table:table-cell>'
