"""Text from users and models, made safe to store and to show."""

import codecs
import math
import re

# Escape sequences could redraw a terminal, and direction overrides could reorder what it shows.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def well_formed(text: str) -> str:
    """The text with any half of a surrogate pair replaced, since UTF-8 cannot hold one."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", well_formed(text).replace("\r\n", "\n"))


def brief(text: str, limit: int = 80) -> str:
    """The text on one line of at most `limit` characters."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def decode(content: bytes) -> str:
    """A text file as editors and spreadsheets save one: by its BOM, UTF-8, or Windows-1252."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def dollars(amount: float) -> str:
    """To the cent, or to three figures below a dollar."""
    places = 2 if amount >= 1 or amount <= 0 else 2 - math.floor(math.log10(amount))
    whole, _, fraction = f"{amount:,.{places}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"
