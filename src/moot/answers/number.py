"""Answers that are one number."""

import re
from fractions import Fraction

from moot.answers.markup import plain, unboxed
from moot.answers.number_prose import (
    alternatives,
    concluding_number,
    is_operand,
    is_result,
    main_values,
)
from moot.answers.number_words import NUMBER_WORDS, in_digits
from moot.answers.numerals import Numeral, numerals, respelled, terminates
from moot.answers.reading import StatedKind
from moot.answers.sentences import first_sentence
from moot.answers.stance import refuses
from moot.answers.statements import LONGEST_STATEMENT, Force, Statement

_OPENING = re.compile(
    r"(?:[ \"'(\[{<~≈=]|about|approx(?:imately|\.)?|roughly|around|exactly|only|a total of"
    r"|[a-z] ?=)*",
    re.IGNORECASE,
)
_UNIT_ONLY = re.compile(r"(?:[%°]?[A-Za-z]{0,3}(?: [a-z/]+){0,2})[ .!\"')\]]*")
_CLAUSE = re.compile(r"(?: (?!because|since)[a-z]+){5}")
_CELL_ENDING = re.compile(r" ?%?\.?")


class Number(StatedKind):
    """A number, spelled as a plain decimal. A percentage is its face value: 25% is 25."""

    name = "number"

    @property
    def form(self) -> str:
        return "one number"

    @property
    def grammar(self) -> str:
        return '"-"? [0-9]{1,12} ("." [0-9]{1,6} | "/" [1-9] [0-9]{0,5})?'

    def known(self, cell: str) -> str | None:
        if len(cell) > LONGEST_STATEMENT:
            return None
        found = numerals(respelled(unboxed(plain(cell))))
        if found and not found[0].before and _CELL_ENDING.fullmatch(found[0].after):
            return found[0].value
        return None

    def same(self, first: str, second: str) -> bool:
        return first == second or _rounds_to(first, second) or _rounds_to(second, first)

    def bare(self, text: str) -> str | None:
        opening = _opening_numeral(_in_figures(text))
        return opening.value if opening and _UNIT_ONLY.fullmatch(opening.after) else None

    def offered(self, statement: Statement) -> list[str | None]:
        sentence = _in_figures(first_sentence(statement.text))
        opening = _opening_numeral(sentence)
        if opening and not is_operand(opening) and not _is_evaluated(opening):
            starts_working = statement.force is Force.HEADING and _CLAUSE.match(opening.after)
            return [] if starts_working else alternatives(opening)
        if statement.force is Force.HEADING or refuses(sentence):
            return []
        if opening:
            return main_values(sentence) if "=" in sentence or "≈" in sentence else [None]
        if statement.force is Force.FINAL:
            return main_values(respelled(statement.text)) or main_values(
                respelled(NUMBER_WORDS.sub(in_digits, sentence))
            )
        return main_values(sentence)

    def concluded(self, reply: str) -> str | None:
        first, *others = unboxed(plain(reply)).split("\n")
        answer_first = self.bare(first) if not others or "=" not in others[-1] else None
        return (others and self.bare(others[-1])) or answer_first or concluding_number(reply)


def _in_figures(text: str) -> str:
    """Respelled text. Only opening words become digits, since "one" is also a pronoun."""
    if words := NUMBER_WORDS.search(text):
        before = text[: words.start()]
        if _OPENING.fullmatch(re.sub(r"(?i)(?:negative|minus) $", "", before)):
            rest = text[words.end() :]
            if re.match(r"(?: [a-z]+)? or ", rest):
                rest = NUMBER_WORDS.sub(in_digits, rest, count=1)
            text = before + in_digits(words) + rest
    return respelled(text)


def _opening_numeral(text: str) -> Numeral | None:
    found = numerals(text)
    return found[0] if found and _OPENING.fullmatch(found[0].before) else None


def _is_evaluated(opening: Numeral) -> bool:
    """Whether the number is the left side of a sum, as in "12/4 = 3" but not "3/4 = 75%"."""
    following = numerals(opening.after)
    if not following or not is_result(following[0]) or following[0].after.startswith("%"):
        return False
    return opening.value is None or following[0].before.strip() == "="


def _rounds_to(long: str, short: str) -> bool:
    """Whether `long` spells a repeating decimal, and `short` gives enough of its digits."""
    if "." not in short:
        return False
    try:
        value, rounded = Fraction(long), Fraction(short)
    except (ValueError, ZeroDivisionError):
        return False
    if (simple := _repeating(value, _places(long))) is None:
        return False
    places, significant = _places(short), len(short.replace(".", "").lstrip("-0"))
    if places == 0 or significant < (3 if places == 1 else 2):
        return False
    step = Fraction(1, 10**places)
    # The fraction itself counts too, since `long` may have rounded its last digit either way.
    return any(
        (places >= 3 and int(exact / step) * step == rounded) or abs(exact - rounded) <= step / 2
        for exact in (value, simple)
    )


def _repeating(value: Fraction, places: int) -> Fraction | None:
    """The simple fraction that never ends, if these many decimal places are those of one."""
    simple = value.limit_denominator(10 ** max(0, min(6, places // 2 - 2)))
    repeats = not terminates(simple) and abs(simple - value) <= Fraction(1, 10**places)
    return simple if repeats else None


def _places(decimal: str) -> int:
    return len(decimal.partition(".")[2])
