"""The shapes in which a table holds a question's options, and reading them from their cells."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from moot.common.errors import BadInput
from moot.questions.columns import Columns, Names, share
from moot.questions.names import (
    ANSWER_NAMES,
    CHOICES_NAMES,
    UNTRUE_WORDS,
    has_word,
    is_plural,
    words,
)
from moot.questions.nested import field_named, structured
from moot.questions.table import MAX_CHOICES, as_text

_OPTION_WORDS = ("option", "choice", "answer", "solution", "ending", "candidate", "alternative")
_WRONG_NAME = re.compile(
    r"(?:(?:incorrect|wrong)|false(?=[aoc])|distractor)(?:answer|option|choice)?s?\d*[a-h]?"
)
_LETTER = re.compile(r"(?:^|(?<=[\s,;|]))[(\[]?([A-Za-z]) ?(?:[)\]]|[.:](?=\s))\s*")


def listed_options(columns: Columns, answer: Names) -> Names:
    """`choices` or `options`, with all of them in one cell."""
    return columns.matching(CHOICES_NAMES)[:1]


def option_series(columns: Columns, answer: Names) -> Names:
    """`A`, `B` and so on; or `option1`, `choice_a`, `answer1` or the like."""
    for prefix in ("", "option", "choice", "answer", "opt"):
        if options := series(columns, prefix):
            return options
    return ()


def named_series(columns: Columns, answer: Names) -> Names:
    """`sol1`, `sol2`, or `Antwort A`, `Antwort B`, if another column names one in each row."""
    for options in every_series(columns):
        naming = pointers(columns, options, answer)
        # "sol1" and "opa" are short for such a name, and "mc_answer1" ends in one.
        stem = columns.key(options[0])[:-1]
        is_short = len(stem) > 1 and any(word.startswith(stem) for word in _OPTION_WORDS)
        is_called = is_short or stem.endswith(_OPTION_WORDS)
        if is_called and naming and _may_be_options(columns, options):
            return options
        letters = (text.strip("().") for column in naming for text in columns.texts(column))
        is_lettered = share(len(letter) == 1 and letter.isalpha() for letter in letters) == 1
        if is_lettered and columns.key(options[0]).endswith("a"):
            return options
    return ()


OPTION_SHAPES = (listed_options, option_series, named_series)
"""The first that fits is read. The manual lists them by their docstrings."""


def find_options(columns: Columns, answer: Names) -> Names:
    """Claim the columns of the first shape that fits, if any does."""
    for shape in OPTION_SHAPES:
        if options := shape(columns, answer):
            return columns.claim(options)
    return ()


def _may_be_options(columns: Columns, options: Names) -> bool:
    # Two numbers under a short name, such as "end1" and "end2", are likelier to be offsets.
    are_offsets = len(options) == 2 and not any(map(columns.is_textual, options))
    are_offsets = are_offsets and words(options[0])[-1] not in _OPTION_WORDS
    return not are_offsets and not has_word(options[0], UNTRUE_WORDS)


def every_series(columns: Columns) -> list[Names]:
    """The first few runs of free columns such as "hyp1", "hyp2" or "Antwort A", "Antwort B"."""
    prefixes = (key[:-1] for key in map(columns.key, columns.free) if key.endswith(("a", "1")))
    runs = (series(columns, prefix) for prefix in islice(prefixes, MAX_CHOICES))
    return [run for run in runs if run]


def series(columns: Columns, prefix: str) -> Names:
    """The free columns that are named by this prefix and successive letters or numbers."""
    present = set(map(columns.key, columns.free))
    for marks in (ascii_lowercase, *((range(27), range(1, 28)) if prefix else ())):
        run = list(takewhile(present.__contains__, (f"{prefix}{mark}" for mark in marks)))
        if len(run) > 1:
            return columns.matching(run)
    return ()


def pointers(columns: Columns, choices: Sequence[str], answer: Sequence[str]) -> list[str]:
    """The columns that name one of these options in each row. With an answer's, only that can."""
    named = answer or [column for column in columns.matching(ANSWER_NAMES) if columns.cells(column)]
    others = named or (column for column in columns.free if column not in choices)
    return [column for column in others if names_options(columns, column, choices)]


def names_options(columns: Columns, column: str, choices: Sequence[str]) -> bool:
    """Whether nearly every cell of the column is the letter, number or text of an option."""
    rows = columns.together(column, *choices)
    return share(picked(cell, option_cells) for cell, *option_cells in rows) > 0.9


def picked(cell: Any, option_cells: Sequence[Any]) -> set[int]:
    """The positions of the options that a cell could mean."""
    try:
        options = list(read_options(option_cells).values())
    except BadInput:
        return set()
    text = as_text(cell).casefold()
    return {
        n
        for n, option in enumerate(options)
        if text == option.casefold()
        or text.strip("().") in (ascii_lowercase[n], f"{n}", f"{n + 1}")
    }


def wrong_columns(columns: Columns) -> list[str]:
    """The free columns that hold only wrong options."""
    return [c for c in columns.free if _WRONG_NAME.fullmatch(columns.key(c)) and columns.cells(c)]


def items_of(cell: Any, column: str) -> list[str]:
    """A cell's texts: those of its list, or those between semicolons under a plural name."""
    if isinstance(items := structured(cell), list) and (items is cell or is_plural(column)):
        return [text for item in items if (text := as_text(item))]
    parts = re.split(r"[;|\n]", as_text(cell)) if is_plural(column) else [cell]
    return [text for part in parts if (text := as_text(part))]


def marked_options(cell: Any) -> dict[str, bool]:
    """Each option and whether it is right, if the cell says both, as {"Yes": 1, "No": 0} does."""
    pairs: list[tuple[Any, Any]] = []
    match value := structured(cell):
        case {"choices": list(texts), "labels": list(marks)} if len(texts) == len(marks):
            pairs = list(zip(texts, marks, strict=True))
        case dict():
            pairs = list(value.items())
        case list() if all(isinstance(item, dict) for item in value):
            pairs = [
                (field_named(item, "text"), field_named(item, "correct", "iscorrect", "label"))
                for item in value
            ]
    if len(pairs) < 2 or not all(as_text(text) and mark in (0, 1) for text, mark in pairs):
        return {}
    return {as_text(text): bool(mark) for text, mark in pairs}


def read_options(cells: Sequence[Any]) -> dict[str, str]:
    """Each option's text under its key, from one cell that lists them or from a cell for each."""
    given_keys, items = _listed_options(cells[0]) if len(cells) == 1 else ([], list(cells))
    if len(items) > MAX_CHOICES:
        raise BadInput(
            f"A question may have at most {MAX_CHOICES} choices, and this has {len(items)}; "
            "for a longer list use --labels."
        )
    keys = [as_text(key).upper() for key in given_keys]
    if len(set(keys)) != len(items):
        keys = list(ascii_uppercase)
    return {key: text for key, item in zip(keys, items, strict=False) if (text := as_text(item))}


def _listed_options(cell: Any) -> tuple[list[Any], list[Any]]:
    """Return the keys, if there are any, and the options from one cell that holds them all."""
    match value := structured(cell):
        case {"text": list(texts), "label": list(labels)}:
            return labels, texts
        case {"text": list(texts)}:
            return [], texts
        case dict():
            return list(value), list(value.values())
        case list() if all(isinstance(item, dict) and _text_of(item) is not None for item in value):
            return [field_named(item, "label", "key") for item in value], list(map(_text_of, value))
        case list():
            return [], value
    text = as_text(cell)
    if lettered := _split_at_letters(text):
        return [], lettered
    separator = next((mark for mark in "\n|;" if mark in text), ",")
    return [], re.split(r",(?!\d{3}\b)", text) if separator == "," else text.split(separator)


def _text_of(option: dict[str, Any]) -> Any:
    return field_named(option, "text", "value")


def _split_at_letters(text: str) -> list[str]:
    """The options of "A) 2 B) 9". Every letter is written as the first is."""
    if not (first := _LETTER.match(text)) or first[1] not in "Aa":
        return []
    marks = [first]
    for mark in _LETTER.finditer(text, first.end()):
        if mark[0].strip() == first[0].strip().replace(first[1], chr(ord(marks[-1][1]) + 1)):
            marks.append(mark)
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    spans = (text[mark.end() : end] for mark, end in zip(marks, ends, strict=True))
    return [span.strip().rstrip(",;|") for span in spans] if len(marks) > 1 else []


def without_letters(options: dict[str, str]) -> dict[str, str] | None:
    """The options less the letters that they start with, or None unless each has its own."""
    bare = {}
    for letter, (key, text) in zip(ascii_uppercase, options.items(), strict=False):
        mark = re.match(rf"[(\[]?{letter} ?[).:\]]\s*(?=\S)", text, re.IGNORECASE)
        if not mark:
            return None
        bare[key] = text[mark.end() :]
    return bare
