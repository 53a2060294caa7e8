"""Answers that are a mathematical expression."""

import asyncio
import re

from moot.answers.markup import BOX_CLOSE, BOX_OPEN, plain, unboxed
from moot.answers.math_pool import shared_pool
from moot.answers.math_prose import concluding_expression, prose_words, stated_part
from moot.answers.math_spelling import canonical, for_parser, plainly_same, shielded
from moot.answers.reading import StatedKind
from moot.answers.sentences import first_sentence
from moot.answers.stance import refuses
from moot.answers.statements import Force, Statement

_BETWEEN_BOXES = re.compile(rf"{BOX_CLOSE} ?(?:,|,? ?and) ?(?:[a-z] ?= ?)?{BOX_OPEN}")
_EMPTY_SET = re.compile(r"(?:no (?:real )?solutions?|undefined|none)\W*", re.IGNORECASE)
_CHECKING = re.compile(r"\b((?:check|verify|test|confirm)(?:ing)? \w+) answer\b", re.IGNORECASE)
_MOST_WORDS = 2


class Math(StatedKind):
    """An expression, spelled as LaTeX. Equivalent spellings are the same answer."""

    name = "math"
    slow = True

    @property
    def form(self) -> str:
        return "one exact, simplified value or expression, in LaTeX"

    def known(self, cell: str) -> str | None:
        return canonical(cell)

    def same(self, first: str, second: str) -> bool:
        if (verdict := plainly_same(first, second)) is not None:
            return verdict
        return all(shared_pool().check(*step).result() for step in _checks(first, second))

    async def matches(self, first: str, second: str) -> bool:
        """`same`, without holding one of the event loop's threads while a worker is busy."""
        if (verdict := plainly_same(first, second)) is not None:
            return verdict
        for step in _checks(first, second):
            if not await asyncio.wrap_future(shared_pool().check(*step)):
                return False
        return True

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        # What follows "check our answer:" is working.
        reply = _CHECKING.sub(r"\1 work", shielded(reply))
        # Boxes side by side are the parts of one answer, such as two roots.
        joined, joins = _BETWEEN_BOXES.subn(", ", plain(reply))
        return super().read(joined if joins else reply, cut_off=cut_off)

    def bare(self, text: str) -> str | None:
        answer = canonical(text)
        return answer if answer and answer != "X" and not prose_words(answer) else None

    def offered(self, statement: Statement) -> list[str | None]:
        # The mark in "5! \cdot 2" ends no sentence.
        sentence = first_sentence(re.sub(r"(?<=[\dn)])! (?![A-Z])", "!", statement.text))
        if statement.force is Force.PLAIN:
            sentence = re.sub(r"^(-?[\d.,]+)!$", r"\1", sentence)  # Glee, not a factorial.
        if statement.force is Force.FINAL and _EMPTY_SET.fullmatch(sentence):
            return [canonical(sentence)]
        if refuses(sentence):
            return []
        if statement.force is Force.HEADING:
            return [answer] if (answer := self.bare(sentence)) else []
        answer = canonical(stated_part(sentence))
        if answer and prose_words(answer) > _MOST_WORDS:
            is_final = statement.force is Force.FINAL
            answer = self.concluded(statement.text) or (answer if is_final else None)
        return [answer] if answer else []

    def concluded(self, reply: str) -> str | None:
        text = unboxed(plain(reply))
        return canonical(concluding_expression(text) or "") or (
            None if " " in text else self.bare(text)
        )


def _checks(first: str, second: str) -> list[tuple[str, ...]]:
    """Each side is tried alone first, so that a hopeless one runs out the clock only once."""
    known, given = for_parser(first), for_parser(second)
    return [(given,), (known,), (known, given)]
