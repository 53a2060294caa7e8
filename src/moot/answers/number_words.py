"""Reads numbers that are written out in English."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), start=2)
}
_PARTS = {"half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "tenth": 10}
SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

_WORD = rf"(?:{'|'.join(_VALUES)})\b"
_LARGE = rf"(?:hundred|{'|'.join(SCALES)})\b"
_UNDER_100 = rf"(?:(?:{_TENS.replace(' ', '|')})[ -])?{_WORD}"
NUMBER_WORDS = re.compile(
    rf"\b(?P<whole>(?:{_UNDER_100}|a(?= {_LARGE}))"
    rf"(?: {_LARGE}(?:(?: and)? {_UNDER_100})?){{0,8}})"
    rf"(?:(?P<half> and a half)|[ -](?P<part>{'|'.join(_PARTS)})s?\b)?"
    r"(?! (?:of|that|which|where|with|point)\b)",
    re.IGNORECASE | re.ASCII,
)


def in_digits(words: re.Match[str]) -> str:
    """A match of `NUMBER_WORDS` as digits: "two thirds" is "2/3"."""
    total = group = 0
    for word in re.split("[ -]", words["whole"].lower()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
        else:
            group += _VALUES.get(word, 0)
    if words["part"]:
        return f"{total + group}/{_PARTS[words['part'].lower()]}"
    return f"{total + group}{'.5' if words['half'] else ''}"
