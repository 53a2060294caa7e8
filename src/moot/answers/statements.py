"""Finds the places where a reply says "this is my answer", whatever the kind of answer."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from json import JSONDecodeError, loads

from moot.answers.markup import BOX_CLOSE, BOX_OPEN, plain, unboxed
from moot.answers.sentences import first_sentence, sentences, unfinished_sentence
from moot.answers.stance import disowns, endorses

# Only a bounded stretch around a bounded number of markers is read, which keeps time linear.
_MOST_MARKERS = 100
_LONGEST_LEAD = 200
LONGEST_STATEMENT = 1000


class Force(Enum):
    """How surely the words after a marker are an answer."""

    FINAL = auto()
    """ "Final answer:" or a box. If this cannot be read, nothing earlier stands in for it."""
    PLAIN = auto()
    """ "The answer is"."""
    HEADING = auto()
    """ "Answer:" with more to come, which may only introduce the working."""
    FAINT = auto()
    """ "####" or "I choose", which count only when a bare answer follows."""


@dataclass(frozen=True)
class Statement:
    """The plain text after a marker, to the end of its line or box."""

    text: str
    force: Force


_NOUN = r"(?:answer|(?:correct|right|best|final|my|appropriate|accurate) (?:option|choice|letter))"
_ABOUT = r"(?: (?:to|for|of|from|among|based on|here|in)\b[^.:\n]{0,120}?)?"
_ADVERB = r"(?: (?:\w{2,12}ly|still|now|then|therefore|thus|indeed))?"
_VERB = r"(?:is|remains|stays|becomes|(?:would|should|must|will|has to|seems to|appears to) be)"
_MARKER = re.compile(
    rf"(?P<box>{BOX_OPEN})"
    rf"|\b(?P<final>final[ _]?)?{_NOUN}(?:"
    r"(?P<label>(?: ?\([^()\n]{1,30}\))?[\"']? ?(?::|=>?|->|→|—|- )| ?$)"
    rf"|{_ABOUT}(?:, \w+,)?{_ADVERB} {_VERB}\b)"
    r"|\b(?:chang|updat|revis|switch|correct)\w* my (?:final )?answer(?: from .{1,40}?)? to\b"
    r"|(?P<trailing> is (?:the|my) (?:(?:correct|right|best|final) )?(?:answer|choice|option))"
    r"(?=[.!,]|$| because)"
    r"|(?P<faint>####|^(?:ans|result|solution|option|choice) ?:|\banswer(?: of| as)?(?= [(\d])"
    r"|\bI(?:'ll|'d| will| would)?(?: still| now)? "
    r"(?:choose|pick|select|go with|vote for|stick with|switch to)"
    r"|\b(?:wait|actually|sorry|correction|on second thought)\b[^\n]{0,60}?"
    r"\b(?:it's|it is|(?:should|must) be|make that|I meant?)\b)"
    r"|答案(?:是|为)?:?",
    re.IGNORECASE | re.MULTILINE,
)
# No marker spans lines, and each holds one of these, which are far quicker to look for.
_CUES = (
    *(BOX_OPEN, "####", "答案", "ans", "option", "choice", "letter", "result", "solution"),
    *("choose", "pick", "select", "go with", "vote for", "stick with", "switch to"),
    *("wait", "actually", "sorry", "correction", "second thought"),
)
_CUE = re.compile("|".join(_CUES))
_JSON_FIELD = re.compile(
    r"""[{,]\s*["'](?:final[ _]?)?answer["']\s*:\s*"""
    r"""(?:("(?:[^"\\]|\\.){0,1000}")|'([^']{0,1000})'|([^\n}]{1,1000}?)(?=,\s*["']|[\n}]|$))""",
    re.IGNORECASE,
)
_NEXT_QUESTION = re.compile(r"\n(?:Q|Question|Problem): ")
_FILLER = re.compile(
    r"(?:[\s:=>,—•]|[-*] |\.\.\.|(?:so|therefore|thus|then|still|now|indeed|also|just|simply"
    r"|clearly|definitely|actually|probably|(?:most )?likely|obviously|as follows"
    r"|I (?:think|believe)|it is|it's|equal to)\b(?=[\s,:]))*",
    re.IGNORECASE,
)
_CORRECTED = re.compile(r"not [^\n]{1,60}?(?:\bbut(?: rather)?|[,;.] it(?: is|'s)) ", re.IGNORECASE)
_COMMENT = re.compile(
    r"(?:not|(?:in)?correct|wrong|right|based|consistent|the same|different|supported|derived"
    r"|obtained|found|because|(?:un)?reasonable|(?:in)?valid|often|similar|clear"
    r"|in (?:line|agreement)|[a-z]+ed (?:to|by|with|from|in|on|as|using)"
    r"|\S+ (?:more|less|fewer) than)\b",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\W*(?:|(?:your |the )?(?:final )?(?:answer|number|letter)(?: here)?)\W*"
)
_ALTERNATIVE = re.compile(rf"{BOX_OPEN}([^{BOX_OPEN}]*){BOX_CLOSE},? or (?:\w+ )?$")
_ITEM = re.compile(r"\(?\w[.):] \S[^\n]*\n\s*\(?\w[.):] \S|\d[.)] [A-Za-z]+ \w")


def statements(reply: str) -> Iterator[Statement]:
    """The writer's own statements of an answer, the last one first."""
    if (field := _json_answer(reply)) is not None:
        yield from _stated_in(plain(field))
        yield Statement(unboxed(plain(field)), Force.FINAL)
    else:
        yield from _stated_in(plain(reply))


def _json_answer(reply: str) -> str | None:
    whole = reply.startswith(("{", "[", "```")) or reply.endswith(("}", "```"))
    if not whole or not (fields := _JSON_FIELD.findall(reply)):
        return None
    double_quoted, single_quoted, unquoted = fields[-1]
    # A lone backslash before a word is LaTeX that the model forgot to escape.
    with suppress(JSONDecodeError):
        return str(loads(re.sub(r"(?<!\\)\\(?=[bft][a-z]{2})", r"\\\\", double_quoted)))
    return str(double_quoted.strip('"') or single_quoted or unquoted)


def _stated_in(text: str) -> Iterator[Statement]:
    text = _without_invented_questions(text)
    for marker in reversed(deque(_markers(text), _MOST_MARKERS)):
        if statement := _statement_at(marker, text):
            yield statement


def _markers(text: str) -> Iterator[re.Match[str]]:
    start = 0
    for line in text.split("\n"):
        if _CUE.search(line.casefold()):
            yield from _MARKER.finditer(text, start, start + len(line))
        start += len(line) + 1


def _without_invented_questions(text: str) -> str:
    """Small models often carry on, after answering, with a question of their own."""
    first = _NEXT_QUESTION.search(text) and next(_markers(text), None)
    invented = first and _NEXT_QUESTION.search(text, first.end())
    return text[: invented.start()] if invented else text


def _statement_at(marker: re.Match[str], text: str) -> Statement | None:
    lead = unfinished_sentence(text[max(0, marker.start() - _LONGEST_LEAD) : marker.start()])
    after = text[marker.end() : marker.end() + LONGEST_STATEMENT]
    if disowns(lead) and not endorses(first_sentence(after)):
        return None
    if marker["box"]:
        return _boxed(lead, after)
    if marker["trailing"]:
        return Statement(_without(_FILLER, unboxed(lead).rpartition(", ")[2]), Force.FAINT)
    if re.search(r"\w\)?,? or (?:the )?$", lead):
        return Statement("", Force.FINAL)  # The second half of a hedge.
    if "would" in marker[0] and re.search(r"(?i)\b(?:were|had|otherwise)\b", lead):
        return None
    return _worded(marker, lead, unboxed(after))


def _boxed(lead: str, after: str) -> Statement | None:
    content, closed, _ = after.partition(BOX_CLOSE)
    if not closed or _PLACEHOLDER.fullmatch(content.lower()[:50]) or lead.endswith("not "):
        return None
    if other := _ALTERNATIVE.search(lead):
        content = f"{other[1]} or {content}"
    return Statement(" ".join(unboxed(content).split()), Force.FINAL)


def _worded(marker: re.Match[str], lead: str, after: str) -> Statement | None:
    is_label = marker["label"] is not None
    if is_label and not marker["label"].strip() and re.search(r"\w", lead):
        return None  # A line that merely ends with the word "answer".
    value = _without(_CORRECTED, _without(_FILLER, after))
    on_next_line = "\n" in after[: len(after) - len(value)]
    line, _, below = value.partition("\n")
    if _PLACEHOLDER.fullmatch(line.lower()[:50]) or (on_next_line and _ITEM.match(value)):
        return None
    if not is_label and (_COMMENT.match(line) or first_sentence(line).endswith("?")):
        return None
    if marker["faint"]:
        return Statement(line.strip(), Force.FAINT)
    if marker["final"]:
        return Statement(line.strip(), Force.FINAL)
    more_follows = is_label and (bool(below.strip()) or len(sentences(line)) > 1)
    return Statement(line.strip(), Force.HEADING if more_follows else Force.PLAIN)


def _without(opening: re.Pattern[str], text: str) -> str:
    found = opening.match(text)
    return text[found.end() :] if found else text
