"""Answers that are one square of a chessboard."""

import re

from moot.answers.markup import bold_spans, plain, unboxed
from moot.answers.reading import StatedKind
from moot.answers.sentences import first_sentence, sentences
from moot.answers.stance import denies, disowns, refuses
from moot.answers.statements import LONGEST_STATEMENT, Force, Statement

_MOVE = re.compile(
    r"(?<![a-z\d])[KQRBNP♔-♟]?"
    r"(?:[a-h][1-8](?: ?(?:->|=>|[-x×:→—]|\\to|\\rightarrow|to|takes) ?)?|[a-h1-8]?[x×]?)"
    r"(?P<square>[a-h][1-8])(?:=?[QRBN])?(?![a-z\d])[+#]?",
    re.IGNORECASE,
)
_OPENING = re.compile(r"(?:[ \"'(\[{<.]|\d{1,3}\.|the |square )*", re.IGNORECASE)
_ENDING = re.compile(r"[ .!?\"')\]}>]*")
_JOINER = re.compile(r"[\"')]?(?:,? \(?(?:or|and)(?: \w+)? | ?[,/] ?)[\"'(]?")
_ORIGIN = re.compile(
    r"\b(?:from|(?:king|queen|rook|bishop|knight|pawn|piece)(?: is)?(?: on| at)?)"
    r"(?: the)?(?: square)? [\"'(]?$",
    re.IGNORECASE,
)
_DESTINATION = re.compile(r"\b(?:to|is|be)(?: the)?(?: square)?:? [\"'(]?$", re.IGNORECASE)
_ASIDE = re.compile(r"\b(?:because|since|attacking|where|which)\b")
_NEAR = 160


class Square(StatedKind):
    """A square from a1 to h8, in lower case. A move stands for the square where it ends."""

    name = "square"

    @property
    def form(self) -> str:
        return "one square of the chessboard, as its file letter and rank number"

    @property
    def grammar(self) -> str:
        return "[a-h] [1-8]"

    def known(self, cell: str) -> str | None:
        return self.bare(unboxed(plain(cell))) if len(cell) <= LONGEST_STATEMENT else None

    def bare(self, text: str) -> str | None:
        move = _opening_move(text)
        return move["square"].lower() if move and _ENDING.fullmatch(text, move.end()) else None

    def offered(self, statement: Statement) -> list[str | None]:
        sentence = first_sentence(re.sub(r"^\d{1,3}\.+ ?", "", statement.text))
        if statement.force is Force.HEADING and not self.bare(sentence):
            return []
        if move := _opening_move(sentence):
            return [*_listed_with(move)]
        return [] if refuses(sentence) else [*_destinations(sentence)]

    def concluded(self, reply: str) -> str | None:
        said = sentences(unboxed(plain(reply)))
        if not said or refuses(said[-1]):
            return None
        last = next(filter(None, map(_destinations, reversed(said[-2:]))), [])
        is_listed = sum(bool(self.bare(line.lstrip("-*• "))) for line in said[-2:]) > 1
        if not is_listed and len(set(last)) == 1:
            return last[0]
        bold = {self.bare(span) for span in bold_spans(reply)} & set(last)
        if not is_listed and len(bold) == 1:
            return bold.pop()
        return None if last else self.bare(said[0])


def _opening_move(text: str) -> re.Match[str] | None:
    move = _MOVE.search(text)
    return move if move and _OPENING.fullmatch(text, 0, move.start()) else None


def _listed_with(move: re.Match[str]) -> list[str]:
    """The move's square and any offered beside it, as in "g5 or h6"."""
    joiner = _JOINER.match(move.string, move.end())
    other = joiner and _MOVE.match(move.string, joiner.end())
    return [found["square"].lower() for found in (move, other) if found]


def _destinations(sentence: str) -> list[str]:
    """The squares that a sentence puts forward, leaving out those where a piece stands."""
    named: list[str] = []
    reached: list[str] = []
    for move in [] if sentence.endswith("?") else _MOVE.finditer(sentence):
        lead = sentence[max(0, move.start() - _NEAR) : move.start()]
        is_move = len(move[0]) > 2
        if denies(lead) or disowns(lead) or (_ORIGIN.search(lead) and not is_move):
            continue
        if not (named and _ASIDE.search(lead)):
            named += _listed_with(move)
            reached += _listed_with(move) if is_move or _DESTINATION.search(lead) else []
    return reached or named
