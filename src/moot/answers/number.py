"""Answers that are one number."""

import re
from collections.abc import Sequence
from fractions import Fraction

from moot.answers import prose
from moot.answers.markup import bold_spans, plain_text
from moot.answers.numerals import (
    NUMBER_WORDS,
    Numeral,
    find_numerals,
    in_digits,
    normalise_numbers,
    terminates,
)
from moot.answers.reading import MAX_STATEMENT_CHARS, ShortAnswerKind, Statement, Strength

_OPENING = re.compile(
    r"(?:[ \"'(\[{<~≈=]|about|approx(?:imately|\.)?|roughly|around|exactly|only|a total of"
    r"|[a-z] ?=)*",
    re.IGNORECASE,
)
_UNIT_ONLY = re.compile(r"(?:[%°]?[A-Za-z]{0,3}(?: [a-z/]+){0,2})[ .!\"')\]]*")
_CLAUSE = re.compile(r"(?: (?!because|since)[a-z]+){5}")
_CELL_ENDING = re.compile(r" ?%?\.?")


class Number(ShortAnswerKind):
    """A number, spelled as a plain decimal. A percentage is its face value: 25% is 25."""

    name = "number"

    @property
    def form(self) -> str:
        return "one number"

    @property
    def grammar(self) -> str:
        return '"-"? [0-9]{1,12} ("." [0-9]{1,6} | "/" [1-9] [0-9]{0,5})?'

    def known(self, cell: str) -> str | None:
        if len(cell) > MAX_STATEMENT_CHARS:
            return None
        found = find_numerals(normalise_numbers(plain_text(cell)))
        if found and not found[0].before and _CELL_ENDING.fullmatch(found[0].after):
            return found[0].value
        return None

    def same(self, first: str, second: str) -> bool:
        return first == second or _rounds_to(first, second) or _rounds_to(second, first)

    def read_bare(self, text: str) -> str | None:
        opening = _opening_numeral(_with_digits(text))
        return opening.value if opening and _UNIT_ONLY.fullmatch(opening.after) else None

    def read_statement(self, statement: Statement) -> list[str | None]:
        sentence = _with_digits(prose.first_sentence(statement.text))
        opening = _opening_numeral(sentence)
        if opening and not _is_operand(opening) and not _is_evaluated(opening):
            starts_working = statement.strength is Strength.HEADING and _CLAUSE.match(opening.after)
            return [] if starts_working else _listed_values(opening)
        if statement.strength is Strength.HEADING or prose.refuses(sentence):
            return []
        if opening:
            return _main_values(sentence) if "=" in sentence or "≈" in sentence else [None]
        if statement.strength is Strength.FINAL:
            values = _main_values(normalise_numbers(statement.text))
            return values or _main_values(normalise_numbers(NUMBER_WORDS.sub(in_digits, sentence)))
        return _main_values(sentence)

    def read_conclusion(self, reply: str) -> str | None:
        first, *others = plain_text(reply).split("\n")
        answer_first = self.read_bare(first) if not others or "=" not in others[-1] else None
        return (others and self.read_bare(others[-1])) or answer_first or _concluding_number(reply)


def _with_digits(text: str) -> str:
    """Normalise numbers. Only words at the start become digits, as "one" is also a pronoun."""
    if words := NUMBER_WORDS.search(text):
        before = text[: words.start()]
        if _OPENING.fullmatch(re.sub(r"(?i)(?:negative|minus) $", "", before)):
            rest = text[words.end() :]
            if re.match(r"(?: [a-z]+)? or ", rest):
                rest = NUMBER_WORDS.sub(in_digits, rest, count=1)
            text = before + in_digits(words) + rest
    return normalise_numbers(text)


def _opening_numeral(text: str) -> Numeral | None:
    found = find_numerals(text)
    return found[0] if found and _OPENING.fullmatch(found[0].before) else None


def _is_evaluated(opening: Numeral) -> bool:
    """Whether the number is the left side of a sum, as in "12/4 = 3" but not "3/4 = 75%"."""
    following = find_numerals(opening.after)
    if not following or not _is_result(following[0]) or following[0].after.startswith("%"):
        return False
    return opening.value is None or following[0].before.strip() == "="


def _rounds_to(long: str, short: str) -> bool:
    """Whether `long` is a repeating decimal and `short` is it rounded or cut to enough digits."""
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
    """Return the simple repeating fraction that `value` matches to this many places, if any."""
    simple = value.limit_denominator(10 ** max(0, min(6, places // 2 - 2)))
    repeats = not terminates(simple) and abs(simple - value) <= Fraction(1, 10**places)
    return simple if repeats else None


def _places(decimal: str) -> int:
    return len(decimal.partition(".")[2])


# Picking the answer out of a sentence with several numbers

_OPERATOR = r"(?:[-+*×÷/]|\b(?:x|plus|minus|times|divided by)\b)"
_BEFORE_OPERAND = re.compile(r"(?: ?[-+*×÷^]| x| plus| minus| times| divided by|\)? ?/) ?\(?$")
_OPERATION = re.compile(rf"[%°]?(?: [a-z/]+){{0,3}}?\)? ?(?:{_OPERATOR} ?\(?-?\.?\d|[+×÷]$)")
_EQUALS = re.compile(r"(?:[=≈]|\bequals|\bequal to) ?(?:about |approximately )?$")
_JOINER = re.compile(
    r"(?P<unit>[%°]?(?: [a-z]+){0,2}?)"
    r"(?P<link>,? \(?or(?: maybe| possibly| perhaps)?| and| to|,) "
)
_BEFORE_SIDE_DETAIL = re.compile(
    r"\b(?:after|before|in|for|over|per|each|every|at|on|from|within|during|with|among|between"
    r"|by|than(?: \w+'s)?|all|the|those|these|her|his|their|step|day|week|year|agent"
    r"|(?<!total )out of"
    r"|to (?:buy|fill|cover|reach|travel)) $",
    re.IGNORECASE,
)
_PREDICATE = re.compile(r"(?:\b(?:is|are|was|were|be|total of|get|gives|leaves)|:) $")
_NOT_AN_AMOUNT = re.compile(r"(?:st|nd|rd|th)\b|-[a-z]")
_DENIED = re.compile(r"(?:\bnot|n't(?: be)?|instead of|rather than|\b(?:[Ss]tep|[Aa]gent)) $")
_UNFINISHED = re.compile(
    r"\?$|:$|^(?:first|next|let's|let us|now,? (?:we|let))\b|\b(?:we|I) (?:need|have) to\b",
    re.IGNORECASE,
)
_REASON = re.compile(r"\b(?:because|since|if|when|given|which is)\b[^,]*$", re.IGNORECASE)
_PLEASANTRY = re.compile(r"\b(?:let me know|hope th|would you like|feel free)", re.IGNORECASE)
_LIST_MARK = re.compile(r"^(?:\d[.)]|[-*•]) (?=[A-Za-z])")
_MAX_NUMERALS = 40
_MAX_CLOSING_SENTENCES = 3


def _is_operand(numeral: Numeral) -> bool:
    """Whether the number is an input to some arithmetic."""
    before, after = numeral.before, numeral.after
    follows_operator = _BEFORE_OPERAND.search(before[-12:]) and re.search(r"\d", before[-30:])
    return bool(follows_operator or after.startswith("^") or _OPERATION.match(after))


def _is_result(numeral: Numeral) -> bool:
    """Whether the number stands alone after an equals sign."""
    return bool(_EQUALS.search(numeral.before[-25:])) and not _is_operand(numeral)


def _listed_values(first: Numeral) -> list[str | None]:
    """Return the number's value and that of any listed with it, as in "3 or 4" and "3, 4"."""
    joiner = _JOINER.match(first.after)
    following = find_numerals(first.after[joiner.end() :][: prose.CONTEXT_CHARS]) if joiner else []
    if not joiner or not following or following[0].before:
        return [first.value]
    second = following[0]
    unit, second_unit = joiner["unit"].strip(), re.sub(r"\W*$", "", second.after).strip()
    if joiner["link"] == ",":
        is_aside = bool(second_unit) and not second.after.startswith((",", " or", " and"))
    else:
        converted = unit and second_unit and unit[:3] != second_unit[:3]
        is_aside = bool(converted and "or" in joiner["link"]) or _is_percentage_of(first, second)
    return [first.value] if is_aside else [first.value, second.value]


def _is_percentage_of(first: Numeral, second: Numeral) -> bool:
    if first.value is None or second.value is None:
        return False
    values = sorted((abs(Fraction(first.value)), abs(Fraction(second.value))))
    return "%" in first.after and values[0] * 100 == values[1]


def _main_values(sentence: str, hints: Sequence[set[str | None]] = ()) -> list[str | None]:
    """Return the values that a normalised sentence may give as its answer, one if it is clear.

    Each hint is a set of values that the rest of the reply stresses, as by setting them in bold.
    """
    found = [n for n in find_numerals(sentence)[-_MAX_NUMERALS:] if _is_asserted(n)]
    results = [index for index, n in enumerate(found) if _is_result(n)]
    if results:
        result, *later = found[results[-1] :]
        later_conclusions = [n for n in later if prose.concludes(n.before[len(result.before) :])]
        found = later_conclusions or [result]
    if any(_is_operand(n) for n in found):
        found = [n for n in found if not _is_operand(n) and _PREDICATE.search(n.before[-12:])]
    # In "the sum of 5 and 7 is 12", the pair is no hedge.
    ends_in_result = len(found) > 1 and _PREDICATE.search(found[-1].before[-12:])
    for numeral in [] if ends_in_result else found:
        if len(set(hedge := _listed_values(numeral))) > 1:
            return hedge
    for narrowed in (
        *([n for n in found if n.value in hint] for hint in hints),
        [n for n in found if not _BEFORE_SIDE_DETAIL.search(n.before[-20:]) and not _is_aside(n)],
        [n for n in found if _PREDICATE.search(n.before[-12:])],
    ):
        if len({n.value for n in narrowed}) == 1:
            return [narrowed[0].value]
    return [n.value for n in found]


def _is_asserted(numeral: Numeral) -> bool:
    prefix = numeral.before[-prose.CONTEXT_CHARS :]
    rejected = _NOT_AN_AMOUNT.match(numeral.after) or _DENIED.search(prefix)
    return not (rejected or prose.quotes_or_supposes(prefix))


def _is_aside(numeral: Numeral) -> bool:
    in_brackets = numeral.before.count("(") > numeral.before.count(")")
    return in_brackets or bool(_REASON.search(numeral.before[-prose.CONTEXT_CHARS :]))


def _concluding_number(reply: str) -> str | None:
    """Return the number that the reply's last sentences arrive at."""
    text, last_bold = plain_text(reply), "".join(bold_spans(reply)[-1:])
    sentences = [normalise_numbers(_LIST_MARK.sub("", s)) for s in prose.split_sentences(text)]
    bold = {numeral.value for numeral in find_numerals(normalise_numbers(last_bold))}
    for skipped, sentence in enumerate(reversed(sentences[-_MAX_CLOSING_SENTENCES:])):
        if _PLEASANTRY.search(sentence):
            continue
        if prose.refuses(sentence) or (_UNFINISHED.search(sentence) and "=" not in sentence):
            return None
        earlier = sentences[: -skipped - 1]
        if values := _main_values(sentence, (bold, _last_result(earlier))):
            return values[0] if len(set(values)) == 1 else None
        if NUMBER_WORDS.search(sentence) or any(map(_is_operand, find_numerals(sentence))):
            return None
    return None


def _last_result(sentences: Sequence[str]) -> set[str | None]:
    for sentence in reversed(sentences):
        if results := [n for n in find_numerals(sentence) if _is_result(n)]:
            return {results[-1].value}
    return set()
