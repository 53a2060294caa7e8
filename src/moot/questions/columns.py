"""Find the columns that hold the question, the known answer, the choices and the id."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice, takewhile
from string import ascii_lowercase

from moot.answers import Record
from moot.common.errors import BadInput, unknown
from moot.questions.question import Form
from moot.questions.table import Table, as_text, is_numeric
from moot.settings import Layout

# The usual names of columns, likeliest first, as `name_key` spells them.
QUESTION_NAMES = (
    *("question", "questiontext", "problem", "prompt", "input", "query", "instruction", "stem"),
    *("text", "review", "reviewtext", "comment", "sentence", "message", "body", "content"),
    *("feedback", "tweet", "utterance", "questions", "reviews", "comments", "description"),
)
CONTEXT_NAMES = ("instruction", "context", "passage", "body")
"""Columns that are needed to answer the question, and are put in front of it."""

LABEL_NAMES = ("label", "goldlabel", "truelabel", "labels")
ANSWER_NAMES = (
    *("answers", "answer", "answerkey", "correctanswer", "correctoption", "finalanswer"),
    *("goldanswer", "expectedanswer", "gold", "groundtruth", "target", "targets", "expected"),
    *LABEL_NAMES,
    *("answerindex", "answeridx", "expectedoutput", "solution"),
)
POSSIBLE_ANSWER_NAMES = ("correct", "sentiment", "class", "intent", "category", "topic", "output")
"""These may only describe the row, so they count as answers only with other evidence."""

LABEL_SET_NAMES = ("tags", "categories", "topics", "classes", "intents", "tag")

ID_NAMES = ("id", "questionid", "qid", "uniqueid", "uid", "uuid")
CHOICES_NAMES = ("choices", "options", "answerchoices", "endings")
OPTION_PREFIXES = ("", "option", "choice", "answer", "opt")

USUAL_NAMES = frozenset(
    (*QUESTION_NAMES, *ANSWER_NAMES, *POSSIBLE_ANSWER_NAMES, *ID_NAMES, *CHOICES_NAMES)
)


def name_key(name: str) -> str:
    """Strip a name of case, spaces and punctuation, so that "Answer Key" matches "answerKey"."""
    return re.sub(r"[\W_]+", "", name.casefold())


_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class ColumnRoles:
    """The columns that hold the question, the known answer, the choices and the id."""

    question: dict[str, str]
    """The question's columns in order, keyed by their names in the template."""
    answer: tuple[str, ...]
    """In each row, the first of these that is filled holds the answer."""
    choices: tuple[str, ...]
    id: str
    fields: dict[str, str]
    """For records, the column of each field, if the known answers are given so."""


def find_roles(table: Table, form: Form, layout: Layout) -> ColumnRoles:
    """Assign columns to roles by the user's flags, then by their names, then by their contents."""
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

    if not layout.choices_columns and not form.labels and form.kind in ("", "choice"):
        choices = columns.first_of(CHOICES_NAMES) or _option_columns(columns)
    fields = {} if layout.answer_column else _field_columns(columns, form)
    if not layout.id_column:
        ids = columns.first_of(ID_NAMES)
    if not (layout.answer_column or fields):
        answer = columns.each_of(("answers", "answer")) or columns.first_of(ANSWER_NAMES)
    question = question or {name: name for name in _question_columns(columns)}
    if not (layout.answer_column or answer or form.schema):
        answer = _likely_answer(columns, form, bool(choices))
    return ColumnRoles(question, answer, choices, ids[0] if ids else "", fields)


class _Columns:
    """A table's columns. Each can be claimed for one role, and is then no longer free."""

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
        """Claim the column with this name or position. `flag` is named in the error."""
        every = self.table.columns
        found = [column for column in every if column == name]
        found += [column for column in every if name_key(column) == name_key(name) != ""]
        found += [c for n, c in enumerate(every, 1) if name in (str(n), f"column_{n}")]
        if not found:
            raise unknown(f"{flag} name", name, every)
        return self.claim(found[:1])[0]

    def all_named(self, wanted: Iterable[str], flag: str) -> tuple[str, ...]:
        """Claim the columns with these names. "none" means that there is no such column."""
        skipped = {"", "none"} - set(self.table.columns)
        return tuple(self.named(name, flag) for name in wanted if name not in skipped)


def _field_columns(columns: _Columns, form: Form) -> dict[str, str]:
    """Claim the column of each field of a record. Either every field has one, or none does."""
    if not form.schema:
        return {}
    fields = Record(source=form.schema).fields
    found = {name: its[0] for name in fields if (its := columns.matching([name_key(name)]))}
    if len(found) == len(fields):
        columns.claim(found.values())
        return found
    whole = columns.matching(ANSWER_NAMES)
    if found and not any(text.startswith("{") for one in whole for text in columns.texts(one)):
        missing = ", ".join(repr(name) for name in fields if name not in found)
        raise BadInput(
            f"The field {next(iter(found))!r} has a column, but {missing} has none; add a column "
            "for every field, or give --answer-column (which may be none)."
        )
    return {}


def _option_columns(columns: _Columns) -> tuple[str, ...]:
    """Claim a series of option columns, such as A, B, C or option1, option2."""
    present = {name_key(column) for column in columns.free}
    for prefix in OPTION_PREFIXES:
        numbered = (range(27), range(1, 28)) if prefix else ()
        for marks in (ascii_lowercase, *numbered):
            run = list(takewhile(present.__contains__, (f"{prefix}{mark}" for mark in marks)))
            if len(run) > 1:
                return columns.each_of(run)
    return ()


def _question_columns(columns: _Columns) -> tuple[str, ...]:
    texts = {column: columns.texts(column) for column in columns.free}
    textual = [column for column in texts if not all(map(is_numeric, texts[column]))]
    usual = columns.matching(QUESTION_NAMES)
    # A column called "Question" may only number the questions.
    if found := [column for column in usual if column in textual]:
        (main,) = columns.claim(found[:1])
        needs_context = name_key(main) in ("question", "input")
        return (*(columns.each_of(CONTEXT_NAMES) if needs_context else ()), main)
    prose = [column for column in textual if _is_prose(texts[column])]
    hinted = [
        c for c in prose or textual if set(re.split(r"[\W_]+", c.lower())) & {*QUESTION_NAMES}
    ]
    for candidates in (hinted, prose, textual, usual):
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


def _likely_answer(columns: _Columns, form: Form, has_choices: bool) -> tuple[str, ...]:
    """Claim a column such as "category" if it holds the labels or can be nothing else."""
    if form.kind == "labels" and (plural := columns.first_of(LABEL_SET_NAMES)):
        return plural
    labels = {label.casefold() for label in form.labels}
    for column in columns.matching(POSSIBLE_ANSWER_NAMES):
        texts, key = columns.texts(column), name_key(column)
        if labels:
            likely = 2 * sum(text.casefold() in labels for text in texts) > len(texts)
        elif has_choices:
            likely = key == "correct"
        else:
            alone = (
                bool(form.instruction or form.kind in ("label", "labels"))
                and len(columns.free) == 1
            )
            likely = alone or key in ("sentiment", "output")
        if likely:
            return columns.claim([column])
    return ()


# Templates


# Braces around anything else are left alone, so that \frac{1}{2} and JSON need no escaping.
_TEMPLATE_PART = re.compile(r"\{\{|\}\}|\\n(?![a-z])|\{(?P<name>[^\W\d][^{}\n\"\\]*)\}")
_TEMPLATE_ESCAPES = {"{{": "{", "}}": "}", "\\n": "\n"}


def placeholders(template: str) -> list[str]:
    """List the column names in a template such as "{title}: {body}"."""
    return [part["name"] for part in _TEMPLATE_PART.finditer(template) if part["name"]]


def fill_template(template: str, values: Mapping[str, str]) -> str:
    """Fill in a template. Return "" if every value is empty."""
    if not any(values.values()):
        return ""
    return _TEMPLATE_PART.sub(
        lambda part: _TEMPLATE_ESCAPES.get(part[0]) or values[part["name"]], template
    ).strip()
