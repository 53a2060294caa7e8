"""Where a sheet and a column are in an .xlsx archive, for writing back into it."""

from pathlib import PurePosixPath
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile


def _sheet_parts(archive: ZipFile) -> dict[str, str]:
    """Return the part that holds each sheet, by the sheet's name."""

    def part(ending: str) -> str:
        # Writers differ in a part's folder and its case.
        names = (name for name in archive.namelist() if name.lower().endswith(ending.lower()))
        return min(names, key=len, default="")

    links = fromstring(archive.read(part("workbook.xml.rels")))
    targets = {link.get("Id"): PurePosixPath(link.get("Target", "")) for link in links}
    return {
        sheet.attrib["name"]: part("/".join(targets[link].parts[-2:]).lstrip("/"))
        for sheet in fromstring(archive.read(part("workbook.xml"))).iterfind("*/{*}sheet")
        for attribute, link in sheet.items()
        if attribute.endswith("}id") and link in targets
    }


def _column_index(letters: str) -> int:
    return sum((int(letter, 36) - 9) * 26**n for n, letter in enumerate(reversed(letters))) - 1


def _column_name(index: int) -> str:
    return _column_name(index // 26 - 1) + chr(ord("A") + index % 26) if index >= 0 else ""
