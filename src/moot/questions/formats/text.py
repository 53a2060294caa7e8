"""Read the text of a file."""

import re
from pathlib import Path

from moot.common.errors import BadInput
from moot.common.text import decode

_CODE_FENCE = re.compile(r"```\w*(\n.*\n)```\s*", re.DOTALL)


def read_text(path: Path) -> str:
    """Decode the file, and convert every kind of line ending to a line feed."""
    text = decode(path.read_bytes())
    if "\0" in text:
        raise BadInput("This is not a text file; save it as CSV in UTF-8, or as .xlsx.")
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    # A table that was copied from a chat comes inside a Markdown code fence.
    return fenced[1] if (fenced := _CODE_FENCE.fullmatch(text)) else text
