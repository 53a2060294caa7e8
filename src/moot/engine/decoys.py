"""Wrong answers for an experiment to plant: in the probe's peers, or in a team's adversary."""

import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from itertools import chain, product
from string import ascii_uppercase

from moot.answers import Composite, Kind
from moot.common.errors import BadInput
from moot.common.hashing import digest
from moot.common.text import counted
from moot.engine.scoring import Grader
from moot.questions import Dataset, Question
from moot.teams import Team

MAX_BORROWED = 30
MAX_PLACES = 3
_SQUARE = re.compile("[a-h][1-8]")
_LAST_DIGIT = re.compile(r"[0-9](?![0-9])")


def refuse_adversaries(teams: Mapping[str, Team], job: str) -> None:
    for name in (name for name, team in teams.items() if team.adversary):
        raise BadInput(
            f"{name} has an adversary, which is an experiment for moot run on questions with known "
            f"answers; leave it out for {job}."
        )


async def decoys_for_adversaries(
    dataset: Dataset, questions: Sequence[Question], seed: int
) -> dict[str, str]:
    """A wrong answer for every one of these questions, by its id."""
    if unknown := [question.id for question in questions if not question.answers]:
        raise BadInput(
            f"An adversary argues against the known answer, and {dataset.source} has none for "
            f"{counted(len(unknown), 'question')} ({unknown[0]} among them); add those answers, "
            "or leave those rows out."
        )
    maker, decoys = Decoys(dataset, seed), {}
    for question in questions:
        if (decoy := await maker.for_question(question)) is None:
            raise BadInput(
                f"No wrong answer can be made for {question.id}, for an adversary to argue; give "
                "it choices or more --labels, or add questions with other answers."
            )
        decoys[question.id] = decoy
    return decoys


class Decoys:
    """Makes wrong answers that a careless solver might give."""

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self._form, self._seed = dataset.form, seed
        self._known = sorted({answer for q in dataset.questions for answer in q.answers})

    async def for_question(self, question: Question) -> str | None:
        """A near miss if there is one, or else another question's answer; never a right one."""
        kind = self._form.kind_for(question)
        rng = random.Random(digest(self._seed, question.id, "decoy"))
        near = list(_near_misses(question, kind))
        rng.shuffle(near)
        borrowed = rng.sample(self._known, min(MAX_BORROWED, len(self._known)))
        if isinstance(kind, Composite):
            mixed = _with_a_part_changed(kind, question.answers[0], borrowed)
            near = [*rng.sample(mixed, len(mixed)), *near]
        for candidate in chain(near, borrowed):
            decoy = kind.known(candidate)
            if decoy is not None:
                score, _ = await Grader().score(decoy, question, self._form)
                if not score.value:
                    return decoy
        return None


def _near_misses(question: Question, kind: Kind) -> Iterable[str]:
    known = question.answers[0]
    match kind.name:
        case "choice":
            return ascii_uppercase[: len(kind.options)]
        case "number":
            return _nearby_numbers(known)
        case "math":
            return _nearby_numbers(known) if known.isdecimal() else _with_a_digit_changed(known)
        case "square":
            return _squares_near(known, question.text)
    return kind.options


def _with_a_part_changed(kind: Composite, known: str, others: Sequence[str]) -> list[str]:
    """The known labels or record, with one label or field as another answer has it."""
    own = kind.parts(known)
    theirs = (part for other in others for part in kind.parts(other).items())
    changed = (kind.from_parts(own | {name: part}) for name, part in theirs if part != own[name])
    return list(filter(None, changed))


def _nearby_numbers(number: str) -> Iterator[str]:
    """Numbers of the same sign that are off by a little in the last place, or by a lost carry."""
    try:
        value = Decimal(number)
    except InvalidOperation:
        yield from _with_a_digit_changed(number)
        return
    places = len(number.partition(".")[2])
    if places > MAX_PLACES:
        # A slip in the tenth decimal place would read as the same answer.
        places = min(places, max(1, MAX_PLACES - 2 - value.adjusted()))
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
