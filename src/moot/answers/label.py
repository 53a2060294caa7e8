"""Answers that are one of the user's own labels."""

import re
from functools import cached_property, lru_cache
from itertools import pairwise

from moot.answers.label_mentions import LabelFinder, Naming, folded
from moot.answers.markup import plain, unboxed
from moot.answers.mentions import wording
from moot.answers.reading import StatedKind
from moot.answers.reasoning import split_reasoning
from moot.answers.sentences import first_sentence, sentences
from moot.answers.stance import concludes, refuses
from moot.answers.statements import LONGEST_STATEMENT, Force, Statement

_WRAPPING = " .!\"'()[]<>«»「」"
_FIELD = re.compile(
    r"\b(?:label|sentiment|category|class|classification|verdict|rating|prediction)"
    r"(?=[*\"']{0,3} ?:)",
    re.IGNORECASE,
)
_JOINER = re.compile(r"[\"')]?(?:,? \(?(?:or|and)(?: maybe| possibly| perhaps)? | ?[,/|] ?)[\"']?")
_STARTS_CLAUSE = re.compile(r" (?!(?:or|and|because|since|depending)\b)[a-z]")
_PREDICATE = re.compile(
    r"(?:\b(?:is|as|be|it's|but|say|choose|rate it|give it)|:)(?: (?:an?|\w+ly))? [\"']?$"
)
_MOST_WORDS_UNLISTED = 4

# One kind is made for each question, and a job's questions share their labels.
_finder_for = lru_cache(maxsize=16)(LabelFinder)


class Label(StatedKind):
    """One of `options`, spelled as the user spelled it. With none, any short stated label."""

    name = "label"

    @cached_property
    def _finder(self) -> LabelFinder:
        return _finder_for(self.options)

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
        for spelling in (str.strip, str.casefold, _loosely):
            sought = spelling(cell.strip()[:LONGEST_STATEMENT])
            for label in self.options:
                if sought and spelling(label.strip()) == sought:
                    return label
        return None

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        visible, _ = split_reasoning(reply)
        # A label such as "$$" or "***" would not survive the removal of markup.
        last_line = visible.rpartition("\n")[2]
        if last_line.startswith("Final answer:") or (last_line == visible and not cut_off):
            written = last_line.removeprefix("Final answer:").strip()
            if written and written in self.options:
                return written
        if not re.search(r"(?i)final[ _]answer|\\boxed|\"answer\"", visible):
            visible = _FIELD.sub("answer", visible)
        return super().read(visible, cut_off=cut_off)

    def bare(self, text: str) -> str | None:
        if self.options:
            return self.known(text)
        is_short = len(text.split()) <= _MOST_WORDS_UNLISTED and not refuses(text)
        return self.known(text.strip(_WRAPPING)) if is_short else None

    def offered(self, statement: Statement) -> list[str | None]:
        sentence = first_sentence(statement.text)
        if label := self.bare(statement.text if self.options else sentence) or self.bare(sentence):
            return [label]
        text = folded(statement.text)
        found = self._finder.asserted(text)
        if found and not text[: found[0].start].strip(_WRAPPING):
            starts_working = _STARTS_CLAUSE.match(text, found[0].end)
            if statement.force is not Force.HEADING or not starts_working:
                return [*_listed_first(found, text)]
        if statement.force is Force.HEADING or refuses(sentence):
            return []
        return [*self._favoured(folded(sentence))]

    def concluded(self, reply: str) -> str | None:
        said = sentences(unboxed(plain(reply))) or [reply]
        alone = {self.bare(sentence) for sentence in said} - {None}
        if len(alone) == 1 and (label := self.bare(said[-1]) or self.bare(said[0])):
            return label if self.options or len(said) == 1 else None
        if refuses(said[-1]):
            return None
        said = [folded(sentence) for sentence in said]
        favoured = [self._favoured(sentence) for sentence in said]
        verdicts = [self._predicates(sentence) for sentence in said]
        for labels in (
            favoured[-1] if concludes(said[-1]) else [],
            [label for in_sentence in verdicts for label in in_sentence],
            [label for in_sentence in favoured for label in in_sentence],
        ):
            if len(set(labels)) == 1:
                return labels[0]
        return None

    def _favoured(self, sentence: str) -> list[str]:
        return self._predicates(sentence) or [n.label for n in self._finder.asserted(sentence)]

    def _predicates(self, sentence: str) -> list[str]:
        """The labels that follow words such as "is" or "classify it as"."""
        found = self._finder.asserted(sentence)
        return [
            label
            for place, naming in enumerate(found)
            if _PREDICATE.search(sentence[max(0, naming.start - 30) : naming.start])
            for label in _listed_first(found[place : place + 3], sentence)
        ]


def _listed_first(found: list[Naming], text: str) -> list[str]:
    """The first label and any offered beside it, as in "positive or neutral"."""
    labels = [found[0].label]
    for previous, naming in pairwise(found):
        joiner = _JOINER.fullmatch(text, previous.end, naming.start)
        if not joiner or ("or" not in joiner[0] and _STARTS_CLAUSE.match(text, naming.end)):
            break
        labels.append(naming.label)
    return labels


def _loosely(text: str) -> str:
    """Without markup, or the ".0" that a spreadsheet adds to a whole number."""
    return re.sub(r"(?<=\d)\.0+$", "", folded(wording(text)).rstrip(_WRAPPING).lstrip(" \"'([<«「"))


def _gbnf_literal(label: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda m: f"\\x{ord(m[0]):02X}", label)
    return f'"{escaped}"'
