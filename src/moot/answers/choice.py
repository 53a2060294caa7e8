"""Answers that pick one of a question's options."""

import re
from functools import cached_property
from itertools import pairwise
from string import ascii_uppercase

from moot.answers.choice_prose import concluding_letter, favoured_letters
from moot.answers.markup import plain, unboxed
from moot.answers.mentions import Mention, mentions, wording
from moot.answers.number import Number
from moot.answers.reading import StatedKind
from moot.answers.sentences import first_sentence
from moot.answers.stance import refuses
from moot.answers.statements import Force, Statement
from moot.common.errors import BadInput

_OPENING = re.compile(r"(?:[ \"'(\[{<#]|the |an? |option |choice |either |both )*", re.IGNORECASE)
_ENDING = re.compile(r"[ .!\"')\]}>]*$|[\"')]?,? (?:because|since|as|instead)\b")
_JOINER = re.compile(
    r"[\"')]?(?:,? \(?(?P<either>or)(?: maybe| possibly| perhaps)? |,? and | ?[,/&] ?| )[\"']?"
)
_STARTS_CLAUSE = re.compile(r" (?!(?:or|and|because|since|depending)\b)[a-z]")
_LETTER_CELL = re.compile(r"[(\[]?([A-Za-z])[)\]]?\.?")


class Choice(StatedKind):
    """One option, spelled as its capital letter. Where a letter and a text clash, the letter wins.

    With no options, as when the question lists them in its own text, any letter is allowed.
    """

    name = "choice"

    def __init__(self, options: tuple[str, ...] = ()) -> None:
        if len(options) > len(ascii_uppercase):
            raise BadInput(f"A question may have at most 26 choices, and one has {len(options)}.")
        super().__init__(options)

    @cached_property
    def _wordings(self) -> dict[str, str]:
        texts = map(wording, self.options or [""] * len(ascii_uppercase))
        return dict(zip(ascii_uppercase, texts, strict=False))

    @property
    def form(self) -> str:
        return "the letter of one option"

    @property
    def grammar(self) -> str:
        return f"[A-{max(self._wordings)}]"

    def known(self, cell: str) -> str | None:
        cell = cell.strip()
        if (written := _LETTER_CELL.fullmatch(cell)) and written[1].upper() in self._wordings:
            return written[1].upper()
        for spelling in (str.strip, lambda text: text.strip().casefold()):
            for letter, option in zip(ascii_uppercase, self.options, strict=False):
                if cell and spelling(option) == spelling(cell):
                    return letter
        return None

    def bare(self, text: str) -> str | None:
        found = self._opening_mentions(text)
        if found and found[0].letter in self._wordings and _ENDING.match(text, found[0].end):
            return found[0].letter
        return None

    def offered(self, statement: Statement) -> list[str | None]:
        text = statement.text
        found = self._opening_mentions(text)
        heads_working = statement.force is Force.HEADING
        if found and (found[0].by_letter or not heads_working or self.bare(first_sentence(text))):
            return self._run_of(found, text)
        if heads_working or refuses(first_sentence(text)):
            return []
        sentence = first_sentence(text)
        return [*(favoured_letters(sentence, self._wordings) or self._equal_in_value(sentence))]

    def concluded(self, reply: str) -> str | None:
        text = unboxed(plain(reply))
        lines = [line.strip() for line in text.split("\n") if line.strip()]
        labels = [self._label_of(line) for line in lines]
        # Several labelled lines go through the options, which picks none of them.
        if len(set(labels) - {None}) == 1 and (label := labels[-1] or labels[0]):
            return label
        return concluding_letter(text, self._wordings)

    def _equal_in_value(self, text: str) -> list[str]:
        """The options that are the same number spelled another way, as 1200 is $1,200."""
        number = Number()
        value = number.bare(text)
        return [k for k, option in self._wordings.items() if value and number.bare(option) == value]

    def _label_of(self, line: str) -> str | None:
        """The option, if the line is one on its own or begins like "B. " and does not reject it."""
        found = self._opening_mentions(line)
        labelled = found and found[0].by_letter and re.match(r"\(?\w(?:[.:]|\)(?! is))", line)
        if labelled and len(set(self._run_of(found, line))) == 1:
            favoured = favoured_letters(first_sentence(line), self._wordings)
            alone = not any(m.by_letter and m.letter != found[0].letter for m in found)
            return found[0].letter if alone and found[0].letter in favoured else None
        return self.bare(line)

    def _opening_mentions(self, text: str) -> list[Mention]:
        """All of the text's mentions, provided that it opens with one."""
        found = mentions(text, self._wordings)
        return found if found and _OPENING.fullmatch(text[: found[0].start]) else []

    def _run_of(self, found: list[Mention], text: str) -> list[str | None]:
        """The first option and any listed with it, as in "A or B" but not "A, and B is wrong"."""
        letters = [found[0].letter]
        for previous, mention in pairwise(found):
            joiner = _JOINER.fullmatch(text, previous.end, mention.start)
            if not joiner:
                break
            restates = previous.by_letter != mention.by_letter and not joiner["either"]
            if restates and not previous.by_letter:
                letters[-1] = mention.letter
            elif not restates and (joiner["either"] or not _STARTS_CLAUSE.match(text, mention.end)):
                letters.append(mention.letter)
        return [letter if letter in self._wordings else None for letter in letters]
