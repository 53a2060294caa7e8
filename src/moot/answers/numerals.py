"""Find the numbers in plain text, in digits or in words, and write each as a plain decimal."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction

from moot.answers.markup import SUPERSCRIPTS

# Numbers in English words

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), start=2)
}
_DENOMINATORS = {
    "half": 2,
    "halves": 2,
    "third": 3,
    "quarter": 4,
    "fourth": 4,
    "fifth": 5,
    "tenth": 10,
}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

_WORD = rf"(?:{'|'.join(_VALUES)})\b"
_LARGE = rf"(?:hundred|{'|'.join(_SCALES)})\b"
_UNDER_100 = rf"(?:(?:{_TENS.replace(' ', '|')})[ -])?{_WORD}"
NUMBER_WORDS = re.compile(
    rf"\b(?P<whole>(?:{_UNDER_100}|a(?= {_LARGE}))"
    rf"(?: {_LARGE}(?:(?: and)? {_UNDER_100})?){{0,8}})"
    rf"(?:(?P<half> and a half)|[ -](?P<part>{'|'.join(_DENOMINATORS)})s?\b)?"
    r"(?! (?:of|that|which|where|with|point)\b)",
    re.IGNORECASE | re.ASCII,
)


def in_digits(words: re.Match[str]) -> str:
    """Write a match of `NUMBER_WORDS` in digits: "two thirds" is "2/3"."""
    total = group = 0
    for word in re.split("[ -]", words["whole"].lower()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0
        else:
            group += _VALUES.get(word, 0)
    if words["part"]:
        return f"{total + group}/{_DENOMINATORS[words['part'].lower()]}"
    return f"{total + group}{'.5' if words['half'] else ''}"


# Numbers in digits

_MAX_NUMERAL_CHARS = 400
_MAX_EXPONENT = 308
_REPEATING_DIGITS = 16

_MULTIPLIERS = _SCALES | {"hundred": 100, "k": 10**3, "m": 10**6, "bn": 10**9}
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
    rf"(?P<scale> (?ai:hundred|{'|'.join(_SCALES)})\b|(?:k|M|bn)\b)?"
)
# Powers, roots, clock times, dates and decimal commas would be misread as their first digits.
_CONTINUES_AFTER = re.compile(r" ?(?:\^|√|π|\\(?:sqrt|pi|frac|overline)|pi\b)|[:,./]\d|\.\\|[xy]\b")
_STARTS_EARLIER = re.compile(r"(?:[\^√]|\\sqrt|\\[dt]?frac|\})[{(]?$|\d[:,./]$")


@dataclass(frozen=True)
class Numeral:
    """A number in a text. `value` is None if it is too large or is part of something else."""

    value: str | None
    before: str
    after: str


def normalise_numbers(text: str) -> str:
    """Rewrite fractions, powers and operators in the one form that `find_numerals` expects."""
    text = _TEX_FRACTION.sub(lambda m: f" {m[1] or ''}{m[2] or m[3]}/{m[4] or m[5]}", text)
    text = re.sub(r" ?([¼-¾⅐-⅞])", lambda m: " " + unicodedata.normalize("NFKC", m[1]), text)
    text = re.sub(r"[⁰¹²³⁴-⁹⁻]+", lambda m: "^" + m[0].translate(SUPERSCRIPTS), text).strip()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def find_numerals(text: str) -> list[Numeral]:
    """Find the numbers in a short, normalised text, skipping a unit's exponent, as in m^2."""
    found = []
    for match in _NUMERAL.finditer(text):
        before, after = text[: match.start()], text[match.end() :]
        if re.search(r"[A-Za-z]\^\{?$", before[-3:]):
            continue
        partial = _CONTINUES_AFTER.match(after) or _STARTS_EARLIER.search(before[-8:])
        found.append(Numeral(None if partial else _value(match), before, after))
    return found


def terminates(value: Fraction) -> bool:
    """Whether the value has a finite decimal expansion."""
    return pow(10, value.denominator.bit_length(), value.denominator) == 0


def _value(match: re.Match[str]) -> str | None:
    if len(match[0]) > _MAX_NUMERAL_CHARS:
        return None
    if match[0].isdecimal():
        return str(int(match[0]))
    exponent = int(match["e"] or match["power"] or 0)
    whole, top, bottom = (
        Fraction(re.sub("[, ]", "", digits))
        for digits in (match["whole"] or "0", match["top"], match["bottom"] or "1")
    )
    if bottom == 0 or abs(exponent) > _MAX_EXPONENT:
        return None
    scale = _MULTIPLIERS[match["scale"].strip().lower()] if match["scale"] else 1
    value = (whole + top / bottom) * Fraction(10) ** exponent * scale
    return _decimal(-value if match["sign"] == "-" else value)


def _decimal(value: Fraction) -> str:
    decimals = value.denominator.bit_length() if terminates(value) else _REPEATING_DIGITS
    whole_digits = len(str(abs(int(value))).lstrip("0"))
    context = Context(prec=whole_digits + decimals)
    quotient = context.divide(Decimal(value.numerator), Decimal(value.denominator))
    return format(context.normalize(quotient), "f")


_OPENING_DECIMAL = re.compile(r"^([-+$€£]{0,2})(\d*)\.(\d+)(?![.:/-]?\d)")


def plain_decimal(text: str) -> str:
    """Spell a decimal that starts the text in one way: 12.50 as 12.5, 3.0 as 3 and .5 as 0.5.

    One that comes later may be a version or a section, as in "Python 3.10", and stays.
    """
    return _OPENING_DECIMAL.sub(lambda m: f"{m[1]}{m[2] or 0}.{m[3]}".rstrip("0").rstrip("."), text)
