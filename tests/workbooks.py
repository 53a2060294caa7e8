"""Write workbooks from their XML, for what XlsxWriter cannot write or writes slowly."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

import xlsxwriter

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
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
