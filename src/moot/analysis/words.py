"""The words that set each trait's replies apart (Monroe et al. 2008, "Fightin' Words")."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from math import log, sqrt

from msgspec import Struct

from moot.common.hashing import digest
from moot.teams import Turn

PRIOR_WORDS = 500
"""The weight of the prior, as if each side had also written this many typical words."""
MIN_SCORE = 1.96

_TRAITS = ("overconfident", "easy-going", "neutral", "persona ")
# Numbers, single letters and LaTeX commands belong to the question and not to the speaker.
_WORD = re.compile(r"(?<![\w\\])[^\W\d_]{2,}(?:'[^\W\d_]+)?(?!\w)")


class Word(Struct, frozen=True):
    word: str
    score: float
    """The log-odds ratio against the other traits' replies, in standard errors."""
    replies: int
    """How many of this trait's replies use it."""


def distinguishing_words(turns: Iterable[Turn], limit: int = 15) -> dict[str, tuple[Word, ...]]:
    """Return each trait's most distinctive words, best first; none with under two traits."""
    by_trait = _count(turns)
    if len(by_trait) < 2:
        return {}
    everyone = sum(by_trait.values(), Counter[str]())
    return {trait: _distinctive(own, everyone)[:limit] for trait, own in sorted(by_trait.items())}


def _count(turns: Iterable[Turn]) -> dict[str, Counter[str]]:
    by_trait: dict[str, Counter[str]] = defaultdict(Counter)
    seen: set[bytes] = set()
    neutral_is_a_trait = False
    for turn in turns:
        if turn.remark or not turn.role.startswith(_TRAITS):
            continue
        neutral_is_a_trait |= turn.role == "neutral" and turn.action in ("debate", "reflect")
        reply = digest(turn.seat, turn.role, turn.model, turn.prompt, turn.text)
        if reply not in seen:
            seen.add(reply)
            # Once per reply, so that a model stuck in a loop does not decide the list.
            by_trait[turn.role].update(set(_WORD.findall(turn.text.lower().replace("’", "'"))))
    if not neutral_is_a_trait:
        # They are a vote's agents, beside whom every trait would stand out for debating at all.
        by_trait.pop("neutral", None)
    return {trait: words for trait, words in by_trait.items() if words}


def _distinctive(own: Counter[str], everyone: Counter[str]) -> tuple[Word, ...]:
    if len(everyone) < 2:
        return ()
    own_total, total = own.total(), everyone.total()
    words = []
    for word, count in own.items():
        prior = PRIOR_WORDS * everyone[word] / total
        here, elsewhere = count + prior, everyone[word] - count + prior
        odds = here / (own_total + PRIOR_WORDS - here)
        other_odds = elsewhere / (total - own_total + PRIOR_WORDS - elsewhere)
        score = log(odds / other_odds) / sqrt(1 / here + 1 / elsewhere)
        if score >= MIN_SCORE:
            words.append(Word(word, score, count))
    return tuple(sorted(words, key=lambda word: (-word.score, word.word)))
