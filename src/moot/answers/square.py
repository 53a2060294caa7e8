"""Answers that are one square of a chessboard."""

import re

from moot.answers import prose
from moot.answers.markup import bold_spans, plain_text
from moot.answers.reading import MAX_STATEMENT_CHARS, ShortAnswerKind, Statement, Strength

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


class Square(ShortAnswerKind):
    """A square from a1 to h8, in lower case. A move stands for the square where it ends."""

    name = "square"

    @property
    def form(self) -> str:
        return "one square of the chessboard, as its file letter and rank number"

    @property
    def grammar(self) -> str:
        return "[a-h] [1-8]"

    def known(self, cell: str) -> str | None:
        return self.read_bare(plain_text(cell)) if len(cell) <= MAX_STATEMENT_CHARS else None

    def read_bare(self, text: str) -> str | None:
        move = _opening_move(text)
        return move["square"].lower() if move and _ENDING.fullmatch(text, move.end()) else None

    def read_statement(self, statement: Statement) -> list[str | None]:
        sentence = prose.first_sentence(re.sub(r"^\d{1,3}\.+ ?", "", statement.text))
        if statement.strength is Strength.HEADING and not self.read_bare(sentence):
            return []
        if move := _opening_move(sentence):
            return [*_listed_with(move)]
        return [] if prose.refuses(sentence) else [*_destinations(sentence)]

    def read_conclusion(self, reply: str) -> str | None:
        sentences = prose.split_sentences(plain_text(reply))
        if not sentences or prose.refuses(sentences[-1]):
            return None
        last = next(filter(None, map(_destinations, reversed(sentences[-2:]))), [])
        is_listed = sum(bool(self.read_bare(line.lstrip("-*• "))) for line in sentences[-2:]) > 1
        if not is_listed and len(set(last)) == 1:
            return last[0]
        bold = {self.read_bare(span) for span in bold_spans(reply)} & set(last)
        if not is_listed and len(bold) == 1:
            return bold.pop()
        return None if last else self.read_bare(sentences[0])


def _opening_move(text: str) -> re.Match[str] | None:
    move = _MOVE.search(text)
    return move if move and _OPENING.fullmatch(text, 0, move.start()) else None


def _listed_with(move: re.Match[str]) -> list[str]:
    """Return the move's square and any listed with it, as in "g5 or h6"."""
    joiner = _JOINER.match(move.string, move.end())
    other = joiner and _MOVE.match(move.string, joiner.end())
    return [found["square"].lower() for found in (move, other) if found]


def _destinations(sentence: str) -> list[str]:
    """Return the squares that a sentence puts forward, except those that a piece starts on."""
    named: list[str] = []
    reached: list[str] = []
    for move in [] if sentence.endswith("?") else _MOVE.finditer(sentence):
        prefix = prose.text_before(sentence, move.start())
        is_move = len(move[0]) > 2
        if prose.rejects(prefix) or (_ORIGIN.search(prefix) and not is_move):
            continue
        if not (named and _ASIDE.search(prefix)):
            named += _listed_with(move)
            reached += _listed_with(move) if is_move or _DESTINATION.search(prefix) else []
    return reached or named
