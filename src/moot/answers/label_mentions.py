"""Finds where plain text names one of the user's labels."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from moot.answers.mentions import wording
from moot.answers.stance import denies, disowns

# These scripts put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_STARTS = rf"(?<![^\W{_UNSPACED}])(?<!\w')"
_ENDS = rf"(?![^\W{_UNSPACED}]|[+#]|'t\b)"
_NUMBER_STARTS = r"(?<![-/])(?<!\d[.,])(?<!out of )(?<!\d to )(?<!agent )(?<!step )"
_NUMBER_ENDS = r"(?:\.0+)?(?![.,]?\d|%|(?:-| to )\d)"
_NEGATING_PREFIX = re.compile(r"(?:不是?|并非|非|没有?)$")
_DENIED_AFTER = re.compile(r"[\"']? (?:is|would be|seems) (?:not|wrong|incorrect|too)\b|\?")
_NEAR = 120


@dataclass(frozen=True)
class Naming:
    """One place where a folded text names a label."""

    label: str
    start: int
    end: int


def folded(text: str) -> str:
    """Plain text in the form in which labels are searched for."""
    text = unicodedata.normalize("NFKC", text).replace("İ", "i").casefold()
    return re.sub(r"(?<=[^\W\d])[-_](?=\w)", " ", text)


class LabelFinder:
    """Where labels overlap, as "positive" and "very positive" do, the longest is the one named."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = {folded(wording(label)): label for label in reversed(labels)}
        self._labels.pop("", None)
        self._keys = sorted(self._labels, key=len, reverse=True)
        self._pattern = re.compile("|".join(f"({_sought(key)})" for key in self._keys) or "(?!)")

    def asserted(self, sentence: str) -> list[Naming]:
        """The labels that a folded sentence puts forward, rather than denies or quotes."""
        found = []
        for match in self._pattern.finditer(sentence):
            key = self._keys[(match.lastindex or 1) - 1]
            lead = sentence[max(0, match.start() - _NEAR) : match.start()]
            if disowns(lead) or _DENIED_AFTER.match(sentence, match.end()):
                continue
            is_denied = denies(lead) or _NEGATING_PREFIX.search(lead)
            if label := self._opposite(key) if is_denied else self._labels[key]:
                found.append(Naming(label, match.start(), match.end()))
        return found

    def _opposite(self, key: str) -> str | None:
        """The label that denies this one in so many words, as "not spam" does "spam"."""
        spellings = (prefix + key for prefix in ("not ", "non ", "non", "no "))
        return next(filter(None, map(self._labels.get, spellings)), None)


def _sought(key: str) -> str:
    if re.fullmatch(r"[-+]?\d+(?:\.\d+)?", key):
        return _STARTS + _NUMBER_STARTS + re.escape(key) + _NUMBER_ENDS + _ENDS
    if key in ("a", "i", "no"):
        # Before another word, these are most likely ordinary English.
        return _STARTS + key + _ENDS + r"(?! (?!(?:or|and|is|because|since)\b)\w)"
    starts = "" if re.match(f"[{_UNSPACED}]", key) else _STARTS
    return starts + re.escape(key) + _ENDS
