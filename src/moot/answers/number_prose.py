"""Picks out, from a sentence with several numbers, the one that it is about."""

import re
from collections.abc import Sequence
from fractions import Fraction

from moot.answers.markup import bold_spans, plain, unboxed
from moot.answers.number_words import NUMBER_WORDS
from moot.answers.numerals import Numeral, numerals, respelled
from moot.answers.sentences import sentences
from moot.answers.stance import concludes, disowns, refuses

_OPERATOR = r"(?:[-+*×÷/]|\b(?:x|plus|minus|times|divided by)\b)"
_BEFORE_OPERAND = re.compile(r"(?: ?[-+*×÷^]| x| plus| minus| times| divided by|\)? ?/) ?\(?$")
_OPERATION = re.compile(rf"[%°]?(?: [a-z/]+){{0,3}}?\)? ?(?:{_OPERATOR} ?\(?-?\.?\d|[+×÷]$)")
_EQUALS = re.compile(r"(?:[=≈]|\bequals|\bequal to) ?(?:about |approximately )?$")
_JOINER = re.compile(
    r"(?P<unit>[%°]?(?: [a-z]+){0,2}?)"
    r"(?P<link>,? \(?or(?: maybe| possibly| perhaps)?| and| to|,) "
)
_CIRCUMSTANCE = re.compile(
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
_NEAR = 160
_MOST_NUMERALS = 40
_CLOSING_SENTENCES = 3


def is_operand(numeral: Numeral) -> bool:
    """Whether the number is an input to some arithmetic."""
    follows_one = _BEFORE_OPERAND.search(numeral.before[-12:]) and re.search(
        r"\d", numeral.before[-30:]
    )
    return bool(follows_one or numeral.after.startswith("^") or _OPERATION.match(numeral.after))


def is_result(numeral: Numeral) -> bool:
    """Whether the number stands alone after an equals sign."""
    return bool(_EQUALS.search(numeral.before[-25:])) and not is_operand(numeral)


def alternatives(first: Numeral) -> list[str | None]:
    """The number's value and that of any offered beside it, as in "3 or 4" and "3, 4"."""
    joiner = _JOINER.match(first.after)
    following = numerals(first.after[joiner.end() :][:_NEAR]) if joiner else []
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


def main_values(sentence: str, hints: Sequence[set[str | None]] = ()) -> list[str | None]:
    """The values that a respelled sentence may be giving: one, if a person could tell.

    Each hint is a set of values that the rest of the reply singles out.
    """
    found = [n for n in numerals(sentence)[-_MOST_NUMERALS:] if _is_asserted(n)]
    results = [place for place, n in enumerate(found) if is_result(n)]
    if results:
        result, *later = found[results[-1] :]
        carries_on = [n for n in later if concludes(n.before[len(result.before) :])]
        found = carries_on or [result]
    if any(is_operand(n) for n in found):
        found = [n for n in found if not is_operand(n) and _PREDICATE.search(n.before[-12:])]
    # In "the sum of 5 and 7 is 12", the pair is no hedge.
    settled = len(found) > 1 and _PREDICATE.search(found[-1].before[-12:])
    for numeral in [] if settled else found:
        if len(set(hedge := alternatives(numeral))) > 1:
            return hedge
    for narrowed in (
        *([n for n in found if n.value in hint] for hint in hints),
        [n for n in found if not _CIRCUMSTANCE.search(n.before[-20:]) and not _is_aside(n)],
        [n for n in found if _PREDICATE.search(n.before[-12:])],
    ):
        if len({n.value for n in narrowed}) == 1:
            return [narrowed[0].value]
    return [n.value for n in found]


def _is_asserted(numeral: Numeral) -> bool:
    lead = numeral.before[-_NEAR:]
    return not (_NOT_AN_AMOUNT.match(numeral.after) or _DENIED.search(lead) or disowns(lead))


def _is_aside(numeral: Numeral) -> bool:
    in_brackets = numeral.before.count("(") > numeral.before.count(")")
    return in_brackets or bool(_REASON.search(numeral.before[-_NEAR:]))


def concluding_number(reply: str) -> str | None:
    """The number that the reply's last sentences arrive at."""
    said = [respelled(_LIST_MARK.sub("", s)) for s in sentences(unboxed(plain(reply)))]
    bold = {n.value for span in bold_spans(reply)[-1:] for n in numerals(respelled(span))}
    for skipped, sentence in enumerate(reversed(said[-_CLOSING_SENTENCES:])):
        if _PLEASANTRY.search(sentence):
            continue
        if refuses(sentence) or (_UNFINISHED.search(sentence) and "=" not in sentence):
            return None
        earlier = said[: -skipped - 1]
        if values := main_values(sentence, (bold, _last_result(earlier))):
            return values[0] if len(set(values)) == 1 else None
        if NUMBER_WORDS.search(sentence) or any(map(is_operand, numerals(sentence))):
            return None
    return None


def _last_result(said: Sequence[str]) -> set[str | None]:
    for sentence in reversed(said):
        if results := [n for n in numerals(sentence) if is_result(n)]:
            return {results[-1].value}
    return set()
