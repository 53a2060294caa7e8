"""The kind of answer that a set of questions wants, where the user has not said."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from moot.common.text import brief
from moot.questions.cells import half_width
from moot.questions.decimals import decimal_marks
from moot.questions.drafts import Draft
from moot.questions.question import Form
from moot.questions.solutions import is_boxed

log = logging.getLogger("moot")

CHESS_INSTRUCTION = (
    "Below are the moves of a chess game so far, each written as the square that a piece left and "
    "the square that it reached, so e2e4 is e2 to e4. The last item is one square alone, on which "
    "stands the piece to be moved next. Name a square to which that piece can legally move."
)

_SAMPLE_ROWS = 1000
_MOST_LABELS = 100
_LONGEST_LABEL = 50
_SCALE = {str(point) for point in range(-3, 11)}
_VERDICTS = {"yes", "no", "true", "false", "maybe"}

_MOVES = re.compile(r"(?:[a-h][1-8][a-h][1-8][qrbn]?\s+)+[a-h][1-8]")
_SQUARE = re.compile(r"[a-h][1-8]")
_LETTER = re.compile(r"\(?[A-Za-z]\)?")
_INLINE_OPTIONS = re.compile(r"(?<!\w)A[.):]\s.{0,500}?(?<!\w)B[.):]\s", re.I | re.S)
_FRACTION = re.compile(r"-?\d+/\d+")
_LATEX = re.compile(r"\\[A-Za-z]{2,}|\^")
_EXPRESSION = re.compile(
    r"(?=.*[\d=+^])(?:sqrt|pi|sin|cos|log|[a-z](?![a-z])|[-\d\s+*/=().,\[\]])+"
)
# Written with an expression's characters: b2, a+, 1914-1918, 2026-01-02, 1.2.3, +44 20 7946.
_CODE = re.compile(r".*(?<![a-z])[a-z]\d|.*[-+*]$|\+?\d+(?:[-/. ]\d+)+$")
_ASKS_FOR_A_NUMBER = re.compile(
    r"\b(?:how (?:many|much|old|far|long)|count|calculate|compute|solve|number of)\b", re.I
)
_CALCULATION = re.compile(r"\d ?[-+*×÷=^] ?\d|\\[a-z]{3,}|\b(?:plus|minus|divided by|sum of)\b")


def infer_kind(drafts: Sequence[Draft], form: Form, in_label_column: bool) -> str:
    texts = [draft.text for draft in drafts[:_SAMPLE_ROWS] if draft.text]
    answers = [answer for draft in drafts for answer in draft.answers]
    if form.labels:
        return "label"
    if any(draft.options for draft in drafts):
        return "choice"
    if are_move_lists(drafts):
        return "square"
    if not answers:
        return "text"
    distinct = set(answers)
    if all(map(_SQUARE.fullmatch, distinct)) and "chess" in f"{form.instruction}{texts}".lower():
        return "square"
    if all(map(_LETTER.fullmatch, distinct)) and _share(_INLINE_OPTIONS.search, texts) > 0.5:
        return "choice"
    if _share(is_boxed, _solutions(drafts[:_SAMPLE_ROWS])) > 0.5:
        return "math"
    labels = labels_among(answers)
    numbers = {text for text in distinct if decimal_marks(text) or _FRACTION.fullmatch(text)}
    if numbers == distinct:
        told = bool(form.instruction) or in_label_column
        return "label" if _is_scale(labels, len(answers), texts, form, told) else "number"
    others = distinct - numbers
    classes = _are_classes(labels, len(answers), form, in_label_column)
    if _share(_LATEX.search, others) >= 0.3:
        return "math"
    # Classes such as 2a and 3b read as algebra too, so there the questions decide.
    sums = not classes or _share(_is_mathematical, texts) >= 0.5
    if sums and _share(_is_expression, others) > 0.8:
        return "math"
    # A stray word among numbers is a slip to report, and no reason to compare them all as text.
    numeric = _share(numbers.__contains__, answers)
    if numeric >= 0.9:
        return "number"
    if numeric > 0.5:
        odd = next(draft for draft in drafts if others.intersection(draft.answers))
        shown = brief(odd.answers[0])
        log.warning("%s: %r is not a number, so no answer is compared as one", odd.row.place, shown)
    return "label" if classes else "text"


def are_move_lists(drafts: Sequence[Draft]) -> bool:
    return all(_MOVES.fullmatch(draft.text) for draft in drafts if draft.text)


def label_spelling(answer: str) -> str:
    """The answer as a label: "good." is "good", and a column with gaps often has 1.0 for 1."""
    words = " ".join(half_width(answer).split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$|^([^.]+)\.$", r"\1\2", words)


def labels_among(answers: Iterable[str]) -> tuple[str, ...]:
    """Each label once in its commonest spelling, sorted so that the rows' order cannot matter."""
    counts: Counter[str] = Counter()
    for answer, count in Counter(answers).items():
        counts[label_spelling(answer)] += count
    rarest_first = sorted(counts, key=lambda label: (counts[label], label))
    labels = {label.casefold(): label for label in rarest_first}.values()
    if set(labels) <= _SCALE:
        return tuple(sorted(labels, key=int))
    return tuple(sorted(labels, key=str.casefold))


def _are_classes(labels: Sequence[str], known: int, form: Form, in_label_column: bool) -> bool:
    if not 2 <= len(labels) <= _MOST_LABELS or max(map(len, labels)) > _LONGEST_LABEL:
        return False
    told = in_label_column or (bool(form.instruction) and known > len(labels))
    return told or known >= 2 * len(labels) or {label.casefold() for label in labels} <= _VERDICTS


def _is_expression(text: str) -> bool:
    return bool(_EXPRESSION.fullmatch(text)) and not _CODE.match(text)


def _is_scale(labels: Sequence[str], known: int, texts: list[str], form: Form, told: bool) -> bool:
    """Whether small whole numbers are ratings or classes, and not the results of sums."""
    if len(labels) < 2 or not set(labels) <= _SCALE or _ASKS_FOR_A_NUMBER.search(form.instruction):
        return False
    if _share(_is_mathematical, texts) >= 0.5:
        return False
    return told or (known > len(labels) and _share(lambda text: "?" in text, texts) < 0.5)


def _is_mathematical(text: str) -> bool:
    asks = "?" in text and re.search(r"\d", text)
    return bool(asks or _CALCULATION.search(text) or _ASKS_FOR_A_NUMBER.search(text))


def _solutions(drafts: Sequence[Draft]) -> list[str]:
    return [str(d.row.cells.get("solution") or d.row.cells.get("answer")) for d in drafts]


def _share(test: Callable[[str], object], texts: Iterable[str]) -> float:
    results = [bool(test(text)) for text in texts]
    return sum(results) / len(results) if results else 0.0
