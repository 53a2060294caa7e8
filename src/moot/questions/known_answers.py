"""Rewrite a file's known answers in the canonical form of their kind."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from string import ascii_uppercase

from moot.answers import kind_named
from moot.common.text import brief
from moot.questions.numbers import normalise_numbers
from moot.questions.question import Form
from moot.questions.rows import ParsedRow, Part
from moot.questions.table import half_width
from moot.settings import Layout

log = logging.getLogger("moot")


def normalise_answers(part: Part, form: Form, layout: Layout) -> None:
    """Rewrite each row's answers in canonical form. Raise BadInput for one that does not fit."""
    rows = part.asked
    if form.kind == "choice" and not form.labels:
        _convert_to_letters(rows, layout.index_base)
        return
    if part.roles.choices and form.kind == "text":
        _accept_letter_or_text(rows, layout)
    if form.kind == "number" or (form.kind == "math" and layout.decimal):
        normalise_numbers(part, layout.decimal)
    kind = kind_named(form.kind, form.labels)

    numbered = () if layout.index_base is None else enumerate(form.labels, layout.index_base)
    by_index = {str(index): label for index, label in numbered}

    @cache
    def canonical(text: str) -> str | None:
        if form.kind != "label":
            return kind.known(text)
        label = normalise_label(text)
        return kind.known(text) or kind.known(label) or by_index.get(label)

    for row in rows:
        texts = row.answers
        if form.kind == "square":
            texts = tuple(square for text in texts for square in re.findall(r"[^\s,;|]+", text))
        answers = []
        for text in texts:
            answer = canonical(text)
            if answer is None:
                raise row.location.error(unknown_answer(text, form))
            answers.append(answer)
        row.answers = tuple(dict.fromkeys(answers))


def _accept_letter_or_text(rows: Sequence[ParsedRow], layout: Layout) -> None:
    """Accept an option's letter or its text, for questions with options that are graded as text."""
    with_options = [row for row in rows if row.options]
    _convert_to_letters(with_options, layout.index_base)
    for row in with_options:
        texts = [row.choices[ord(letter) - ord("A")] for letter in row.answers]
        row.answers = (*row.answers, *texts)


def unknown_answer(text: str, form: Form) -> str:
    if form.labels:
        problem, flag = f"among the labels {brief(', '.join(form.labels))}", "--labels"
    else:
        problem, flag = f"of the kind {form.kind}", "--kind"
    return (
        f"The answer {brief(text)!r} is not {problem}; correct it, or give another {flag} or "
        "--answer-column (which may be none)."
    )


# Labels

RATING_SCALE = {str(point) for point in range(-3, 11)}


def normalise_label(answer: str) -> str:
    """Normalise a label: "good." is "good", and 1.0, as a column with gaps often has, is 1."""
    words = " ".join(half_width(answer).split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$|^([^.]+)\.$", r"\1\2", words)


def distinct_labels(answers: Iterable[str]) -> tuple[str, ...]:
    """List each label once in its commonest spelling, sorted so that row order cannot matter."""
    counts: Counter[str] = Counter()
    for answer, count in Counter(answers).items():
        counts[normalise_label(answer)] += count
    rarest_first = sorted(counts, key=lambda label: (counts[label], label))
    labels = {label.casefold(): label for label in rarest_first}.values()
    if set(labels) <= RATING_SCALE:
        return tuple(sorted(labels, key=int))
    return tuple(sorted(labels, key=str.casefold))


# Choices

_INDEX = re.compile(r"(\d{1,2})(?:[.,]0+)?")
_KEYED_OPTION = re.compile(r"(?:option |choice )?[(\[]?(\w)(?:[.):\]]+\s*(.*))?", re.I | re.S)


def _convert_to_letters(rows: Sequence[ParsedRow], index_base: int | None) -> None:
    """Rewrite answers given by letter, text or index as letters, the same way in every row."""
    pairs = [(row, text) for row in rows for text in row.answers]
    readings = [_by_key, _by_text]
    if not all(_by_key(*pair) for pair in pairs) and all(_by_text(*pair) for pair in pairs):
        readings.reverse()
    numbered = [pair for pair in pairs if _is_index(*pair)]
    base = _find_base(numbered, len(pairs)) if index_base is None else index_base

    def letter(row: ParsedRow, text: str) -> str:
        if base is not None and _is_index(row, text):
            option_letter = _by_index(row, text, base)
        else:
            option_letter = readings[0](row, text) or readings[1](row, text)
        if not option_letter:
            counting = "" if base is None else f" counted from {base}"
            raise row.location.error(
                f"The answer {brief(text)!r} is not one of the {len(row.options)} choices"
                f"{counting}; correct it, or check --answer-column, --choices-columns and "
                "--index-base."
            )
        return option_letter

    for row in rows:
        row.answers = tuple(letter(row, text) for text in row.answers)


def _is_index(row: ParsedRow, text: str) -> bool:
    return bool(_INDEX.fullmatch(text)) and text not in row.options


def _find_base(numbered: list[tuple[ParsedRow, str]], answers: int) -> int | None:
    """Return 0 or 1 for where indexes start, or None if the numbers are the options' own texts."""
    if not numbered:
        return None
    misfits = [sum(not _by_index(*pair, base) for pair in numbered) for base in (0, 1)]
    not_texts = sum(not _by_text(*pair) for pair in numbered)
    first, text = numbered[0]
    if not_texts == 0 and 0 in misfits and len(numbered) == answers:
        log.warning(
            "%s: read the answer %s as an option's text (--index-base makes it a position)",
            first.location,
            text,
        )
    if not_texts <= min(misfits):
        return None
    if misfits == [0, 0]:
        raise first.location.error(
            f"The answer {text} is ambiguous, since no row shows whether the choices are 0-based "
            "or 1-based; give --index-base 0 or --index-base 1."
        )
    return misfits.index(min(misfits))


def _by_key(row: ParsedRow, text: str) -> str | None:
    if not row.options:
        return kind_named("choice").known(text)
    key, option = text, ""
    if text not in row.options and (keyed := _KEYED_OPTION.fullmatch(text)):
        key, option = keyed[1].upper(), keyed[2]
    if key not in row.options or (option and _simplify(option) != _simplify(row.options[key])):
        return None
    return ascii_uppercase[list(row.options).index(key)]


def _by_text(row: ParsedRow, text: str) -> str | None:
    for spelling in (str, _simplify):
        wanted = spelling(text)
        for letter, option in zip(ascii_uppercase, row.options.values(), strict=False):
            if spelling(option) == wanted:
                return letter
    return None


def _by_index(row: ParsedRow, text: str, base: int) -> str | None:
    position = int(re.split("[.,]", text)[0]) - base
    if not 0 <= position < len(ascii_uppercase) or not row.options:
        return None
    if min(row.options) in ascii_uppercase:
        # Look it up by letter, since an empty option before it may have been dropped.
        return _by_key(row, ascii_uppercase[position])
    return ascii_uppercase[position] if position < len(row.options) else None


def _simplify(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")
