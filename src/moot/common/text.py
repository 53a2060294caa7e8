"""Text from users and models, made safe to store and to show."""

import logging
import math
import re

from moot.common.errors import BadInput

log = logging.getLogger("moot")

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


# What editors and spreadsheets save today. Each rarer candidate wins some short Western files.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
)


def encoding_of(content: bytes) -> str:
    import chardet

    detected = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    return detected["encoding"] or "utf-8"


def decode(content: bytes, source: object, encoding: str = "") -> str:
    """A file's text, in the given encoding or else the detected one. `source` names the file."""
    name = encoding or encoding_of(content)
    try:
        text = content.decode(name).removeprefix("\ufeff")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise BadInput(f"Line {line} is not text in {name}; save the file as UTF-8.") from None
    if not encoding and not name.lower().startswith("utf") and (odd := re.search("[^\0-~]", text)):
        log.warning(
            "%s: read as %s, as in %r (if that is wrong, save it as UTF-8, or give --encoding for "
            "questions)",
            source,
            name,
            brief(text[max(0, odd.start() - 15) : odd.start() + 25]),
        )
    return well_formed(text) if encoding else text


def dollars(amount: float) -> str:
    """To the cent, or to three figures below a dollar."""
    places = 2 if amount >= 1 or amount <= 0 else 2 - math.floor(math.log10(amount))
    whole, _, fraction = f"{amount:,.{places}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"
