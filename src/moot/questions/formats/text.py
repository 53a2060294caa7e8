"""Read the text of a file."""

import re
from pathlib import Path

from moot.common.errors import BadInput
from moot.common.text import decode

_CODE_FENCE = re.compile(r"```\w*(\n.*\n)```\s*", re.DOTALL)


def read_text(path: Path, encoding: str) -> str:
    """Decode the file, and convert every kind of line ending to a line feed."""
    try:
        text = decode(path.read_bytes(), path, encoding)
    except LookupError:
        raise BadInput(
            f"Unknown --encoding {encoding!r}; give a name such as utf-8, cp1252, gbk or shift-jis."
        ) from None
    if "\0" in text:
        raise BadInput("This is not a text file; save it as CSV in UTF-8, or as .xlsx.")
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    # A table that was copied from a chat comes inside a Markdown code fence.
    return fenced[1] if (fenced := _CODE_FENCE.fullmatch(text)) else text
