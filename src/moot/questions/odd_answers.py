"""Name the known answers that are unlike the rest, so that they decide nothing for the file."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from string import ascii_uppercase

from moot.answers import kind_named
from moot.common.text import brief, counted
from moot.questions.inference import (
    are_lettered,
    are_mathematical,
    infer_kind,
    is_letter,
    is_number,
    split_options,
)
from moot.questions.known_answers import RATING_SCALE
from moot.questions.question import Form
from moot.questions.rows import ParsedRow
from moot.questions.table import MAX_LABEL_CHARS

log = logging.getLogger("moot")

_MAX_NAMED = 5
_WITH_UNIT = re.compile(r"(.{1,40}?) (?:\([^\d()]{1,40}\)|([a-z][a-z/²³ ]{0,20}))")
_NOT_UNIT = re.compile(r"\b(?:hundred|thousand|[a-z]+llion|dozen|or|and|to|pi|[ap]m|[a-z])\b")


def settle_odd_answers(rows: Sequence[ParsedRow], form: Form, in_label_column: bool) -> None:
    """Take units off numbers, and leave ungraded the few answers that fit no kind with the rest."""
    known = [row for row in rows if row.text and row.answers]
    if not known or form.labels or any(row.options for row in known):
        return
    if form.kind in ("", "number"):
        _drop_units(known, form)
    if form.kind in ("", "choice") and are_lettered(known) and (odd := _few(known, is_letter)):
        _leave_ungraded([row for row in odd if not _take_as_option(row)], "a letter")
    elif form.kind in ("", "number") and (odd := _few_non_numbers(known)):
        number = kind_named("number")
        odd = [row for row in odd if None in map(number.known, row.answers)]
        # With them the file may be one of mathematics, or of ratings and a label "unsure".
        kind = form.kind or infer_kind(known, form, in_label_column)
        ratings = {text for row in known for text in row.answers if is_number(text)} <= RATING_SCALE
        if kind in ("number", "text") or (
            kind == "label" and (not ratings or are_mathematical(known))
        ):
            _leave_ungraded(odd, "a number")
    elif not form.kind and (odd := _few(known, lambda text: len(text) <= MAX_LABEL_CHARS)):
        usual = [row for row in known if max(map(len, row.answers)) <= MAX_LABEL_CHARS]
        unique = len({row.answers for row in odd}) == len(odd)
        if unique and infer_kind(usual, form, in_label_column) == "label":
            _leave_ungraded(odd, "a label")


def _few(rows: Sequence[ParsedRow], fits: Callable[[str], bool]) -> list[ParsedRow]:
    """The rows that do not fit, if they are a tenth at most; in a short file, up to three."""
    misfits = {text for text in {text for row in rows for text in row.answers} if not fits(text)}
    odd = [row for row in rows if not misfits.isdisjoint(row.answers)]
    return odd if len(odd) <= max(len(rows) // 10, min(3, len(rows) // 3)) else []


def _few_non_numbers(rows: Sequence[ParsedRow]) -> list[ParsedRow]:
    """In a short quiz, "about 4.5" is an odd cell, but "Paris" is an answer like any other."""
    odd = _few(rows, is_number)
    meant = (re.search(r"\b\d", row.answers[0]) or are_mathematical([row]) for row in odd)
    return odd if 10 * len(odd) <= len(rows) or all(meant) else []


def _drop_units(rows: Sequence[ParsedRow], form: Form) -> None:
    """Make "9 (jars)" 9, where the questions ask for numbers and nearly all get one."""
    bare = {}
    for text in {text for row in rows for text in row.answers}:
        measure = _WITH_UNIT.fullmatch(text)
        if measure and is_number(measure[1]) and not _NOT_UNIT.search(measure[2] or ""):
            bare[text] = measure[1]
    if not bare or not (form.kind or are_mathematical(rows)):
        return

    def fits(text: str) -> bool:
        return text in bare or is_number(text)

    if all(fits(text) for row in rows for text in row.answers) or _few(rows, fits):
        first = next(row for row in rows if any(text in bare for text in row.answers))
        log.info(
            "%s: numbers are compared without their units (--kind text keeps them)", first.location
        )
        for row in rows:
            row.answers = tuple(bare.get(text, text) for text in row.answers)


def _take_as_option(row: ParsedRow) -> bool:
    """Rewrite an answer as its letter, if it is the text of an option that the question lists."""
    options = [option.casefold() for option in split_options(row.text)[1]]
    if (text := row.answers[0].casefold()) not in options:
        return False
    letter = ascii_uppercase[options.index(text)]
    _name([row], "a letter", f", so it is read as option {letter}")
    row.answers = (letter,)
    return True


def _name(rows: Sequence[ParsedRow], expected: str, outcome: str) -> None:
    for row in rows[:_MAX_NAMED]:
        shown = brief(row.answers[0], 60)
        log.warning(
            "%s: %r is not %s as the other answers are%s", row.location, shown, expected, outcome
        )
    if rows[_MAX_NAMED:]:
        log.warning("The same goes for %s.", counted(len(rows) - _MAX_NAMED, "more row"))


def _leave_ungraded(rows: Sequence[ParsedRow], expected: str) -> None:
    _name(rows, expected, ", so the row is not graded (change with --kind text)")
    for row in rows:
        row.answers = ()


def warn_of_patterns(source: str, rows: Sequence[ParsedRow], form: Form) -> None:
    """Point out known answers that make accuracy say little, or that are likely to be slips."""
    known = [row for row in rows if row.text and row.answers]
    counts = Counter(row.answers for row in known)
    if len(counts) == 1 and len(known) >= 3 and form.kind in ("choice", "label", "number"):
        log.warning(
            "%s: the known answer is always %s, so a model that always says so scores 100%%; "
            "check the file and --answer-column",
            source,
            brief(known[0].answers[0]),
        )
    if form.kind == "label" and len(known) >= 10 * len(counts):
        rare = [row for row in known if counts[row.answers] == 1]
        for row in rare if len(rare) <= _MAX_NAMED else ():
            log.warning("%s: no other row has the label %r", row.location, brief(row.answers[0]))


def warn_of_numbers_as_words(rows: Sequence[ParsedRow]) -> None:
    """Say why a file whose answers are mostly numbers is not one of numbers."""
    known = [row for row in rows if row.text and row.answers]
    numbers = set(filter(is_number, {row.answers[0] for row in known}))
    others = [row for row in known if row.answers[0] not in numbers]
    if 0 < len(others) < len(known) / 2:
        place, shown = others[0].location, brief(others[0].answers[0])
        log.warning("%s: %r is not a number, so no answer is compared as one", place, shown)
