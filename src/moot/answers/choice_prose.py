"""Tells which option a reply favours when it states no answer."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from moot.answers.mentions import Mention, mentions
from moot.answers.sentences import sentences
from moot.answers.stance import concludes, disowns, endorses, refuses

_DENIED_BEFORE = re.compile(
    r"(?:\b(?:not|never|neither|nor|unlike|than|instead of|except|eliminat\w+|exclud\w+|reject\w*"
    r"|rul\w+ out|from)|n't(?: be)?) (?:be |the |an? )?$",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    r"[\"')]?(?:(?:,| and| or) \(?\w\)?){0,4}[ .:,—(-]*(?:(?:this|it|which) )?"
    r"(?:(?:is|are|was|seems|can be|would be|does) )?(?:also |clearly )?"
    r"(?:not|no|incorrect|wrong|false|too|unlikely|ruled out|eliminated|\w+n't|cannot)\b",
    re.IGNORECASE,
)
_PRAISED_AFTER = re.compile(
    r"[\"')]?[ .:,—(-]*(?:(?:this|which) )?(?:(?:is|seems|would be|must be|as) )?(?:the |my )?"
    r"(?:\w+ly )?(?:correct|right|best|(?:final )?answer|most (?:likely|accurate|appropriate))\b",
    re.IGNORECASE,
)
_PREDICATE = re.compile(r"(?:\b(?:is|are|be|it's|with|choose|select|pick):?|=) [\"']?$")
_LISTING = re.compile(r" |,? (?:or|and|nor) (?:\w+ )?|, ")
_NEAR = 160


@dataclass(frozen=True)
class _Claim:
    letter: str
    by_letter: bool
    praised: bool
    predicate: bool


def favoured_letters(sentence: str, wordings: Mapping[str, str]) -> list[str]:
    """The options that the sentence puts forward."""
    return [claim.letter for claim in _claims(sentence, wordings)]


def concluding_letter(text: str, wordings: Mapping[str, str]) -> str | None:
    """The option that plain text settles on."""
    said = sentences(text)
    claims = [_claims(sentence, wordings) for sentence in said]
    if not any(claims) or (refuses(said[-1]) and not claims[-1]):
        return None
    everywhere = [claim for in_sentence in claims for claim in in_sentence]
    place = max(place for place, in_sentence in enumerate(claims) if in_sentence)
    last, closing = claims[place], place >= len(said) - 2
    lettered = [claim for claim in everywhere if claim.by_letter]
    earlier = {claim.letter for in_sentence in claims[:-1] for claim in in_sentence}
    returns = len(earlier) > 1 and " is the " in said[-1]
    for evidence in (
        last if closing and concludes(said[place]) else [],
        [claim for claim in everywhere if claim.praised],
        [claim for claim in lettered if claim.predicate],
        [claim for claim in last if closing and claim.predicate and len(last) == 1],
        [claim for claim in claims[-1] if returns and claim.by_letter and claim.letter in earlier],
        everywhere if closing or claims[0] or lettered else [],
    ):
        if len({claim.letter for claim in evidence}) == 1:
            return evidence[0].letter
    return None


def _claims(sentence: str, wordings: Mapping[str, str]) -> list[_Claim]:
    if sentence.endswith("?"):
        return []
    found = [m for m in mentions(sentence, wordings) if m.letter in wordings]
    asserted = list(_asserted(found, sentence, wordings))
    named = [m for m in asserted if m.by_letter] or asserted
    hedges = len({m.letter for m in asserted}) > 1 and re.search(r"\bor\b", sentence)
    return [
        _Claim(
            mention.letter,
            mention.by_letter,
            praised=not hedges and bool(_PRAISED_AFTER.match(sentence, mention.end)),
            predicate=not hedges and bool(_PREDICATE.search(_lead(mention, sentence))),
        )
        for mention in (asserted if hedges else named)
    ]


def _asserted(
    found: list[Mention], sentence: str, wordings: Mapping[str, str]
) -> Iterator[Mention]:
    """The mentions that are not denied. The denial in "unlike A, C or D" covers the whole list."""
    denied_until = None
    for mention in found:
        listed = denied_until and _LISTING.fullmatch(sentence, denied_until, mention.start)
        new_subject = sentence.startswith((" is ", " has "), mention.end)
        if (listed and not new_subject) or _DENIED_BEFORE.search(_lead(mention, sentence)):
            denied_until = mention.end
        elif _is_asserted(mention, sentence, wordings[mention.letter]):
            yield mention


def _is_asserted(mention: Mention, sentence: str, option: str) -> bool:
    lead = _lead(mention, sentence)
    if _DENIED_AFTER.match(sentence, mention.end):
        return False
    # A short number turns up in the working by chance.
    by_chance = not mention.by_letter and not re.search(r"[^\W\d]", option)
    if by_chance and re.match(r" ?[-+*/×=^:]|\)", sentence[mention.end : mention.end + 2]):
        return False
    return not disowns(lead) or endorses(sentence[mention.end : mention.end + _NEAR])


def _lead(mention: Mention, sentence: str) -> str:
    return sentence[max(0, mention.start - _NEAR) : mention.start]
