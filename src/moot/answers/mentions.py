"""Finds where plain text names an option of a multiple-choice question."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from moot.answers.markup import plain, unboxed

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
_WORD_GOES_ON = re.compile(r"\w|[.,/]\d")
_WORD_GOES_BACK = re.compile(r"(?:\w|\d[.,/]|(?<!\w)[-.])$")


@dataclass(frozen=True)
class Mention:
    """One naming of an option. The letter may be beyond the question's last."""

    letter: str
    start: int
    end: int
    by_letter: bool


def wording(text: str) -> str:
    """An option's text as it is searched for."""
    return " ".join(unboxed(plain(text)).split()).removesuffix(".")


def mentions(text: str, wordings: Mapping[str, str]) -> list[Mention]:
    """The mentions in a short text, in order. "B) Venus" is one mention."""
    candidates = [*_by_letter(text, wordings), *_by_wording(text, wordings)]

    def precedence(mention: Mention) -> tuple[int, int, bool, bool]:
        # Case alone tells some options apart, such as the genotypes Bb and BB.
        exact = text[mention.start : mention.end] == wordings.get(mention.letter)
        return mention.start, -mention.end, not mention.by_letter, not exact

    found: list[Mention] = []
    for mention in sorted(candidates, key=precedence):
        if not found or mention.start >= found[-1].end:
            found.append(mention)
    return found


def _by_letter(text: str, wordings: Mapping[str, str]) -> Iterator[Mention]:
    for match in _LETTER.finditer(text):
        written = "".join(filter(None, match.groups()))
        letter, end = written.upper(), match.end()
        if labelled := _end_of_wording(text, end, wordings.get(letter, "")):
            is_article = (
                match["bare"] in ("a", "A") and text[end] == " " and text[end + 1].islower()
            )
            if not is_article or match.start() == 0:
                yield Mention(letter, match.start(), labelled, by_letter=True)
        elif not match["bare"] or _stands_alone(match, text):
            yield Mention(letter, match.start(), end, by_letter=True)


def _end_of_wording(text: str, start: int, option: str) -> int | None:
    gap = _LABEL_GAP.match(text, start)
    for begin in range(start, gap.end() + 1 if gap else start):
        end = begin + len(option)
        if option and text[begin:end].lower() == option.lower() and _is_whole(text, end):
            return end
    return None


def _stands_alone(match: re.Match[str], text: str) -> bool:
    before = text[max(0, match.start() - 12) : match.start()]
    if not _BEFORE_BARE_LETTER.search(before):
        return False
    if match["bare"].islower():
        opens = not before.strip("\"'([{< ") or before.endswith(" or ")
        return opens and bool(_AFTER_SMALL_LETTER.match(text, match.end()))
    return match["bare"] not in "AI" or bool(_AFTER_LETTER.match(text, match.end()))


def _by_wording(text: str, wordings: Mapping[str, str]) -> Iterator[Mention]:
    folded = _folded(text)
    for letter, option in wordings.items():
        for sought in {_folded(option), re.sub(r"^(?:an?|the) (?=\w\w)", "", _folded(option))}:
            start = folded.find(sought) if sought else -1
            while start >= 0:
                end = start + len(sought)
                cased = len(option) > 1 or text[start:end] == option
                begins = not _WORD_GOES_BACK.search(text[max(0, start - 2) : start])
                if cased and begins and _is_whole(text, end):
                    yield Mention(letter, start, end, by_letter=False)
                start = folded.find(sought, end)


def _is_whole(text: str, end: int) -> bool:
    return not _WORD_GOES_ON.match(text, end)


def _folded(text: str) -> str:
    # The dotted capital is the one character that grows when lowered, which would shift positions.
    return text.replace("İ", "I").lower()
