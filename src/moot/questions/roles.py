"""Give a table's columns their roles: the question, the known answer, the options and the id."""

import logging
from dataclasses import dataclass

from moot.answers import Record
from moot.common.errors import BadInput
from moot.questions.answer_column import likely_answer, named_answer
from moot.questions.columns import Columns, listed
from moot.questions.conversation import is_conversation, read_conversation
from moot.questions.names import (
    ANSWER_NAMES,
    ASKING_NAMES,
    CHOICES_NAMES,
    CLASS_WORDS,
    ID_NAMES,
    LABEL_NAMES,
    PASSAGE_WORDS,
    QUESTION_NAMES,
    name_key,
    words,
)
from moot.questions.nested import one_question_a_row, root
from moot.questions.options import marked_options, option_columns, wrong_columns
from moot.questions.question import Form
from moot.questions.question_columns import (
    complete_question,
    holds_conversations,
    main_columns,
    report_left_out,
)
from moot.questions.table import Table
from moot.questions.template import check_template, placeholders
from moot.settings import Layout

log = logging.getLogger("moot")


@dataclass(frozen=True)
class ColumnRoles:
    """The columns, or paths to nested fields, that hold each part of a question."""

    question: dict[str, str]
    """The question's columns in order, keyed by their names in the template."""
    answer: tuple[str, ...]
    """In each row, the first of these that is filled holds the answer."""
    choices: tuple[str, ...]
    id: str
    fields: dict[str, str]
    """For records, the column of each field, if the known answers are given so."""
    paths: tuple[str, ...]
    """Those of the above that are nested fields."""
    captioned: bool
    """Whether each part of the question follows its column's name."""
    conversation: bool
    """Whether the question's column holds chat messages."""
    replied: bool
    """Whether a conversation's last reply is its known answer."""
    marked: bool
    """Whether the answer's column lists the options, each marked as right or wrong."""
    unused: tuple[str, ...]

    @property
    def labelled(self) -> bool:
        """Whether the answers are likely to be classes, by their column's name or as a pair's."""
        keys = {name_key(column) for column in self.answer}
        named = any(CLASS_WORDS.intersection(words(column)) for column in self.answer)
        return named or self.captioned or not keys.isdisjoint((*LABEL_NAMES, "correct"))

    @property
    def telling(self) -> list[str]:
        """The table's columns from which the known answer can be read."""
        last = list(self.question.values())[-1:] if self.replied else ()
        found = (
            *self.answer,
            *self.fields.values(),
            *last,
            *(self.choices if self.shuffled else ()),
        )
        return [root(column) if column in self.paths else column for column in found]

    @property
    def shuffled(self) -> bool:
        """Whether the file's order of options would tell which is right."""
        return self.marked or any(column in self.choices for column in self.answer)


def question_rows(table: Table, form: Form, layout: Layout) -> Table:
    """The table with a row for each question, unless the user's flags name its present columns."""
    names = placeholders(form.template) or filter(None, [layout.question_column])
    found = [Columns(table).find(name) for name in names]
    return table if found and all(found) else one_question_a_row(table)


def find_roles(table: Table, form: Form, layout: Layout) -> ColumnRoles:
    """Assign columns to roles by the user's flags, then by their names, then by their contents."""
    columns = Columns(table)
    # What the user named is claimed first, so that no guess can take it.
    question = _named_question(columns, form, layout)
    answer = columns.all_named([layout.answer_column], "--answer-column")
    choices = columns.all_named(layout.choices_columns, "--choices-columns")
    ids = columns.all_named([layout.id_column], "--id-column")
    if form.template and (told := set(answer) & set(question.values())):
        raise BadInput(
            f"The --template would show the model the known answers in {told.pop()!r}; take that "
            "column out of it, or give another --answer-column (which may be none)."
        )

    ids = ids if layout.id_column else columns.first_of(ID_NAMES)
    _open_objects(columns, form)
    may_choose = not layout.choices_columns and not form.labels and form.kind in ("", "choice")
    choices = option_columns(columns, answer) if may_choose else choices
    fields = {} if layout.answer_column else _field_columns(columns, form)
    seeks_answer = not (layout.answer_column or fields)
    if seeks_answer:
        # One of the columns that the user named as options may always be the right one.
        right = [c for c in choices if name_key(c) in ANSWER_NAMES and len(choices) > 1]
        answer = named_answer(columns, form, choices) or tuple(right[:1])
    if seeks_answer and not answer and len(choices) == 1 and _marks_right(columns, choices[0]):
        answer, choices = choices, ()
    wrong = wrong_columns(columns)
    if seeks_answer and wrong and not answer:
        answer = columns.first_of(("correct", "right", "true"))
    if may_choose and wrong and answer and not choices:
        choices = (answer[0], *columns.claim(wrong))

    main = tuple(question.values()) or main_columns(columns)
    chat = bool(main) and not form.template and holds_conversations(columns, main[-1])
    replied = chat and seeks_answer and not answer and _ends_in_replies(columns, main[-1])
    if seeks_answer and not (answer or form.schema or replied):
        asks = chat or bool(form.template) or any({*words(c)} & {*ASKING_NAMES} for c in main)
        asks = asks or any(isinstance(cell, list) for c in main for cell in columns.cells(c))
        answer = likely_answer(columns, form, choices, asks=asks)
    captioned = False
    if not question:
        has_task = bool(answer or choices or fields or form.labels)
        main, captioned = complete_question(columns, main, answer, has_task=has_task)
        question = {name: name for name in main}

    cells = columns.cells(answer[0]) if answer and not form.schema else []
    used = set(map(root, columns.paths))
    return ColumnRoles(
        question,
        answer,
        choices,
        ids[0] if ids else "",
        fields,
        tuple(c for c in (*main, *answer, *choices, *ids, *fields.values()) if c in columns.paths),
        captioned,
        chat,
        replied,
        marked=bool(cells) and all(map(marked_options, cells)),
        unused=tuple(column for column in columns.free if column not in used),
    )


def _named_question(columns: Columns, form: Form, layout: Layout) -> dict[str, str]:
    check_template(form.template)
    question = {name: columns.named(name, "--template") for name in placeholders(form.template)}
    if layout.question_column and not question:
        return {"": columns.named(layout.question_column, "--question-column")}
    return question


def _open_objects(columns: Columns, form: Form) -> None:
    """Let nested fields stand as columns, where an object holds parts with roles of their own."""
    for column in list(columns.free):
        key, fields = columns.key(column), columns.fields(column)
        inner = {name_key(field.rpartition(".")[2]) for field in fields}
        if not fields or key in (*ANSWER_NAMES, *CHOICES_NAMES) or column in columns.paths:
            continue
        if key in QUESTION_NAMES:
            # Any other object is the question, and is sent whole.
            opens = not inner.isdisjoint((*CHOICES_NAMES, *ANSWER_NAMES))
        elif words(column)[-1] in PASSAGE_WORDS:
            opens = not inner.isdisjoint(ANSWER_NAMES)
        else:
            opens = not inner.isdisjoint((*QUESTION_NAMES, *ANSWER_NAMES, *CHOICES_NAMES))
            opens = opens and not form.schema and not marked_options(columns.cells(column)[0])
        if opens:
            columns.open(column)


def _marks_right(columns: Columns, column: str) -> bool:
    """Whether a list of options says which is right. Two may only be numbered 0 and 1."""
    marks = {tuple(marked_options(cell).values()) for cell in columns.cells(column)}
    return all(map(any, marks)) and not marks <= {(False, True)}


def _ends_in_replies(columns: Columns, column: str) -> bool:
    try:
        return any(read_conversation(c).reply for c in columns.cells(column) if is_conversation(c))
    except BadInput:
        # Reading the rows reports it, with the row.
        return False


def _field_columns(columns: Columns, form: Form) -> dict[str, str]:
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


def announce_roles(table: Table, roles: ColumnRoles, *, chosen: bool) -> None:
    """Say which columns are used and which are not. `chosen`: the user named the question's."""
    if roles.question != {"question": "question"} or roles.answer != ("answer",):
        log.info(
            "%s: questions from %s, answers from %s (change with --question-column and "
            "--answer-column)",
            table.source,
            " and ".join(map(repr, roles.question.values())),
            " or ".join(map(repr, roles.answer))
            or listed(list(roles.fields.values()))
            or ("each conversation's last reply" if roles.replied else "no column"),
        )
    question = list(roles.question.values())
    report_left_out(Columns(table), roles.unused, question, roles.answer, chosen=chosen)
