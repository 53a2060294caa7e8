"""Find where a reply states its answer, as with "Final answer:", and read it from there."""

import re
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from hashlib import blake2b
from json import JSONDecodeError, loads

from moot.answers import prose
from moot.answers.kind import Kind
from moot.answers.markup import BOX_CLOSE, BOX_OPEN, plain_text, strip_boxes, strip_markup
from moot.answers.thinking import split_reasoning


class Strength(Enum):
    """How certain it is that the words after a marker are an answer."""

    FINAL = auto()
    """ "Final answer:" or a box. If it cannot be read, no earlier statement is used."""
    ORDINARY = auto()
    """ "The answer is"."""
    HEADING = auto()
    """ "Answer:" with more to come, which may only introduce the working."""
    WEAK = auto()
    """ "####" or "I choose", which count only when a bare answer follows."""


@dataclass(frozen=True)
class Statement:
    """The plain text after a marker such as "the answer is", to the end of its line or box."""

    text: str
    strength: Strength


_MAX_SEARCHED_CHARS = 60_000
_MAX_CONCLUSION_CHARS = 6000
_PLAIN_ENDING = re.compile(r"Final answer: -?[A-Za-z0-9]{1,20}\.?")
_MAX_CACHED_READINGS = 4096


class ShortAnswerKind(Kind):
    """A kind whose answer is short: a letter, a number, a square, an expression or a label.

    The answer is read from the reply's last statement of one, or else from its conclusion.
    """

    @abstractmethod
    def read_bare(self, text: str) -> str | None:
        """Return the answer if the plain text holds an answer and almost nothing else."""

    @abstractmethod
    def read_statement(self, statement: Statement) -> list[str | None]:
        """Return the answers that a statement gives, with None for an invalid one.

        Several answers are a hedge. An empty list means that it was about something else.
        """

    @abstractmethod
    def read_conclusion(self, reply: str) -> str | None:
        """Return the answer that a complete reply implies without stating it explicitly."""

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        text = blake2b(reply.encode(errors="replace"), digest_size=16).digest()
        key = (self.name, hash(self.options), text, cut_off)
        try:
            return _readings[key]
        except KeyError:
            if len(_readings) >= _MAX_CACHED_READINGS:
                _readings.clear()
            answer = _readings[key] = _read(self, reply, cut_off)
            return answer


# Every team that shares a call reads the same reply. A hash keeps long replies out of memory.
_readings: dict[tuple[str, int, bytes, bool], str | None] = {}


def _read(kind: ShortAnswerKind, reply: str, cut_off: bool) -> str | None:
    visible, _ = split_reasoning(reply)
    # Most replies end as they were asked to, and then the rest need not be searched.
    if (ending := _plain_ending(visible)) and (answer := _read(kind, ending, cut_off=True)):
        return answer
    for statement in find_statements(_shorten(visible, _MAX_SEARCHED_CHARS)):
        sentence = prose.first_sentence(statement.text)
        # A lone X most likely repeats the prompt's "Final answer: X".
        if statement.strength is Strength.WEAK or statement.text.rstrip(".\"'") == "X":
            if answer := kind.read_bare(sentence):
                return answer
        elif answers := kind.read_statement(statement):
            return answers[0] if len(set(answers)) == 1 else None
        elif statement.strength is Strength.FINAL or prose.refuses(sentence):
            return None
    conclusion = _shorten(visible, _MAX_CONCLUSION_CHARS)
    # What a refusal mentions is its subject, and not an answer.
    return None if cut_off or prose.declines_task(conclusion) else kind.read_conclusion(conclusion)


def _plain_ending(reply: str) -> str:
    """The last of several lines, if it states an answer and nothing before can overrule it."""
    earlier, _, last = reply.rpartition("\n")
    if not (earlier and _PLAIN_ENDING.fullmatch(last)) or earlier.startswith(("{", "[", "```")):
        return ""
    overruled = "\\" in earlier or _NEXT_QUESTION.search(earlier.replace("*", ""))
    return "" if overruled else last


def _shorten(reply: str, length: int) -> str:
    """Shorten a long reply to its start and end, where answers are, without splitting a word."""
    if len(reply) <= length:
        return reply
    half = length // 2
    return reply[:half].rpartition(" ")[0] + " …\n… " + reply[-half:].partition(" ")[2]


# Finding statements

# These limits keep the time to read a reply linear in its length.
MAX_MARKERS = 100
MAX_STATEMENT_CHARS = 1000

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
    r"|(?P<weak>####|^(?:ans|result|solution|option|choice) ?:|\banswer(?: of| as)?(?= [(\d])"
    r"|\bI(?:'ll|'d| will| would)?(?: still| now)? "
    r"(?:choose|pick|select|go with|vote for|stick with|switch to)"
    r"|\b(?:wait|actually|sorry|correction|on second thought)\b[^\n]{0,60}?"
    r"\b(?:it's|it is|(?:should|must) be|make that|I meant?)\b)"
    r"|答案(?:是|为)?:?",
    re.IGNORECASE | re.MULTILINE,
)
# Every marker is on one line and contains one of these, so other lines are skipped for speed.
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
_BRACKETS = r"[\])}>][\])}> ]*\.?(?:\n|$)"
_FILLER = re.compile(
    rf"(?:[\s:=,—•]|(?!{_BRACKETS})>|[-*] |\.\.\.|(?:so|therefore|thus|then|still|now|indeed|also"
    r"|just|simply|clearly|definitely|actually|probably|(?:most )?likely|obviously|as follows"
    r"|I (?:think|believe)|it is|it's|equal to)\b(?=[\s,:]))*",
    re.IGNORECASE,
)
_CORRECTED = re.compile(r"not [^\n]{1,60}?(?:\bbut(?: rather)?|[,;.] it(?: is|'s)) ", re.IGNORECASE)
_REMARK_ON_ANSWER = re.compile(
    r"(?:not|(?:in)?correct|wrong|right|based|consistent|the same|different|supported|derived"
    r"|obtained|found|because|(?:un)?reasonable|(?:in)?valid|often|similar|clear"
    r"|in (?:line|agreement)|[a-z]+ed (?:to|by|with|from|in|on|as|using)"
    r"|\S+ (?:more|less|fewer) than)\b",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    rf"(?!{_BRACKETS})\W*(?:|(?:your |the )?(?:final )?(?:answer|number|letter)(?: here)?)\W*"
)
_ALTERNATIVE = re.compile(rf"{BOX_OPEN}([^{BOX_OPEN}]*){BOX_CLOSE},? or (?:\w+ )?$")
_LIST_ITEM = re.compile(r"\(?\w[.):] \S[^\n]*\n\s*\(?\w[.):] \S|\d[.)] [A-Za-z]+ \w")


def find_statements(reply: str) -> Iterator[Statement]:
    """Yield the writer's own statements of an answer, last first."""
    if (field := _json_answer(reply)) is not None:
        yield from _statements_in(strip_markup(field))
        yield Statement(plain_text(field), Strength.FINAL)
    else:
        yield from _statements_in(strip_markup(reply))


def _json_answer(reply: str) -> str | None:
    whole = reply.startswith(("{", "[", "```")) or reply.endswith(("}", "```"))
    if not whole or not (fields := _JSON_FIELD.findall(reply)):
        return None
    double_quoted, single_quoted, unquoted = fields[-1]
    # A lone backslash before a word is LaTeX that the model forgot to escape.
    with suppress(JSONDecodeError):
        return str(loads(re.sub(r"(?<!\\)\\(?=[bft][a-z]{2})", r"\\\\", double_quoted)))
    return str(double_quoted.strip('"') or single_quoted or unquoted)


def _statements_in(text: str) -> Iterator[Statement]:
    text = _without_invented_questions(text)
    for marker in reversed(deque(_markers(text), MAX_MARKERS)):
        if statement := _statement_at(marker, text):
            yield statement


def _markers(text: str) -> Iterator[re.Match[str]]:
    start = 0
    for line in text.split("\n"):
        if _CUE.search(line.casefold()):
            yield from _MARKER.finditer(text, start, start + len(line))
        start += len(line) + 1


def _without_invented_questions(text: str) -> str:
    """Cut off any question after the first answer. Small models often go on to invent one."""
    first = _NEXT_QUESTION.search(text) and next(_markers(text), None)
    invented = first and _NEXT_QUESTION.search(text, first.end())
    return text[: invented.start()] if invented else text


def _statement_at(marker: re.Match[str], text: str) -> Statement | None:
    prefix = prose.sentence_before(text, marker.start())
    after = text[marker.end() : marker.end() + MAX_STATEMENT_CHARS]
    if prose.quotes_or_supposes(prefix) and not prose.agrees(prose.first_sentence(after)):
        return None
    if marker["box"]:
        return _boxed_statement(prefix, after)
    if marker["trailing"]:
        subject = strip_boxes(prefix).rpartition(", ")[2]
        return Statement(_strip_start(_FILLER, subject), Strength.WEAK)
    if re.search(r"\w\)?,? or (?:the )?$", prefix):
        return Statement("", Strength.FINAL)  # The second half of a hedge.
    if "would" in marker[0] and re.search(r"(?i)\b(?:were|had|otherwise)\b", prefix):
        return None
    return _worded_statement(marker, prefix, strip_boxes(after))


def _boxed_statement(prefix: str, after: str) -> Statement | None:
    content, closed, _ = after.partition(BOX_CLOSE)
    if not closed or _PLACEHOLDER.fullmatch(content.lower()[:50]) or prefix.endswith("not "):
        return None
    if other := _ALTERNATIVE.search(prefix):
        content = f"{other[1]} or {content}"
    return Statement(" ".join(strip_boxes(content).split()), Strength.FINAL)


def _worded_statement(marker: re.Match[str], prefix: str, after: str) -> Statement | None:
    is_label = marker["label"] is not None
    if is_label and not marker["label"].strip() and re.search(r"\w", prefix):
        return None  # A line that merely ends with the word "answer".
    value = _strip_start(_CORRECTED, _strip_start(_FILLER, after))
    on_next_line = "\n" in after[: len(after) - len(value)]
    line, _, below = value.partition("\n")
    if _PLACEHOLDER.fullmatch(line.lower()[:50]) or (on_next_line and _LIST_ITEM.match(value)):
        return None
    if not is_label and (_REMARK_ON_ANSWER.match(line) or prose.first_sentence(line).endswith("?")):
        return None
    if marker["weak"]:
        return Statement(line.strip(), Strength.WEAK)
    if marker["final"]:
        return Statement(line.strip(), Strength.FINAL)
    more_follows = is_label and (bool(below.strip()) or len(prose.split_sentences(line)) > 1)
    return Statement(line.strip(), Strength.HEADING if more_follows else Strength.ORDINARY)


def _strip_start(opening: re.Pattern[str], text: str) -> str:
    found = opening.match(text)
    return text[found.end() :] if found else text
