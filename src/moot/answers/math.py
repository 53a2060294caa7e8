"""Answers that are a mathematical expression."""

import asyncio
import re

from moot.answers import prose
from moot.answers.latex import (
    PROSE_WORD,
    canonical_latex,
    for_parser,
    protect_math,
    same_without_algebra,
)
from moot.answers.markup import BOX_CLOSE, BOX_OPEN, plain_text, strip_markup
from moot.answers.math_pool import shared_pool
from moot.answers.reading import ShortAnswerKind, Statement, Strength
from moot.answers.thinking import split_reasoning

_BETWEEN_BOXES = re.compile(rf"{BOX_CLOSE} ?(?:,|,? ?and) ?(?:[a-z] ?= ?)?{BOX_OPEN}")
_EMPTY_SET = re.compile(r"(?:no (?:real )?solutions?|undefined|none)\W*", re.IGNORECASE)
_CHECKING = re.compile(r"\b((?:check|verify|test|confirm)(?:ing)? \w+) answer\b", re.IGNORECASE)
_MAX_PROSE_WORDS = 2


class Math(ShortAnswerKind):
    """An expression, spelled as LaTeX. Equivalent spellings are the same answer."""

    name = "math"
    slow = True

    @property
    def form(self) -> str:
        return "one exact, simplified value or expression, in LaTeX"

    def known(self, cell: str) -> str | None:
        return canonical_latex(cell)

    def same(self, first: str, second: str) -> bool:
        if (verdict := same_without_algebra(first, second)) is not None:
            return verdict
        return all(shared_pool().check(*step).result() for step in _checks(first, second))

    async def matches(self, first: str, second: str) -> bool:
        """Compare as `same` does, but await the worker so that no thread is blocked."""
        if (verdict := same_without_algebra(first, second)) is not None:
            return verdict
        for step in _checks(first, second):
            if not await asyncio.wrap_future(shared_pool().check(*step)):
                return False
        return True

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        # What follows "check our answer:" is working.
        reply = _CHECKING.sub(r"\1 work", protect_math(split_reasoning(reply)[0]))
        # Boxes side by side are the parts of one answer, such as two roots.
        joined, joins = _BETWEEN_BOXES.subn(", ", strip_markup(reply))
        return super().read(joined if joins else reply, cut_off=cut_off)

    def read_bare(self, text: str) -> str | None:
        answer = canonical_latex(text)
        return answer if answer and answer != "X" and not _count_prose_words(answer) else None

    def read_statement(self, statement: Statement) -> list[str | None]:
        # The "!" in "5! \cdot 2" does not end a sentence.
        sentence = prose.first_sentence(re.sub(r"(?<=[\dn)])! (?![A-Z])", "!", statement.text))
        if statement.strength is Strength.ORDINARY:
            # "The answer is 42!" is an exclamation, not a factorial.
            sentence = re.sub(r"^(-?[\d.,]+)!$", r"\1", sentence)
        if statement.strength is Strength.FINAL and _EMPTY_SET.fullmatch(sentence):
            return [canonical_latex(sentence)]
        if prose.refuses(sentence):
            return []
        if statement.strength is Strength.HEADING:
            return [answer] if (answer := self.read_bare(sentence)) else []
        answer = canonical_latex(_stated_part(sentence))
        if answer and _count_prose_words(answer) > _MAX_PROSE_WORDS:
            is_final = statement.strength is Strength.FINAL
            answer = self.read_conclusion(statement.text) or (answer if is_final else None)
        return [answer] if answer else []

    def read_conclusion(self, reply: str) -> str | None:
        text = plain_text(reply)
        answer = canonical_latex(_concluding_expression(text) or "")
        return answer or (None if " " in text else self.read_bare(text))


def _checks(first: str, second: str) -> list[tuple[str, ...]]:
    """List the pool's checks. Each side goes alone first, so a slow one times out only once."""
    known, given = for_parser(first), for_parser(second)
    return [(given,), (known,), (known, given)]


# Finding the expression in a sentence

_WORD = re.compile(PROSE_WORD)
_ASIDE = re.compile(
    r",? \(?(?:because|since|which|where|when|as|after|i\.e\.|that is|or (?:about|approx\w*))\b.*"
    rf"| \((?={PROSE_WORD}).*|, (?:so|but|not|and (?=[a-z]{{2}})|the).*"
)
_LINKING_VERB = re.compile(
    r"\b(?:is|are|be|was|equals|equal to|get|gives|obtain|have|has)\b:?"
    r"(?: (?:equal to|approximately|about|exactly|therefore|thus|simply))* "
)
_UNFINISHED = re.compile(r"[?:=+-]$|^(?:first|next|let)\b|\b(?:we|I) (?:need|have) to\b", re.I)
_PLEASANTRY = re.compile(r"let me know|hope (?:it|th)|feel free", re.IGNORECASE)
_MAX_CLOSING_SENTENCES = 5


def _stated_part(sentence: str) -> str:
    """Strip a stated answer of its introduction ("the area is") and its reasons."""
    part = _LINKING_VERB.split(_ASIDE.sub("", sentence))[-1]
    # In "the value when x = 2 is 5", the clause is part of the subject.
    is_subject = re.match(r"(?i)(?:that|the|so|thus|therefore|hence)\b", part)
    return _ASIDE.sub("", _LINKING_VERB.split(sentence)[-1]) if is_subject else part


def _count_prose_words(text: str) -> int:
    """Count the words in the text that are not mathematics."""
    return len(_WORD.findall(text))


def _concluding_expression(text: str) -> str | None:
    """Return the expression that the last sentences of a plain text arrive at."""
    sentences = [each for each in prose.split_sentences(text) if not _PLEASANTRY.search(each)]
    if not sentences or prose.refuses(sentences[-1]) or _UNFINISHED.search(sentences[-1]):
        return None
    # An earlier sentence counts only if it is worded as a conclusion, not as a step.
    earlier = filter(prose.concludes, reversed(sentences[-_MAX_CLOSING_SENTENCES:-1]))
    return next(filter(None, map(_expression_in, [sentences[-1], *earlier])), None)


def _expression_in(sentence: str) -> str | None:
    for part in (_stated_part(sentence), _LINKING_VERB.split(sentence)[-1], sentence):
        runs = [run.strip(" ,:") for run in _WORD.split(part) if re.search(r"\d|\\|=", run)]
        if runs:
            run = runs[-1] if "=" in runs[-1] else runs[0]
            prefix = sentence[: sentence.rfind(run)][-prose.CONTEXT_CHARS :]
            return None if prose.rejects(prefix) else _result_of(run)
    return None


def _result_of(run: str) -> str:
    """Return the end of a chain such as "2 + 3 = 5". One equation with variables stays whole."""
    *steps, last = run.split("=")
    is_equation = len(steps) == 1 and re.search(r"(?<![\\a-z])[a-z]\b", steps[0])
    return run if is_equation or re.search(r"=[^=]*(?:,| or | and )[^=]*=", run) else last
