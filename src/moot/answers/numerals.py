"""Finds the numbers in plain text, however they are written, and gives each one spelling."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction

from moot.answers.number_words import SCALES

_LONGEST_NUMERAL = 400
_LARGEST_EXPONENT = 308
_REPEATING_DIGITS = 16

_SCALES = SCALES | {"hundred": 100, "k": 10**3, "m": 10**6, "bn": 10**9}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_TEX_FRACTION = re.compile(
    r" ?\\[dtc]?frac ?(?:\{ ?(-?)([\d.,]+) ?\}|(\d)) ?(?:\{ ?([\d.,]+) ?\}|(\d))"
)
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"[$€£¥₹₩¢]|\b(?:US(?=\d)|USD ?|EUR ?|GBP ?|Rs\.? ?)(?=-?\d)", ""),
        (r"\\(?:times|cdot)|·", "×"),
        (r"\\div", "÷"),
        (r"\\approx", "≈"),
        (r"\^\{?\\circ\}?", "°"),
        (r"⁄", "/"),
        (r"(?<![\w.,×*^{])(?<![×x*] )10\^(?=\{?-?\d+\}?(?![\d^]))", "1×10^"),
        (r"(?<![\w)] )\b(?:minus) (?=\d)|\bnegative (?=\d)|^- (?=[\d./]+$)", "-"),
        (r"(?<=\d) and (?=\d/\d)", " "),
    ]
]
_DECIMAL = (
    r"(?:(?:\d{1,3}(?:(?:,\d\d){0,5}(?:,\d{3}){1,100}|(?: \d{3}){1,100})(?!\d)|\d+)(?:\.\d+)?"
    r"|\.\d+)"
)
_NUMERAL = re.compile(
    r"(?:(?<![\w)%])(?P<sign>[-+]))?(?<![A-Za-z\d_])(?<!\d\.)(?!(?<=\.)\.)"
    rf"(?:(?P<whole>\d+) (?=\d+/\d))?(?P<top>{_DECIMAL})(?: ?/ ?(?P<bottom>{_DECIMAL}))?"
    r"(?:[eE](?P<e>[-+]?\d+)| ?[×x*] ?10 ?\^ ?[{(]?(?P<power>[-+]?\d+)[})]?)?"
    rf"(?P<scale> (?ai:hundred|{'|'.join(SCALES)})\b|(?:k|M|bn)\b)?"
)
# Powers, roots, clock times, dates and decimal commas would be misread as their first digits.
_GOES_ON = re.compile(r" ?(?:\^|√|π|\\(?:sqrt|pi|frac|overline)|pi\b)|[:,./]\d|\.\\|[xy]\b")
_GOES_BACK = re.compile(r"(?:[\^√]|\\sqrt|\\[dt]?frac|\})[{(]?$|\d[:,./]$")


@dataclass(frozen=True)
class Numeral:
    """A number in a text. `value` is None if it is too large or is part of something else."""

    value: str | None
    before: str
    after: str


def respelled(text: str) -> str:
    """Plain text with its fractions, powers and operators in the one form that is searched for."""
    text = _TEX_FRACTION.sub(lambda m: f" {m[1] or ''}{m[2] or m[3]}/{m[4] or m[5]}", text)
    text = re.sub(r" ?([¼-¾⅐-⅞])", lambda m: " " + unicodedata.normalize("NFKC", m[1]), text)
    text = re.sub(r"[⁰¹²³⁴-⁹⁻]+", lambda m: "^" + m[0].translate(_SUPERSCRIPTS), text).strip()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def numerals(text: str) -> list[Numeral]:
    """The numbers in a short, respelled text. The exponent of a unit, as in m^2, is not one."""
    found = []
    for match in _NUMERAL.finditer(text):
        before, after = text[: match.start()], text[match.end() :]
        if re.search(r"[A-Za-z]\^\{?$", before[-3:]):
            continue
        partial = _GOES_ON.match(after) or _GOES_BACK.search(before[-8:])
        found.append(Numeral(None if partial else _value(match), before, after))
    return found


def terminates(value: Fraction) -> bool:
    """Whether the value has a finite decimal expansion."""
    return pow(10, value.denominator.bit_length(), value.denominator) == 0


def _value(match: re.Match[str]) -> str | None:
    if len(match[0]) > _LONGEST_NUMERAL:
        return None
    if match[0].isdecimal():
        return str(int(match[0]))
    exponent = int(match["e"] or match["power"] or 0)
    whole, top, bottom = (
        Fraction(re.sub("[, ]", "", digits))
        for digits in (match["whole"] or "0", match["top"], match["bottom"] or "1")
    )
    if bottom == 0 or abs(exponent) > _LARGEST_EXPONENT:
        return None
    scale = _SCALES[match["scale"].strip().lower()] if match["scale"] else 1
    value = (whole + top / bottom) * Fraction(10) ** exponent * scale
    return _decimal(-value if match["sign"] == "-" else value)


def _decimal(value: Fraction) -> str:
    decimals = value.denominator.bit_length() if terminates(value) else _REPEATING_DIGITS
    whole_digits = len(str(abs(int(value))).lstrip("0"))
    context = Context(prec=whole_digits + decimals)
    quotient = context.divide(Decimal(value.numerator), Decimal(value.denominator))
    return format(context.normalize(quotient), "f")
