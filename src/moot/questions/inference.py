"""Infer the kind of answer that questions need, when the user has not given --kind."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from moot.questions.columns import share
from moot.questions.known_answers import RATING_SCALE, distinct_labels
from moot.questions.numbers import decimal_marks
from moot.questions.question import Form
from moot.questions.rows import ParsedRow
from moot.questions.solutions import is_boxed
from moot.questions.table import MAX_LABEL_CHARS

CHESS_INSTRUCTION = (
    "Below are the moves of a chess game so far, each written as the square that a piece left and "
    "the square that it reached, so e2e4 is e2 to e4. The last item is one square alone, on which "
    "stands the piece to be moved next. Name a square to which that piece can legally move."
)

_SAMPLE_ROWS = 1000
_MAX_SHORT_QUESTION_CHARS = 4000
_MAX_LABELS = 100
_MAX_REPEATED_LABELS = 1000
_YES_NO_LABELS = {"yes", "no", "true", "false", "maybe"}

# Patterns in questions. The loose ones are used only together with known answers.
_MOVES = re.compile(r"(?:[a-h][1-8][a-h][1-8][qrbn]?\s+)+[a-h][1-8]")
_OPTION_LINE = re.compile(r"\(?([A-Z])[).]\s+(\S.*)")
_INLINE_OPTIONS = re.compile(r"(?<![\w)])\(?A\)\s.{1,500}?\s\(?B\)\s", re.S)
_LOOSE_INLINE_OPTIONS = re.compile(r"(?<!\w)A[.):]\s.{0,500}?(?<!\w)B[.):]\s", re.I | re.S)
_HOW_MANY = r"how (?:many|much|old|far|long)"
_OPERATOR_WORD = r"plus|minus|divided by"
_ENDS_WITH_HOW_MANY = re.compile(rf"\b{_HOW_MANY}\b[^.?!]{{0,300}}\?\s*$", re.I)
_LOOSE_ASKS_FOR_NUMBER = re.compile(
    rf"\b(?:{_HOW_MANY}|count|calculate|compute|solve|number of)\b", re.I
)
_CALCULATION = re.compile(
    r"(?:what(?: is|'s)|calculate|compute|evaluate)? ?(?=[^\d]*\d)"
    rf"(?:[-\d\s.,+*/×÷^%()x=?]|times|{_OPERATOR_WORD}|of)+",
    re.I,
)
_LOOSE_CALCULATION = re.compile(rf"\d ?[-+*×÷=^] ?\d|\\[a-z]{{3,}}|\b(?:{_OPERATOR_WORD}|sum of)\b")
_CAPTION = re.compile(r"^(?:question|sentence|text)\d: ", re.I | re.M)
_MATH_COMMAND = re.compile(r"\\(?:frac|sqrt|boxed)")

# Patterns in known answers.
_SQUARE = re.compile(r"[a-h][1-8]")
_LETTER = re.compile(r"\(?[A-Za-z]\)?")
_FRACTION = re.compile(r"-?\d+/\d+")
_LATEX = re.compile(r"\\[A-Za-z]{2,}|\^")
_EXPRESSION = re.compile(
    r"(?=.*[\d=+^])(?:sqrt|pi|sin|cos|log|[a-z](?![a-z])|[-\d\s+*/=().,\[\]])+"
)
# These only look like expressions: b2, a+, 1914-1918, 2026-01-02, 1.2.3, +44 20 7946.
_CODE = re.compile(r".*(?<![a-z])[a-z]\d|.*[-+*]$|\+?\d+(?:[-/. ]\d+)+$")


def infer_kind(rows: Sequence[ParsedRow], form: Form, in_label_column: bool) -> str:
    """Name the answer kind for the rows of a file.

    The kind is part of every prompt, so a change to these rules makes old run folders pay again.
    """
    if form.labels:
        return "label"
    if any(row.options for row in rows):
        return "choice"
    if are_move_lists(rows):
        return "square"
    if any(row.answers for row in rows):
        return _kind_from_answers(rows, form, in_label_column)
    return "text"


def kind_from_wording(text: str, options: Sequence[str], form: Form) -> str:
    """Infer the kind from a question alone. In doubt it is `text`, which suits any question."""
    if form.labels or options:
        return "label" if form.labels else "choice"
    if len(text) > _MAX_SHORT_QUESTION_CHARS:
        return "text"
    if split_options(text)[1] or _INLINE_OPTIONS.search(text):
        return "choice"
    if _MATH_COMMAND.search(text):
        return "math"
    word_problem = any(map(str.isdigit, text)) and _ENDS_WITH_HOW_MANY.search(text)
    return "number" if word_problem or _CALCULATION.fullmatch(text) else "text"


def _kind_from_answers(rows: Sequence[ParsedRow], form: Form, in_label_column: bool) -> str:
    """Infer the kind from the known answers, looking at the questions where they leave doubt."""
    texts = _texts(rows)
    answers = [answer for row in rows for answer in row.answers]
    distinct = set(answers)
    if all(map(_SQUARE.fullmatch, distinct)) and "chess" in f"{form.instruction}{texts}".lower():
        return "square"
    if all(map(is_letter, distinct)) and are_lettered(rows):
        return "choice"
    if share(map(is_boxed, _solutions(rows[:_SAMPLE_ROWS]))) > 0.5:
        return "math"
    labels = distinct_labels(answers)
    numbers = set(filter(is_number, distinct))
    if numbers == distinct:
        hinted = bool(form.instruction) or in_label_column
        codes = in_label_column and _are_codes(labels, len(answers))
        if not codes and (len(labels) < 2 or not set(labels) <= RATING_SCALE):
            return "number"
        return "label" if _are_ratings(labels, len(answers), texts, form, hinted) else "number"
    others = distinct - numbers
    classes = _are_classes(labels, len(answers), form, in_label_column)
    if share(map(_LATEX.search, others)) >= 0.3:
        return "math"
    # Classes such as 2a and 3b read as algebra too, so there the questions decide.
    may_be_math = not classes or are_mathematical(rows)
    if may_be_math and share(map(_is_expression, others)) > 0.8:
        return "math"
    if share(map(numbers.__contains__, answers)) >= 0.9:
        return "number"
    return "label" if classes else "text"


def is_number(text: str) -> bool:
    return bool(decimal_marks(text) or _FRACTION.fullmatch(text))


def is_letter(text: str) -> bool:
    return bool(_LETTER.fullmatch(text))


def are_lettered(rows: Sequence[ParsedRow]) -> bool:
    """Whether most questions list options in their own text."""
    return share(map(_LOOSE_INLINE_OPTIONS.search, _texts(rows))) > 0.5


def are_mathematical(rows: Sequence[ParsedRow]) -> bool:
    return share(map(_is_mathematical, _texts(rows))) >= 0.5


def _texts(rows: Sequence[ParsedRow]) -> list[str]:
    return [_CAPTION.sub("", row.text) for row in rows[:_SAMPLE_ROWS] if row.text]


def split_options(text: str) -> tuple[str, tuple[str, ...]]:
    """Split off final lines such as "A. sky" and "B. blood". With none, the text is unchanged."""
    lines, letters, options = text.splitlines(), "", list[str]()
    while (
        lines[1:] and "A" not in letters and (option := _OPTION_LINE.fullmatch(lines[-1].strip()))
    ):
        lines.pop()
        letters, options = option[1] + letters, [option[2], *options]
    if len(options) < 2 or not ascii_uppercase.startswith(letters):
        return text, ()
    return "\n".join(lines).strip(), tuple(options)


def are_move_lists(rows: Sequence[ParsedRow]) -> bool:
    """Whether every question is a list of chess moves, as in BIG-bench's state tracking task."""
    return all(_MOVES.fullmatch(row.text) for row in rows if row.text)


def _are_classes(labels: Sequence[str], count: int, form: Form, in_label_column: bool) -> bool:
    """Whether the answers are few and short enough, and repeat enough, to be labels."""
    if in_label_column and 2 <= len(labels) <= min(_MAX_REPEATED_LABELS, count / 1.5):
        return True
    if not 2 <= len(labels) <= _MAX_LABELS or max(map(len, labels)) > MAX_LABEL_CHARS:
        return False
    hinted = in_label_column or (bool(form.instruction) and count > len(labels))
    are_yes_no = {label.casefold() for label in labels} <= _YES_NO_LABELS
    return hinted or are_yes_no or count >= 2 * len(labels)


def _are_codes(labels: Sequence[str], count: int) -> bool:
    """Whether whole numbers repeat and leave few gaps, as the numbers of classes do."""
    numbered = all(text.isdecimal() and int(text) < 2 * len(labels) for text in labels)
    return numbered and 2 <= len(labels) <= min(_MAX_REPEATED_LABELS, count / 1.5)


def _is_expression(text: str) -> bool:
    return bool(_EXPRESSION.fullmatch(text)) and not _CODE.match(text)


def _are_ratings(
    labels: Sequence[str], count: int, texts: list[str], form: Form, hinted: bool
) -> bool:
    """Whether small whole numbers are ratings or classes, and not the results of calculations."""
    if (
        _LOOSE_ASKS_FOR_NUMBER.search(form.instruction)
        or share(map(_is_mathematical, texts)) >= 0.5
    ):
        return False
    return hinted or (count > len(labels) and share("?" in text for text in texts) < 0.5)


def _is_mathematical(text: str) -> bool:
    asks = "?" in text and re.search(r"\d", text)
    return bool(asks or _LOOSE_CALCULATION.search(text) or _LOOSE_ASKS_FOR_NUMBER.search(text))


def _solutions(rows: Sequence[ParsedRow]) -> list[str]:
    return [str(row.cells.get("solution") or row.cells.get("answer")) for row in rows]
