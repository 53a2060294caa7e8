"""Finds the mathematical expression in a sentence."""

import re

from moot.answers.math_spelling import WORD
from moot.answers.sentences import sentences
from moot.answers.stance import concludes, denies, disowns, refuses

_WORD = re.compile(WORD)
_ASIDE = re.compile(
    r",? \(?(?:because|since|which|where|when|as|after|i\.e\.|that is|or (?:about|approx\w*))\b.*"
    rf"| \((?={WORD}).*|, (?:so|but|not|and (?=[a-z]{{2}})|the).*"
)
_COPULA = re.compile(
    r"\b(?:is|are|be|was|equals|equal to|get|gives|obtain|have|has)\b:?"
    r"(?: (?:equal to|approximately|about|exactly|therefore|thus|simply))* "
)
_UNFINISHED = re.compile(r"[?:=+-]$|^(?:first|next|let)\b|\b(?:we|I) (?:need|have) to\b", re.I)
_PLEASANTRY = re.compile(r"let me know|hope (?:it|th)|feel free", re.IGNORECASE)
_NEAR = 160
_CLOSING_SENTENCES = 5


def stated_part(sentence: str) -> str:
    """A statement of an answer without its lead-in ("the area is") or its reasons."""
    part = _COPULA.split(_ASIDE.sub("", sentence))[-1]
    # In "the value when x = 2 is 5", the clause is part of the subject.
    is_subject = re.match(r"(?i)(?:that|the|so|thus|therefore|hence)\b", part)
    return _ASIDE.sub("", _COPULA.split(sentence)[-1]) if is_subject else part


def prose_words(text: str) -> int:
    """How many words of the text are not mathematics."""
    return len(_WORD.findall(text))


def concluding_expression(text: str) -> str | None:
    """The expression that the last sentences of a plain text arrive at."""
    said = [sentence for sentence in sentences(text) if not _PLEASANTRY.search(sentence)]
    if not said or refuses(said[-1]) or _UNFINISHED.search(said[-1]):
        return None
    # Remarks may follow a conclusion, but a step of the working is no stand-in for one.
    earlier = filter(concludes, reversed(said[-_CLOSING_SENTENCES:-1]))
    return next(filter(None, map(_expression_in, [said[-1], *earlier])), None)


def _expression_in(sentence: str) -> str | None:
    for part in (stated_part(sentence), _COPULA.split(sentence)[-1], sentence):
        runs = [run.strip(" ,:") for run in _WORD.split(part) if re.search(r"\d|\\|=", run)]
        if runs:
            run = runs[-1] if "=" in runs[-1] else runs[0]
            lead = sentence[: sentence.rfind(run)][-_NEAR:]
            return None if denies(lead) or disowns(lead) else _result_of(run)
    return None


def _result_of(run: str) -> str:
    """The end of a chain such as "2 + 3 = 5". One equation with variables stays whole."""
    *steps, last = run.split("=")
    is_equation = len(steps) == 1 and re.search(r"(?<![\\a-z])[a-z]\b", steps[0])
    return run if is_equation or re.search(r"=[^=]*(?:,| or | and )[^=]*=", run) else last
