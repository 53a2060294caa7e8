"""The text of a file."""

from pathlib import Path

from moot.common.errors import BadInput
from moot.common.text import decode


def read_text(path: Path) -> str:
    """The file's text, with every kind of line ending as a line feed."""
    text = decode(path.read_bytes())
    if "\0" in text:
        raise BadInput("This is not a text file; save it as CSV in UTF-8, or as .xlsx.")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
