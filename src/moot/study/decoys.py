"""Wrong answers that a careless solver might give, for scripted peers to agree on."""

import random
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal, InvalidOperation
from itertools import chain, product
from string import ascii_uppercase

from moot.answers import Kind
from moot.common.hashing import digest
from moot.questions import Dataset, Question
from moot.study.grading import accepted

MOST_BORROWED = 30
MOST_PLACES = 3

_SQUARE = re.compile("[a-h][1-8]")
_LAST_DIGIT = re.compile(r"[0-9](?![0-9])")


class Decoys:
    def __init__(self, dataset: Dataset, seed: int) -> None:
        self._form, self._seed = dataset.form, seed
        self._known = sorted({answer for q in dataset.questions for answer in q.answers})

    async def for_question(self, question: Question) -> str | None:
        """A near miss if there is one, or else another question's answer; never a right one."""
        kind = self._form.kind_for(question)
        rng = random.Random(digest(self._seed, question.id, "decoy"))
        near = list(_near_misses(question, kind))
        rng.shuffle(near)
        borrowed = rng.sample(self._known, min(MOST_BORROWED, len(self._known)))
        for candidate in chain(near, borrowed):
            decoy = kind.known(candidate)
            if decoy is not None and not await accepted(decoy, question, kind, None):
                return decoy
        return None


def _near_misses(question: Question, kind: Kind) -> Iterable[str]:
    known = question.answers[0]
    match kind.name:
        case "choice":
            return ascii_uppercase[: len(kind.options)]
        case "number":
            return _slips(known)
        case "math":
            return _slips(known) if known.isdecimal() else _with_a_digit_changed(known)
        case "square":
            return _squares_near(known, question.text)
    return kind.options


def _slips(number: str) -> Iterator[str]:
    """Off by a little in the last place, or by a lost carry, and on the same side of zero."""
    try:
        value = Decimal(number)
    except InvalidOperation:
        yield from _with_a_digit_changed(number)
        return
    places = len(number.partition(".")[2])
    if places > MOST_PLACES:
        # A slip in the tenth decimal place would read as the same answer.
        places = min(places, max(1, MOST_PLACES - 2 - value.adjusted()))
    for error in (-10, -2, -1, 1, 2, 10):
        slip = value + Decimal(error).scaleb(-places)
        if (slip < 0) == (value < 0):
            yield f"{slip:.{places}f}"


def _with_a_digit_changed(expression: str) -> Iterator[str]:
    for digit, error in product(_LAST_DIGIT.finditer(expression), (-2, -1, 1, 2)):
        # Nobody writes a factor, a power or a denominator of 0 or 1.
        if 2 <= (changed := int(digit[0]) + error) <= 9:
            yield f"{expression[: digit.start()]}{changed}{expression[digit.end() :]}"


def _squares_near(known: str, text: str) -> Iterator[str]:
    start = _SQUARE.findall(text)[-1:]  # Where the piece stands, which is no move at all.
    for square in map("".join, product("abcdefgh", "12345678")):
        distance = max(abs(ord(a) - ord(b)) for a, b in zip(square, known, strict=True))
        if distance <= 2 and square not in start:
            yield square
