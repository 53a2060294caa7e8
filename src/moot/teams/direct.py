"""Direct replies: the schema of a bare answer, how it is read, and its probability."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from math import exp, prod
from string import ascii_uppercase
from typing import Any, NamedTuple

from moot.answers import Choice, Composite, Kind, Label, Number, Record
from moot.answers.composite import DECODER, json_objects, without_fence
from moot.answers.thinking import last_visible_span
from moot.models import Reply, TokenLogprob

MAX_TOKENS = 256
"""The cap on a short direct reply. It is the same in every team, so that teams share calls."""

_ALL_CHANCES = 1.01
"""The most that true probabilities add up to, once a server has rounded them."""
_JSON_VALUE = re.compile(r'"answer"\s*:\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,}]+))')
_JSON_KEY = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*")\s*:\s*')
_PUNCTUATION = " \t\r\n\"'`*.()[]"
# How servers write a token that is part of a character, or that they have not decoded.
_UNDECODED = re.compile(r"[\ufffd\\\x80-\u0143▁]|<0x|^token_id:")


def allowed_answers(kind: Kind) -> Sequence[str]:
    """Every answer that the kind allows, or none if they cannot be listed."""
    if isinstance(kind, Choice):
        return list(ascii_uppercase[: len(kind.options) or None])
    return kind.options if isinstance(kind, Label) else ()


def schema_for(kind: Kind) -> dict[str, Any]:
    """A JSON Schema for the answer. It is an object, as most providers take nothing else."""
    if isinstance(kind, Composite):
        return kind.schema
    answer: dict[str, Any] = {"type": "number" if isinstance(kind, Number) else "string"}
    if allowed := allowed_answers(kind):
        answer["enum"] = list(allowed)
    return {
        "type": "object",
        "properties": {"answer": answer},
        "required": ["answer"],
        "additionalProperties": False,
    }


def unwrapped(text: str) -> str:
    """The answer inside a reply that follows the schema. Any other reply stays as it is."""
    with suppress(ValueError, RecursionError):
        value = json.loads(without_fence(text.strip()), parse_int=str, parse_float=str)
        if isinstance(value, dict) and isinstance(value.get("answer"), str):
            return str(value["answer"])
    return text


class _Step(NamedTuple):
    """One token of an answer, or the one that ends it."""

    token: TokenLogprob
    written: str | None
    """The part of the answer before it, or None if the token starts before the answer does."""
    chance: float
    scale: float
    """What makes a rival token's raw probability a share of those that are allowed."""


def probabilities(reply: Reply, answer: str, kind: Kind) -> dict[str, float]:
    """The probability of the answer, and of each other option that a rival token would begin.

    Options that begin with the same rival token share its probability equally. It is empty if the
    server gave no probabilities, or they are unclear.
    """
    options = tuple(allowed_answers(kind))
    steps = list(_steps(reply, answer, kind))
    rivals: dict[str, float] = defaultdict(float)
    reached = 1.0
    for token, written, chance, scale in steps:
        for text, logprob in token.top:
            begun = _begun_by((written or "") + text, options) if text != token.token else ()
            for option in begun:
                rivals[option] += reached * scale * exp(logprob) / len(begun)
        reached *= chance
    rivals.pop(answer, None)
    if reached + sum(rivals.values()) > _ALL_CHANCES:
        rivals.clear()
    return {answer: reached, **rivals} if steps else {}


@lru_cache(maxsize=4096)
def _begun_by(text: str, options: tuple[str, ...]) -> tuple[str, ...]:
    start = text.strip(' "').casefold()
    return tuple(option for option in options if start and option.casefold().startswith(start))


def _steps(reply: Reply, answer: str, kind: Kind) -> Iterator[_Step]:
    """The answer's own tokens, whose chances multiply to its probability.

    An answer that is the start of another, as "card" is of "card_lost" and 1 is of 12, also
    needs the model to stop there.
    """
    tokens = reply.logprobs
    spelled = "".join(token.token for token in tokens)
    span = _find_answer(spelled, reply.text, answer, kind)
    if not span or _lacks_tokens(reply):
        return
    start, end = span
    others = [other for other in allowed_answers(kind) if other != answer]
    is_prefix = isinstance(kind, Number) or any(other.startswith(answer) for other in others)
    # Only an answer that is spelled as listed can be followed through the list token by token.
    listed = [answer, *others] if others and spelled[start:end] == answer else []
    ends = list(accumulate(len(token.token) for token in tokens))
    for token, begins, stops in zip(tokens, [0, *ends], ends, strict=False):
        # A token with no text is a part of a character that takes several.
        ends_a_character = begins == stops == end and not answer.isascii()
        if begins >= end and not ends_a_character:
            if begins == end and is_prefix:
                yield _Step(token, answer, _chance_of_stopping(token, answer, others), 1.0)
            break
        if stops > start or begins >= start:
            written = spelled[start:begins] if begins >= start else None
            raw, chance = exp(token.logprob), _among_allowed(token, written, listed)
            yield _Step(token, written, chance, chance / raw if raw else 1.0)


def probability_of_parts(reply: Reply, kind: Composite) -> tuple[float | None, dict[str, float]]:
    """The probability of a list of labels or of a record, and that of each of a record's fields."""
    spelled = "".join(token.token for token in reply.logprobs)
    if _lacks_tokens(reply):
        return None, {}
    after, _ = last_visible_span(spelled)
    ends = list(accumulate(len(token.token) for token in reply.logprobs))

    def chance(start: int, end: int) -> float:
        spans = zip(reply.logprobs, [0, *ends], ends, strict=False)
        inside = (
            t for t, begins, stops in spans if begins < end and max(stops - 1, begins) >= start
        )
        return exp(sum(token.logprob for token in inside))

    starts = [after + start for start, _ in json_objects(spelled[after:])]
    spans = dict(_value_spans(spelled, starts[-1], ())) if starts else {}
    if isinstance(kind, Record):
        fields = {n: chance(*spans[f.path]) for n, f in kind.fields.items() if f.path in spans}
        return prod(fields.values()) if fields else None, fields
    if spans or (spelled and kind.known(reply.text)):
        return chance(*spans.get(("answer",), (after, len(spelled) + 1))), {}
    return None, {}


def _lacks_tokens(reply: Reply) -> bool:
    """Whether some of the reply's letters have no token, and so would count as certain."""
    tokens = [token.token for token in reply.logprobs]
    # Where tokens split characters, only ASCII can be followed through them.
    split = any(not token or _UNDECODED.search(token) for token in tokens)
    letters = re.findall(r"[^\W_]", reply.text, re.ASCII if split else re.NOFLAG)
    spelled = iter("".join(tokens))
    return not all(letter in spelled for letter in letters)


def _value_spans(
    text: str, start: int, above: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], tuple[int, int]]]:
    """Where each value lies in the valid JSON object at `start`, by its path."""
    while key := _JSON_KEY.match(text, start):
        path, (_, start) = (*above, DECODER.decode(key[1])), DECODER.raw_decode(text, key.end())
        yield path, (key.end(), start)
        yield from _value_spans(text, key.end(), path)


def _find_answer(spelled: str, text: str, answer: str, kind: Kind) -> tuple[int, int] | None:
    """Where the answer lies in the text that the tokens spell."""
    after, end = last_visible_span(spelled)
    spelled = spelled[:end]
    if values := list(_JSON_VALUE.finditer(spelled, after)):
        return values[-1].span(values[-1].lastindex or 0)
    # The tokens may spell a bare answer otherwise: in bytes, or as 1,000 for 1000.
    if text == answer or (kind.known(text) == answer and not re.search(r"\s", text)):
        bare = spelled[after:].strip(None if text == answer else _PUNCTUATION)
        return ((start := spelled.index(bare, after)), start + len(bare)) if bare else None
    mention = re.compile(rf"(?<!\w){re.escape(answer)}(?!\w)", 0 if len(answer) == 1 else re.I)
    mentions = list(mention.finditer(spelled, after))
    # After reasons the answer comes last; before them, first.
    if mentions and not spelled[after : mentions[0].start()].strip(_PUNCTUATION):
        return mentions[0].span()
    return mentions[-1].span() if mentions else None


def _among_allowed(token: TokenLogprob, written: str | None, listed: Sequence[str]) -> float:
    """The token's probability, leaving out the likelier tokens that lead to no allowed answer.

    llama.cpp reports probabilities from before its grammar has ruled such tokens out.
    """
    chosen = exp(token.logprob)
    if written is None or not listed:
        return chosen

    def leads_nowhere(other: str) -> bool:
        if _UNDECODED.search(other):
            return False
        text = (written + other).strip(' "').casefold()
        spellings = (answer.casefold() for answer in listed)
        return not any(a.startswith(text) or text.rstrip('"},.\n ') == a for a in spellings)

    ruled_out = sum(
        exp(p) for other, p in token.top if other != token.token and leads_nowhere(other)
    )
    if chosen + ruled_out > _ALL_CHANCES:
        return chosen  # The rivals' figures cannot be true.
    return chosen / max(1 - ruled_out, chosen) if chosen else 0.0


def _chance_of_stopping(token: TokenLogprob, answer: str, others: Sequence[str]) -> float:
    """The chance that the token after the answer ends it, by any punctuation."""

    def goes_on(text: str) -> bool:
        if _UNDECODED.search(text):
            return True
        if others:
            return bool(text) and any(other.startswith(answer + text) for other in others)
        return text[:1].isdigit() or text[:1] in (".", "/", "e")

    chances = {text: exp(p) for text, p in token.top if not goes_on(text)}
    return min(1.0, sum((chances | {token.token: exp(token.logprob)}).values()))
