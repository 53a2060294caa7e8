"""Answers that are one of the user's own labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from moot.answers import prose
from moot.answers.markup import plain_text, searchable_text, unaccented, unescaped
from moot.answers.numerals import plain_decimal
from moot.answers.reading import MAX_STATEMENT_CHARS, ShortAnswerKind, Statement, Strength
from moot.answers.thinking import split_reasoning


@dataclass(frozen=True)
class _Mention:
    """One place where a normalised text names a label."""

    label: str
    start: int
    end: int


_WRAPPING = " .!\"'()[]<>«»「」"
_FIELD = re.compile(
    r"\b(?:label|sentiment|category|class|classification|verdict|rating|prediction)"
    r"(?=[*\"']{0,3} ?:)",
    re.IGNORECASE,
)
_JOINER = re.compile(r"[\"')]?(?:,? \(?(?:or|and)(?: maybe| possibly| perhaps)? | ?[,/|] ?)[\"']?")
_PREDICATE = re.compile(
    r"(?:\b(?:is|as|be|it's|but|say|choose|rate it|give it)|:)(?: (?:an?|\w+ly))? [\"']?$"
)
_MAX_UNLISTED_LABEL_WORDS = 4


class Label(ShortAnswerKind):
    """One of `options`, spelled as the user spelled it. With none, any short stated label."""

    name = "label"

    @cached_property
    def _finder(self) -> "_LabelFinder":
        return _finder_for(self.options)

    @cached_property
    def _spellings(self) -> list[tuple[Callable[[str], str], dict[str, str]]]:
        return _spellings_of(self.options)

    @property
    def form(self) -> str:
        listed = ", ".join(f'"{label}"' for label in self.options)
        return f"exactly one of these labels: {listed}" if listed else "one short label"

    @property
    def grammar(self) -> str | None:
        return " | ".join(map(_gbnf_literal, self.options)) or None

    def known(self, cell: str) -> str | None:
        if cell in self.options and cell.strip():
            return cell
        if not self.options:
            return cell.strip().casefold() or None
        for spelling, labels in self._spellings:
            if label := labels.get(spelling(cell.strip()[:MAX_STATEMENT_CHARS])):
                return label
        return None

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        visible, _ = split_reasoning(reply)
        # A label such as "$$" or "***" would not survive the removal of markup.
        last_line = visible.rpartition("\n")[2]
        if last_line.startswith("Final answer:") or (last_line == visible and not cut_off):
            written = last_line.removeprefix("Final answer:").strip()
            if exact := [each for each in (written, unescaped(written)) if each in self.options]:
                return exact[0] or None
        if not re.search(r"(?i)final[ _]answer|\\boxed|\"answer\"", visible):
            visible = _FIELD.sub("answer", visible)
        return super().read(visible, cut_off=cut_off)

    def read_bare(self, text: str) -> str | None:
        if self.options:
            return self.known(text)
        is_short = len(text.split()) <= _MAX_UNLISTED_LABEL_WORDS and not prose.refuses(text)
        return self.known(text.strip(_WRAPPING)) if is_short else None

    def read_statement(self, statement: Statement) -> list[str | None]:
        sentence = prose.first_sentence(statement.text)
        whole = self.known(statement.text) if self.options else None
        if label := whole or self.read_bare(sentence):
            return [label]
        text = _normalise(statement.text)
        found = self._finder.asserted(text)
        if found and not text[: found[0].start].strip(_WRAPPING):
            starts_working = prose.STARTS_CLAUSE.match(text, found[0].end)
            if statement.strength is not Strength.HEADING or not starts_working:
                return [*_listed_labels(found, text)]
        if statement.strength is Strength.HEADING or prose.refuses(sentence):
            return []
        return [*self._favoured(_normalise(sentence))]

    def read_conclusion(self, reply: str) -> str | None:
        sentences = prose.split_sentences(plain_text(reply)) or [reply]
        bare = [self.read_bare(sentence) for sentence in sentences]
        if len(set(bare) - {None}) == 1 and (label := bare[-1] or bare[0]):
            return label if self.options or len(sentences) == 1 else None
        if prose.refuses(sentences[-1]):
            return None
        sentences = [_normalise(sentence) for sentence in sentences]
        favoured = [self._favoured(sentence) for sentence in sentences]
        verdicts = [self._predicates(sentence) for sentence in sentences]
        for labels in (
            favoured[-1] if prose.concludes(sentences[-1]) else [],
            [label for in_sentence in verdicts for label in in_sentence],
            [label for in_sentence in favoured for label in in_sentence],
        ):
            if len(set(labels)) == 1:
                return labels[0]
        return None

    def _favoured(self, sentence: str) -> list[str]:
        return self._predicates(sentence) or [m.label for m in self._finder.asserted(sentence)]

    def _predicates(self, sentence: str) -> list[str]:
        """Return the labels that follow words such as "is" or "classify it as"."""
        found = self._finder.asserted(sentence)
        return [
            label
            for index, mention in enumerate(found)
            if _PREDICATE.search(prose.text_before(sentence, mention.start, 30))
            for label in _listed_labels(found[index : index + 3], sentence)
        ]


def _listed_labels(found: list[_Mention], text: str) -> list[str]:
    """Return the first label and any listed with it, as in "positive or neutral"."""
    labels = [found[0].label]
    for previous, mention in pairwise(found):
        joiner = _JOINER.fullmatch(text, previous.end, mention.start)
        if not joiner or ("or" not in joiner[0] and prose.STARTS_CLAUSE.match(text, mention.end)):
            break
        labels.append(mention.label)
    return labels


@lru_cache(maxsize=16)
def _spellings_of(labels: tuple[str, ...]) -> list[tuple[Callable[[str], str], dict[str, str]]]:
    """The ways to spell a label, from the strictest, each with the labels by that spelling."""
    tables: list[tuple[Callable[[str], str], dict[str, str]]] = []
    for spelling in (str.strip, str.casefold, _loose_spelling, _by_value):
        tables.append((spelling, {spelling(label.strip()): label for label in reversed(labels)}))
    # Only where it leaves no doubt, since accents alone may tell two labels apart.
    plain = list(map(_without_accents, labels))
    counts = Counter(plain)
    unique = {key: label for key, label in zip(plain, labels, strict=True) if counts[key] == 1}
    tables.append((_without_accents, unique))
    for _, table in tables:
        table.pop("", None)
    return tables


def _loose_spelling(text: str) -> str:
    """Normalise a label, removing markup and the ".0" that a spreadsheet adds to an integer."""
    text = _normalise(searchable_text(text)).rstrip(_WRAPPING).lstrip(" \"'([<«「")
    return re.sub(r"(?<=\d)\.0+$", "", text)


def _without_accents(text: str) -> str:
    return unaccented(_loose_spelling(text))


def _by_value(text: str) -> str:
    return plain_decimal(_loose_spelling(text))


@lru_cache(maxsize=4096)
def _gbnf_literal(label: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda m: f"\\x{ord(m[0]):02X}", label)
    return f'"{escaped}"'


# Finding the labels that a text mentions


# These scripts put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD_START = rf"(?<![^\W{_UNSPACED}])(?<!\w')"
_WORD_END = rf"(?![^\W{_UNSPACED}]|[+#]|'t\b)"
_NUMBER_START = r"(?<![-/])(?<!\d[.,])(?<!out of )(?<!\d to )(?<!agent )(?<!step )"
_NUMBER_END = r"(?:\.0+)?(?![.,]?\d|%|(?:-| to )\d)"
_NEGATING_PREFIX = re.compile(r"(?:不是?|并非|非|没有?)$")
_DENIED_AFTER = re.compile(r"[\"']? (?:is|would be|seems) (?:not|wrong|incorrect|too)\b|\?")
_LABEL_CONTEXT_CHARS = 120
_MIN_UNACCENTED_CHARS = 5
"""Without its accent, a shorter label is often a common word, as "thé" and "où" are."""


def _normalise(text: str) -> str:
    """Normalise plain text for a label search: Unicode form, case, hyphens and underscores."""
    text = unicodedata.normalize("NFKC", text).replace("İ", "i").casefold()
    return re.sub(r"(?<=[^\W\d])[-_](?=\w)", " ", text)


class _LabelFinder:
    """Finds labels in text. Of overlapping ones ("positive", "very positive") the longest wins."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = {_normalise(searchable_text(label)): label for label in reversed(labels)}
        self._labels.pop("", None)
        spellings = Counter(map(unaccented, self._labels))
        for key, label in list(self._labels.items()):
            if len(key) >= _MIN_UNACCENTED_CHARS and spellings[unaccented(key)] == 1:
                self._labels[unaccented(key)] = label
        self._keys = sorted(self._labels, key=len, reverse=True)
        self._pattern = re.compile("|".join(f"({_regex(key)})" for key in self._keys) or "(?!)")

    def asserted(self, sentence: str) -> list[_Mention]:
        """Return the labels that a normalised sentence names without denying or quoting them."""
        found = []
        for match in self._pattern.finditer(sentence):
            key = self._keys[(match.lastindex or 1) - 1]
            prefix = prose.text_before(sentence, match.start(), _LABEL_CONTEXT_CHARS)
            if prose.quotes_or_supposes(prefix) or _DENIED_AFTER.match(sentence, match.end()):
                continue
            is_denied = prose.negates(prefix) or _NEGATING_PREFIX.search(prefix)
            if label := self._opposite(key) if is_denied else self._labels[key]:
                found.append(_Mention(label, match.start(), match.end()))
        return found

    def _opposite(self, key: str) -> str | None:
        """Return the label that negates this one, such as "not spam" for "spam"."""
        spellings = (prefix + key for prefix in ("not ", "non ", "non", "no "))
        return next(filter(None, map(self._labels.get, spellings)), None)


def _regex(key: str) -> str:
    if re.fullmatch(r"[-+]?\d+(?:\.\d+)?", key):
        return _WORD_START + _NUMBER_START + re.escape(key) + _NUMBER_END + _WORD_END
    if key in ("a", "i", "no"):
        # Before another word, these are most likely ordinary English.
        return _WORD_START + key + _WORD_END + r"(?! (?!(?:or|and|is|because|since)\b)\w)"
    starts = "" if re.match(f"[{_UNSPACED}]", key) else _WORD_START
    return starts + re.escape(key) + _WORD_END


# Each question has its own Label, but a job's questions share their labels.
_finder_for = lru_cache(maxsize=16)(_LabelFinder)
