"""Splits plain text into sentences."""

import re

# The stop in "B. Venus", "1. Add" or "Mr. Lee" ends nothing.
_BREAK = re.compile(
    r"\n|(?<=[.!?])(?<!^[A-Z\d]\.)(?<!\b(?:Mr|Ms|Dr|St|vs|Rs)\.)(?<!Mrs\.)(?<!approx\.)"
    r"(?<!i\.e\.)(?<!e\.g\.) |(?<=[.!?]\") ",
    re.MULTILINE,
)


def sentences(text: str) -> list[str]:
    """The sentences that hold a letter or a digit. A line break always ends one."""
    return [part.strip() for part in _BREAK.split(text) if re.search(r"\w", part)]


def first_sentence(text: str) -> str:
    """The text up to the first break."""
    return _BREAK.split(text, maxsplit=1)[0]


def unfinished_sentence(text: str) -> str:
    """The text after the last break."""
    return _BREAK.split(text.rpartition("\n")[2])[-1]
