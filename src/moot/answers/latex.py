"""Normalise LaTeX answers, and compare those that need no algebra."""

import re
from fractions import Fraction

from moot.answers.markup import SUPERSCRIPTS, plain_text
from moot.answers.numerals import NUMBER_WORDS, in_digits
from moot.answers.reading import MAX_STATEMENT_CHARS

_NOTATION = (
    r"(?:[pbv]?matrix|array|cases|sqrt|pi|log|ln|exp|mod|infinity"
    r"|(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?)"
)
# Two or three letters are a product of variables unless they are listed here.
PROSE_WORD = (
    rf"(?<![\w\\])(?!{_NOTATION}\b)(?:[A-Za-z][a-z]{{3,20}}|(?i:the|is|are|of|in|to|so|we|it|as|at"
    r"|be|by|if|on|no|not|for|has|had|was|get|per|can|she|he|all|our|its|sum|you|day|way|men"
    r"|cm|mm|km|kg|mg|ml|ft|yd|lbs?|oz|mph|sq|deg|hrs?))\b(?![{_])"
)

_ROW_BREAK = "⏎"
_MATRIX = re.compile(
    r"(\\{1,2})begin\{(?:[pbv]?matrix|array|cases)\}(?:(?!begin).){0,900}?\\end", re.S
)
_SHORT_UNIT = re.compile(
    r"(?<=[\d}])(?:\\?[ ,;~]){0,3}\\(?:text|mathrm|mbox)\{[ ~]?[mgshLNJWV](?:/[a-z]{1,2})?\}"
)
_SYMBOLS = {
    "π": r"\pi ",
    "∞": r"\infty ",
    "×": r"\times ",
    "·": r"\cdot ",
    "÷": "/",
    "±": r"\pm ",
    "≤": r"\le ",
    "≥": r"\ge ",
    "≠": r"\ne ",
    "∪": r"\cup ",
    "∈": r"\in ",
    "√": r"\sqrt ",
    "≈": r"\approx ",
    "θ": r"\theta ",
    "°": r"^\circ ",
    "∅": r"\emptyset ",
    "~": " ",
    "½": r"\frac{1}{2}",
    "¼": r"\frac{1}{4}",
    "¾": r"\frac{3}{4}",
    _ROW_BREAK: r" \\ ",
}
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\s+", " "),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\[bB]igg?[lr]?\b|\\(?:left|right)(?![a-z])", ""),
        (r"(?<![A-Za-z\\])(sqrt|pi)(?![a-z])", r"\\\1"),
        (r"\\sqrt ?(?:\(([^()]*)\)|(?<= )(\d+)|(\w))", r"\\sqrt{\1\2\3}"),
        (r"\\frac ?(\d) ?", r"\\frac{\1}"),
        (r"(\\frac\{[^{}]*\}) ?(\w)", r"\1{\2}"),
        (r"\^\{\\circ\}", r"^\\circ"),
        (r"(?<=\d) percent\b", "%"),
        (r"(?<=\d)(?:\^\{)?(?:st|nd|rd|th)\b(?:(?<=\{..)\})?$", ""),
        (r"(?<=[^ ]) ?\\approx ?-?[\d.]+$|^\\approx|^=", ""),
        (r"(?<=[\d})\]]),? (?:and|or) (?=[-\d\\(\[]|[a-z] ?=)", ", "),
        (
            r"(?:(?<=[\d})\]%])|(?<=\\pi)|(?<=\\circ))"
            rf"(?: (?!(?:thousand|[mb]illion|factorial|squared|cubed)\b){PROSE_WORD}"
            r"(?:/[a-z]{1,6})?(?:\^\{?[23]\}?)?){1,6}$",
            "",
        ),
        (r"^[ :]+|[ .,;]+$", ""),
    ]
]
_MAX_PASSES = 6
_RATIONAL = re.compile(
    r"(?P<sign>[-+]?)(?:(?P<decimal>\d*\.?\d+)|(?P<over>-?\d+)/(?P<under>\d+)"
    r"|(?P<whole>\d*)\\frac\{(?P<top>-?\d+)\}\{(?P<bottom>\d+)\})(?P<percent>%?)"
)
_REPEATING = re.compile(r"(?<!\d)(\d*)\.(\d*)\\(?:overline|bar)\{(\d+)\}")
_ASSIGNMENT = re.compile(r"^(?:[A-Za-z]|\\[a-z]+)(?:=|\\in(?![ft]))(?=[^=]+$)")
_IN_BASE = re.compile(r"([\dA-F.]+)(?:_\{?(\d+)\}?)?")
_PHRASE = re.compile(r"[^\W\d_]{4,}|yes|no|odd")


def protect_math(text: str) -> str:
    """Rewrite the parts that `strip_markup` would damage: matrix rows, ** and short units."""
    text = _MATRIX.sub(lambda m: " ".join(m[0].replace(m[1] * 2, _ROW_BREAK).split()), text)
    text = text.replace("\\\\", "\\") if _is_escaped_twice(text) else text
    text = re.sub(r"(?:(?<=\b[a-z])|(?<=\d[a-z])|(?<=\)))\*\*(?=\d)", "^", text)
    return _SHORT_UNIT.sub(" units", text)


def _is_escaped_twice(text: str) -> bool:
    """Whether LaTeX is written as it would be in a JSON string, though it is not in one."""
    return "\\\\boxed" in text and '"' not in text


def canonical_latex(text: str) -> str | None:
    """Return the expression as tidy LaTeX without delimiters or units, or None if there is none."""
    for _ in range(_MAX_PASSES):
        if len(text) > MAX_STATEMENT_CHARS:
            break
        before, text = text, _tidy(text)
        if text == before:
            return text if re.search(r"\w|\\\{", text) else None
    return None


def _tidy(text: str) -> str:
    text = plain_text(protect_math(text)).translate(str.maketrans(_SYMBOLS))
    text = re.sub("[⁰¹²³⁴-⁹⁻]+", lambda m: f"^{{{m[0].translate(SUPERSCRIPTS)}}}", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    if words := NUMBER_WORDS.fullmatch(text):
        return in_digits(words)
    if re.fullmatch(r"-?[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+)(?:\.\d+)?", text):
        return re.sub("[, ]", "", text)
    return text


def for_parser(answer: str) -> str:
    """Rewrite a canonical answer into the notation that the LaTeX parser accepts."""
    answer = re.sub(r"(?<![\d.])(\d+) (\d+)/(\d+)", r"\1\\frac{\2}{\3}", answer)
    answer = re.sub(r"^(-?[\d.]+)[eE]\+?(-?\d+)$", r"\1\\times 10^{\2}", answer)
    answer = _REPEATING.sub(_as_fraction, answer)
    return re.sub(r" ?\^\\circ", "", answer).replace("%", r"\%")


def _as_fraction(repeating: re.Match[str]) -> str:
    whole, fixed, period = repeating.groups()
    top = int(whole + fixed + period) - int(whole + fixed or 0)
    return rf"\frac{{{top}}}{{{'9' * len(period)}{'0' * len(fixed)}}}"


def same_without_algebra(first: str, second: str) -> bool | None:
    """Whether two canonical answers are equivalent, or None if it takes algebra to tell."""
    one, other = _compact(first), _compact(second)
    if ("=" in one) != ("=" in other) or (r"\in" in one) != (r"\in" in other):
        one, other = _ASSIGNMENT.sub("", one), _ASSIGNMENT.sub("", other)
    if one == other:
        return True
    # As products of variables, "east" and "seat" would be equal.
    if _PHRASE.fullmatch(one.lower()) and _PHRASE.fullmatch(other.lower()):
        return one.casefold() == other.casefold()
    in_base, other_in_base = _IN_BASE.fullmatch(one), _IN_BASE.fullmatch(other)
    if in_base and other_in_base and (in_base[2] or other_in_base[2]):
        return in_base[1] == other_in_base[1] and len({in_base[2], other_in_base[2]} - {None}) == 1
    return _same_rational(one, other)


def _compact(answer: str) -> str:
    text = for_parser(answer).replace(" ", "").replace(r"\%", "%")
    return re.sub(r"(?<=[\^_])\{(\w)\}(?!\w)|^\(([A-Za-z])\)$", r"\1\2", text)


def _same_rational(first: str, second: str) -> bool | None:
    one, other = _rational(first), _rational(second)
    if one is None or other is None:
        return None
    if first.endswith("%") != second.endswith("%"):
        percent, number = (one, other) if first.endswith("%") else (other, one)
        return number in (percent, percent / 100)
    may_be_rounded = re.search(r"\.\d{6}", f"{first} {second}") and abs(one - other) < 1e-5
    return one == other or (None if may_be_rounded else False)


def _rational(text: str) -> Fraction | None:
    match = _RATIONAL.fullmatch(text) if len(text) <= MAX_STATEMENT_CHARS else None
    if not match or not (bottom := int(match["under"] or match["bottom"] or 1)):
        return None
    top = Fraction(match["decimal"] or match["over"] or match["top"])
    return (int(match["whole"] or 0) + top / bottom) * (-1 if match["sign"] == "-" else 1)
