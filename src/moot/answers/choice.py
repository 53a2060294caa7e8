"""Answers that pick one of a question's options."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from string import ascii_uppercase

from moot.answers import prose
from moot.answers.markup import plain_text, searchable_text, unaccented
from moot.answers.number import Number
from moot.answers.reading import ShortAnswerKind, Statement, Strength
from moot.common.errors import BadInput


@dataclass(frozen=True)
class _Mention:
    """One place where a text names an option. The letter may be past the last option's."""

    letter: str
    start: int
    end: int
    by_letter: bool


_OPENING = re.compile(r"(?:[ \"'(\[{<#]|the |an? |option |choice |either |both )*", re.IGNORECASE)
_ENDING = re.compile(r"[ .!\"')\]}>]*$|[\"')]?,? (?:because|since|as|instead)\b")
_JOINER = re.compile(
    r"[\"')]?(?:,? \(?(?P<either>or)(?: maybe| possibly| perhaps)? |,? and | ?[,/&] ?| )[\"']?"
)
_LETTER_CELL = re.compile(r"[(\[]?([A-Za-z])[)\]]?\.?")


class Choice(ShortAnswerKind):
    """One option, written as its capital letter. If a letter and a text disagree, the letter wins.

    With no options, as when the question lists them in its own text, any letter is allowed.
    """

    name = "choice"

    def __init__(self, options: tuple[str, ...] = ()) -> None:
        if len(options) > len(ascii_uppercase):
            raise BadInput(f"A question may have at most 26 choices, and one has {len(options)}.")
        super().__init__(options)

    @cached_property
    def _texts(self) -> dict[str, str]:
        texts = map(searchable_text, self.options or [""] * len(ascii_uppercase))
        return dict(zip(ascii_uppercase, texts, strict=False))

    @property
    def form(self) -> str:
        return "the letter of one option"

    @property
    def grammar(self) -> str:
        return f"[A-{max(self._texts)}]"

    def known(self, cell: str) -> str | None:
        cell = cell.strip()
        if (written := _LETTER_CELL.fullmatch(cell)) and written[1].upper() in self._texts:
            return written[1].upper()
        for spelling in (str.strip, lambda text: text.strip().casefold()):
            for letter, option in zip(ascii_uppercase, self.options, strict=False):
                if cell and spelling(option) == spelling(cell):
                    return letter
        return None

    def read_bare(self, text: str) -> str | None:
        found = self._opening_mentions(text)
        if found and found[0].letter in self._texts and _ENDING.match(text, found[0].end):
            return found[0].letter
        alike = self._equal_but_for_accents(text)
        return alike[0] if len(alike) == 1 else None

    def read_statement(self, statement: Statement) -> list[str | None]:
        text, sentence = statement.text, prose.first_sentence(statement.text)
        found = self._opening_mentions(text)
        is_heading = statement.strength is Strength.HEADING
        if found and (found[0].by_letter or not is_heading or self.read_bare(sentence)):
            return self._listed_letters(found, text)
        if is_heading or prose.refuses(sentence):
            return []
        letters = _favoured_letters(sentence, self._texts) or self._equal_in_value(sentence)
        return [*(letters or self._equal_but_for_accents(sentence))]

    def read_conclusion(self, reply: str) -> str | None:
        text = plain_text(reply)
        lines = [line.strip() for line in text.split("\n") if line.strip()]
        letters = [self._letter_of_line(line) for line in lines]
        # Lines with different letters review the options in turn, and choose none.
        if len(set(letters) - {None}) == 1 and (letter := letters[-1] or letters[0]):
            return letter
        return _concluding_letter(text, self._texts)

    def _equal_in_value(self, text: str) -> list[str]:
        """Return the options that are the same number written another way: 1200 is $1,200."""
        number = Number()
        value = number.read_bare(text)
        return [k for k, each in self._texts.items() if value and number.read_bare(each) == value]

    def _equal_but_for_accents(self, text: str) -> list[str]:
        written = text.strip(" .!\"'").casefold()
        return [
            letter
            for letter, option in self._texts.items()
            if option.casefold() != written and unaccented(option.casefold()) == unaccented(written)
        ]

    def _letter_of_line(self, line: str) -> str | None:
        """Return the option if the line is only that, or starts "B. " and does not reject it."""
        found = self._opening_mentions(line)
        labelled = found and found[0].by_letter and re.match(r"\(?\w(?:[.:]|\)(?! is))", line)
        if labelled and len(set(self._listed_letters(found, line))) == 1:
            favoured = _favoured_letters(prose.first_sentence(line), self._texts)
            alone = not any(m.by_letter and m.letter != found[0].letter for m in found)
            return found[0].letter if alone and found[0].letter in favoured else None
        return self.read_bare(line)

    def _opening_mentions(self, text: str) -> list[_Mention]:
        """Return the text's mentions if it starts with one, and otherwise none."""
        found = _find_mentions(text, self._texts)
        return found if found and _OPENING.fullmatch(text[: found[0].start]) else []

    def _listed_letters(self, found: list[_Mention], text: str) -> list[str | None]:
        """Return the first option and any listed with it: "A or B", not "A, and B is wrong"."""
        letters = [found[0].letter]
        for previous, mention in pairwise(found):
            joiner = _JOINER.fullmatch(text, previous.end, mention.start)
            if not joiner:
                break
            restates = previous.by_letter != mention.by_letter and not joiner["either"]
            starts_clause = prose.STARTS_CLAUSE.match(text, mention.end)
            if restates and not previous.by_letter:
                letters[-1] = mention.letter
            elif not restates and (joiner["either"] or not starts_clause):
                letters.append(mention.letter)
        return [letter if letter in self._texts else None for letter in letters]


# Finding the options that a text mentions

_LETTER = re.compile(
    r"(?<![\w)])[(\[] ?(?P<bracketed>[A-Za-z]) ?[)\]]"
    r"|\b(?i:option|choice|letter|answer):? [(\"']?(?P<named>[A-Z]|[b-hj-z]|[ai](?! \w))\b[)\"']?"
    r"|(?<![\w(°'/^\\-])(?P<closed>[A-Za-z])\)"
    r"|(?<![\w°^\\-])(?<!\w['.])(?P<bare>[A-Za-z])(?![\w+#(^]|['.-]\w| ?[=<>] ?\w)"
)
# What may follow the letter "A" or "I" but not the article or the pronoun.
_AFTER_LETTER = re.compile(
    r"$|[^ ]| (?:[^\w\"']|(?:is|because|since|as|and|or|but|seems|fits|matches|which)\b)"
)
_AFTER_SMALL_LETTER = re.compile(r"$|[.,:\"']| (?:or|because)\b")
_BEFORE_BARE_LETTER = re.compile(
    r"(?:^|[^\w ] ?|\b(?:is|be|so|thus|therefore|hence|or|and|not|but|with|to|than|either|both"
    r"|choose|chose|pick|select|say|think|leaves|leaving|only|out|eliminate|it's|that) )$",
    re.IGNORECASE,
)
_LABEL_GAP = re.compile(r"[ .:,\"'(—-]{0,4}")
_WORD_CONTINUES = re.compile(r"\w|[.,/]\d")
_WORD_STARTS_EARLIER = re.compile(r"(?:\w|\d[.,/]|(?<!\w)[-.])$")


def _find_mentions(text: str, options: Mapping[str, str]) -> list[_Mention]:
    """Find the options that a short text names, in order. "B) Venus" is one mention."""
    candidates = [*_mentions_by_letter(text, options), *_mentions_by_text(text, options)]

    def precedence(mention: _Mention) -> tuple[int, int, bool, bool]:
        # Case alone tells some options apart, such as the genotypes Bb and BB.
        exact = text[mention.start : mention.end] == options.get(mention.letter)
        return mention.start, -mention.end, not mention.by_letter, not exact

    found: list[_Mention] = []
    for mention in sorted(candidates, key=precedence):
        if not found or mention.start >= found[-1].end:
            found.append(mention)
    return found


def _mentions_by_letter(text: str, options: Mapping[str, str]) -> Iterator[_Mention]:
    for match in _LETTER.finditer(text):
        written = "".join(filter(None, match.groups()))
        letter, end = written.upper(), match.end()
        if labelled := _end_of_option_text(text, end, options.get(letter, "")):
            article = match["bare"] in ("a", "A") and text[end] == " " and text[end + 1].islower()
            if not article or match.start() == 0:
                yield _Mention(letter, match.start(), labelled, by_letter=True)
        elif not match["bare"] or _stands_alone(match, text):
            yield _Mention(letter, match.start(), end, by_letter=True)


def _end_of_option_text(text: str, start: int, option: str) -> int | None:
    gap = _LABEL_GAP.match(text, start)
    for begin in range(start, gap.end() + 1 if gap else start):
        end = begin + len(option)
        if option and text[begin:end].lower() == option.lower() and _ends_word(text, end):
            return end
    return None


def _stands_alone(match: re.Match[str], text: str) -> bool:
    """Whether a bare letter is used as an option's name, and not as a word or a variable."""
    before = prose.text_before(text, match.start(), 12)
    if not _BEFORE_BARE_LETTER.search(before):
        return False
    if match["bare"].islower():
        opens = not before.strip("\"'([{< ") or before.endswith(" or ")
        return opens and bool(_AFTER_SMALL_LETTER.match(text, match.end()))
    return match["bare"] not in "AI" or bool(_AFTER_LETTER.match(text, match.end()))


def _mentions_by_text(text: str, options: Mapping[str, str]) -> Iterator[_Mention]:
    lowered = _lower(text)
    for letter, option in options.items():
        for sought in {_lower(option), re.sub(r"^(?:an?|the) (?=\w\w)", "", _lower(option))}:
            start = lowered.find(sought) if sought else -1
            while start >= 0:
                end = start + len(sought)
                cased = len(option) > 1 or text[start:end] == option
                begins = not _WORD_STARTS_EARLIER.search(prose.text_before(text, start, 2))
                if cased and begins and _ends_word(text, end):
                    yield _Mention(letter, start, end, by_letter=False)
                start = lowered.find(sought, end)


def _ends_word(text: str, end: int) -> bool:
    return not _WORD_CONTINUES.match(text, end)


def _lower(text: str) -> str:
    # "İ" is the only character that gets longer in lower case, which would shift positions.
    return text.replace("İ", "I").lower()


# Reading a reply that states no answer

_DENIED_BEFORE = re.compile(
    r"(?:\b(?:not|never|neither|nor|unlike|than|instead of|except|eliminat\w+|exclud\w+|reject\w*"
    r"|rul\w+ out|from)|n't(?: be)?) (?:be |the |an? )?$",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    r"[\"')]?(?:(?:,| and| or) \(?\w\)?){0,4}[ .:,—(-]*(?:(?:this|it|which) )?"
    r"(?:(?:is|are|was|seems|can be|would be|does) )?(?:also |clearly )?"
    r"(?:not|no|incorrect|wrong|false|too|unlikely|ruled out|eliminated|\w+n't|cannot)\b",
    re.IGNORECASE,
)
_CALLED_CORRECT = re.compile(
    r"[\"')]?[ .:,—(-]*(?:(?:this|which) )?(?:(?:is|seems|would be|must be|as) )?(?:the |my )?"
    r"(?:\w+ly )?(?:correct|right|best|(?:final )?answer|most (?:likely|accurate|appropriate))\b",
    re.IGNORECASE,
)
_PREDICATE = re.compile(r"(?:\b(?:is|are|be|it's|with|choose|select|pick):?|=) [\"']?$")
_LISTING = re.compile(r" |,? (?:or|and|nor) (?:\w+ )?|, ")


@dataclass(frozen=True)
class _Claim:
    """An option that a sentence puts forward."""

    letter: str
    by_letter: bool
    called_correct: bool
    """As in "B is correct"."""
    predicate: bool
    """As in "it is B"."""


def _favoured_letters(sentence: str, options: Mapping[str, str]) -> list[str]:
    """Return the letters of the options that the sentence puts forward."""
    return [claim.letter for claim in _claims(sentence, options)]


def _concluding_letter(text: str, options: Mapping[str, str]) -> str | None:
    """Return the option that plain text arrives at, trying the strongest evidence first."""
    sentences = prose.split_sentences(text)
    claims = [_claims(sentence, options) for sentence in sentences]
    if not any(claims) or (prose.refuses(sentences[-1]) and not claims[-1]):
        return None
    everywhere = [claim for in_sentence in claims for claim in in_sentence]
    index = max(index for index, in_sentence in enumerate(claims) if in_sentence)
    last, near_end = claims[index], index >= len(sentences) - 2
    lettered = [claim for claim in everywhere if claim.by_letter]
    earlier = {claim.letter for in_sentence in claims[:-1] for claim in in_sentence}
    picks_earlier = len(earlier) > 1 and " is the " in sentences[-1]
    for evidence in (
        last if near_end and prose.concludes(sentences[index]) else [],
        [claim for claim in everywhere if claim.called_correct],
        [claim for claim in lettered if claim.predicate],
        [claim for claim in last if near_end and claim.predicate and len(last) == 1],
        [c for c in claims[-1] if picks_earlier and c.by_letter and c.letter in earlier],
        everywhere if near_end or claims[0] or lettered else [],
    ):
        if len({claim.letter for claim in evidence}) == 1:
            return evidence[0].letter
    return None


def _claims(sentence: str, options: Mapping[str, str]) -> list[_Claim]:
    if sentence.endswith("?"):
        return []
    found = [m for m in _find_mentions(sentence, options) if m.letter in options]
    asserted = list(_asserted(found, sentence, options))
    named = [m for m in asserted if m.by_letter] or asserted
    hedges = len({m.letter for m in asserted}) > 1 and re.search(r"\bor\b", sentence)
    return [
        _Claim(
            m.letter,
            m.by_letter,
            called_correct=not hedges and bool(_CALLED_CORRECT.match(sentence, m.end)),
            predicate=not hedges and bool(_PREDICATE.search(prose.text_before(sentence, m.start))),
        )
        for m in (asserted if hedges else named)
    ]


def _asserted(
    found: list[_Mention], sentence: str, options: Mapping[str, str]
) -> Iterator[_Mention]:
    """Yield the mentions that are not denied. "Unlike A, C or D" denies the whole list."""
    denied_until = None
    for mention in found:
        prefix = prose.text_before(sentence, mention.start)
        listed = denied_until and _LISTING.fullmatch(sentence, denied_until, mention.start)
        new_subject = sentence.startswith((" is ", " has "), mention.end)
        if (listed and not new_subject) or _DENIED_BEFORE.search(prefix):
            denied_until = mention.end
        elif _is_asserted(mention, prefix, sentence, options[mention.letter]):
            yield mention


def _is_asserted(mention: _Mention, prefix: str, sentence: str, option: str) -> bool:
    if _DENIED_AFTER.match(sentence, mention.end):
        return False
    # A short number turns up in the working by chance.
    by_chance = not mention.by_letter and not re.search(r"[^\W\d]", option)
    if by_chance and re.match(r" ?[-+*/×=^:]|\)", sentence[mention.end : mention.end + 2]):
        return False
    after = sentence[mention.end : mention.end + prose.CONTEXT_CHARS]
    return not prose.quotes_or_supposes(prefix) or prose.agrees(after)
