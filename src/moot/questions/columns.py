"""Which column plays which part."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, takewhile
from string import ascii_lowercase

from moot.common.errors import BadInput, unknown
from moot.questions import names
from moot.questions.cells import as_text, is_figure
from moot.questions.names import name_key
from moot.questions.question import Form
from moot.questions.table import Table
from moot.questions.template import placeholders
from moot.settings import Layout

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Roles:
    question: dict[str, str]
    """The question's columns in order, each under the name that a template calls it by."""
    answer: tuple[str, ...]
    """In each row, the first of these that is filled holds the answer."""
    choices: tuple[str, ...]
    id: str


def find_roles(table: Table, form: Form, layout: Layout) -> Roles:
    columns = _Columns(table)
    # What the user named is claimed first, so that no guess can take it.
    question = {name: columns.named(name, "--template") for name in placeholders(form.template)}
    if form.template and not question:
        raise BadInput("The --template names no column; write one in braces, as in {question}.")
    if layout.question_column and not question:
        question = {"": columns.named(layout.question_column, "--question-column")}
    answer = columns.all_named([layout.answer_column], "--answer-column")
    choices = columns.all_named(layout.choices_columns, "--choices-columns")
    ids = columns.all_named([layout.id_column], "--id-column")

    if not layout.id_column:
        ids = columns.first_of(names.ID)
    if not layout.choices_columns and not form.labels and form.kind in ("", "choice"):
        choices = columns.first_of(names.CHOICES) or _option_columns(columns)
    if not layout.answer_column:
        answer = columns.each_of(("answers", "answer")) or columns.first_of(names.ANSWER)
    question = question or {name: name for name in _question_columns(columns)}
    if not layout.answer_column and not answer:
        answer = _evident_answer(columns, form, bool(choices))
    return Roles(question, answer, choices, ids[0] if ids else "")


class _Columns:
    """A table's columns, each of which can be claimed for one part."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.free = list(table.columns)

    def texts(self, column: str) -> list[str]:
        texts = (as_text(row.cells.get(column)) for row in self.table.rows)
        return list(islice(filter(None, texts), _SAMPLE_ROWS))

    def claim(self, columns: Iterable[str]) -> tuple[str, ...]:
        claimed = tuple(columns)
        self.free = [column for column in self.free if column not in claimed]
        return claimed

    def matching(self, keys: Iterable[str]) -> list[str]:
        by_key = {name_key(column): column for column in reversed(self.free)}
        return [by_key[key] for key in keys if key in by_key]

    def each_of(self, keys: Iterable[str]) -> tuple[str, ...]:
        return self.claim(self.matching(keys))

    def first_of(self, keys: Iterable[str]) -> tuple[str, ...]:
        return self.claim(self.matching(keys)[:1])

    def named(self, name: str, flag: str) -> str:
        every = self.table.columns
        found = [column for column in every if column == name]
        found += [column for column in every if name_key(column) == name_key(name) != ""]
        found += [c for n, c in enumerate(every, 1) if name in (str(n), f"column_{n}")]
        if not found:
            raise unknown(f"{flag} name", name, every)
        return self.claim(found[:1])[0]

    def all_named(self, wanted: Iterable[str], flag: str) -> tuple[str, ...]:
        """The columns with these names, where "none" says that there is no such column."""
        skipped = {"", "none"} - set(self.table.columns)
        return tuple(self.named(name, flag) for name in wanted if name not in skipped)


def _option_columns(columns: _Columns) -> tuple[str, ...]:
    """A run such as A, B, C or option1, option2."""
    present = {name_key(column) for column in columns.free}
    for prefix in names.OPTION_PREFIXES:
        numbered = (range(27), range(1, 28)) if prefix else ()
        for marks in (ascii_lowercase, *numbered):
            run = list(takewhile(present.__contains__, (f"{prefix}{mark}" for mark in marks)))
            if len(run) > 1:
                return columns.each_of(run)
    return ()


def _question_columns(columns: _Columns) -> tuple[str, ...]:
    texts = {column: columns.texts(column) for column in columns.free}
    wordy = [column for column in texts if not all(map(is_figure, texts[column]))]
    usual = columns.matching(names.QUESTION)
    # A column called "Question" may only number the questions.
    if found := [column for column in usual if column in wordy]:
        (main,) = columns.claim(found[:1])
        asks = name_key(main) in ("question", "input")
        return (*(columns.each_of(names.CONTEXT) if asks else ()), main)
    prose = [column for column in wordy if _is_prose(texts[column])]
    hinted = [c for c in prose or wordy if set(re.split(r"[\W_]+", c.lower())) & {*names.QUESTION}]
    for candidates in (hinted, prose, wordy, usual):
        if len(candidates) == 1:
            return columns.claim(candidates)
    listed = ", ".join(map(repr, (prose or columns.table.columns)[:12]))
    raise BadInput(
        f"Cannot tell which column holds the questions, of {listed}; name it with "
        "--question-column, or combine several with --template."
    )


def _is_prose(texts: list[str]) -> bool:
    spaces = sum(text.count(" ") for text in texts)
    unspaced_script = sum(len(text) for text in texts if max(text) >= "\u0e00")
    return spaces >= 2 * len(texts) or unspaced_script >= 8 * len(texts)


def _evident_answer(columns: _Columns, form: Form, has_choices: bool) -> tuple[str, ...]:
    """A column such as "category", if it holds the labels or there is nothing else it can be."""
    labels = {label.casefold() for label in form.labels}
    for column in columns.matching(names.PERHAPS_ANSWER):
        texts, key = columns.texts(column), name_key(column)
        if labels:
            evident = 2 * sum(text.casefold() in labels for text in texts) > len(texts)
        elif has_choices:
            evident = key == "correct"
        else:
            alone = bool(form.instruction or form.kind == "label") and len(columns.free) == 1
            evident = alone or key in ("sentiment", "output")
        if evident:
            return columns.claim([column])
    return ()
