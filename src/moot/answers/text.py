"""Answers in free text, from one word to an essay."""

import re
import unicodedata
from collections import deque

from moot.answers import prose
from moot.answers.kind import Kind
from moot.answers.markup import only_box, strip_box_tags, unescaped
from moot.answers.numerals import plain_decimal
from moot.answers.reading import MAX_MARKERS, Strength, find_statements
from moot.answers.thinking import split_reasoning

_FINAL = re.compile(
    r"(?P<open>[*_]{0,3})final answer(?:(?P<close>[*_]{0,3}) ?[:：](?P<late>[*_]{1,3}(?=\s|$))?"
    r"|[*_]{0,3}[ \t]{0,9}(?=\r?\n))",
    re.IGNORECASE,
)
_WRAPPED = re.compile(r"(\*{1,3})([^*\n]+)\1\.?")
_REASON = re.compile(r",? (?:because|since)\b|, (?:which|as)\b")
_MAX_WORDS = 8
_MAX_SHORT_REPLY_CHARS = 400
_MAX_SEARCHED_CHARS = 6000

_TYPOGRAPHY = str.maketrans("−–‘’⁄", "--''/")
# Signs, decimal points and operators carry meaning, where other punctuation does not.
_MEANINGFUL = re.compile(
    r"(?<!\w)-(?=[$€£]?\.?\d)|(?<=\b[a-z])-(?![\w ])|(?<=\b[ao]b)-$|(?<=\w)#|%|(?<=\d)[/:*,-](?=\d)"
    r"|(?<![^\W\d])\.(?=\d)|^\[(?=[^\[(]*\)$)|^\((?=[^\[(]*\]$)"
)
# In a formula or in code, all punctuation does.
_FORMULA = re.compile(
    r"[*/+=<>^|~×÷·@≤≥≠]|&&|\s-\s|(?<!\w)[-!]+[a-z(]|\w[(\[]|[)\]]-|-[(\[]"
    r"|(?<![^\W\d])[a-z][-:]\w(?!\w)|\d-[a-z](?!\w)|(?:\b[a-z]|[\d)])!"
)
_EMPHASIS = re.compile(r"(?<![\w*)\]])(\*{1,3})(?=[^\s*])([^*\n]{1,400})(?<=\S)\1(?![\w*(])")
_ARTICLE = re.compile(r"(?<!\S)(?:an?|the) (?=[\w$€£#]|-\d|\.\d)")


class Text(Kind):
    """The writer's own words. Two texts are the same if only their presentation differs."""

    name = "text"
    open_ended = True

    @property
    def form(self) -> str:
        return "the answer itself, in a few words if that is enough and in full otherwise"

    def known(self, cell: str) -> str | None:
        return cell.strip() or None

    def same(self, first: str, second: str) -> bool:
        return _normalised(first) == _normalised(second)

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        visible, _ = split_reasoning(reply)
        if (final := _after_final_marker(visible)) is not None:
            return self.known(final)
        return self.known(_short_statement(visible) or ("" if cut_off else visible))


def _after_final_marker(reply: str) -> str | None:
    for marker in reversed(deque(_FINAL.finditer(reply), MAX_MARKERS)):
        prefix = prose.sentence_before(reply, marker.start())
        in_passing = not re.search("[:：]", marker[0]) and re.search(r"\w", prefix)
        if in_passing or prose.quotes_or_supposes(prefix):
            continue
        answer = reply[marker.end() :].strip()
        if marker["open"] and not marker[0].rstrip(" :：").endswith(marker["open"]):
            answer = answer.replace(marker["open"], "", 1)  # The emphasis ran on past the colon.
        answer = _unboxed(answer)
        answer = wrapped[2] if (wrapped := _WRAPPED.fullmatch(answer)) else answer
        return _without_full_stop(answer) if _is_short(answer) else answer
    return None


def _unboxed(answer: str) -> str:
    """Return what a brief answer puts in a box. A long one, or code, stays whole."""
    box = len(answer) <= _MAX_SHORT_REPLY_CHARS and "`" not in answer and only_box(answer)
    if box and not prose.negates(box[0].rstrip("$")):
        return box[1]
    return strip_box_tags(answer).strip() if "`" not in answer else answer


def _short_statement(reply: str) -> str | None:
    """Return a few words stated as the answer, unless they are a passing remark in a long reply."""
    if "```" in reply and not reply.startswith("```json"):
        return None
    ending = reply if len(reply) <= _MAX_SHORT_REPLY_CHARS else reply.rpartition("\n\n")[2]
    for statement in find_statements(ending[-_MAX_SEARCHED_CHARS:]):
        if statement.strength is Strength.WEAK:
            continue
        if statement.strength is Strength.FINAL and _is_short(statement.text):
            return _without_full_stop(statement.text)
        answer = _REASON.split(prose.first_sentence(statement.text))[0]
        is_late = len(ending) - ending.rfind(answer[:10]) <= _MAX_SHORT_REPLY_CHARS
        return _without_full_stop(answer) if _is_short(answer) and is_late else None
    return None


def _is_short(answer: str) -> bool:
    return "\n" not in answer and len(answer.split()) <= _MAX_WORDS


def _without_full_stop(answer: str) -> str:
    """Remove a final full stop, except from an abbreviation such as "D.C." or several sentences."""
    return answer if re.search(r"\.(?!\d|$)", answer) else answer.removesuffix(".")


def _normalised(text: str) -> str:
    text = re.sub("[²³]", r"^\g<0>", unescaped(text.strip()))
    text = unicodedata.normalize("NFKC", text).casefold().translate(_TYPOGRAPHY)
    if not re.search(r"[^\W_]", text):
        # With no letter or digit, the punctuation is the answer.
        return re.sub(r"[\s`]|\\(?=[][(){}])", "", text).removesuffix(".").strip("\"'") or text
    text = _EMPHASIS.sub(r"\2", text)
    text = plain_decimal(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
    if _FORMULA.search(text):
        bare = text.replace("`", "").strip().removesuffix(".").strip('"')
    else:
        text = text.replace("&", " and ")
        kept = {match.start() for match in _MEANINGFUL.finditer(text)}
        bare = "".join(c if at in kept else _unpunctuated(c) for at, c in enumerate(text))
    # An "a" that no word follows is a name, as in "vitamin A" and "a + b".
    words = _ARTICLE.sub("", " ".join(bare.split()))
    return re.sub(r"(?<!\d) | (?!\d)", "", words) or text.strip()


def _unpunctuated(character: str) -> str:
    if character in "'`." or unicodedata.category(character) == "Cf":
        return ""
    return " " if unicodedata.category(character).startswith("P") else character
