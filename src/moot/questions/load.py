"""Questions from a file, a folder or a named benchmark."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from moot.answers import kind_named
from moot.common.errors import BadInput, located
from moot.common.text import counted
from moot.questions import names
from moot.questions.columns import Roles, find_roles
from moot.questions.drafts import Draft, draft_rows
from moot.questions.generate import GENERATED
from moot.questions.ids import assign_ids
from moot.questions.inference import CHESS_INSTRUCTION, are_move_lists, infer_kind, labels_among
from moot.questions.known import settle_answers
from moot.questions.limits import check_shape
from moot.questions.question import Dataset, Form, Question
from moot.questions.sources import read_source
from moot.questions.subjects import field_of
from moot.questions.table import Row, Table, unique_names
from moot.settings import Layout

log = logging.getLogger("moot")

_NOTHING_SAID = Layout()


class _Part(NamedTuple):
    """Rows that share their columns. Only a folder has more than one part."""

    table: Table
    roles: Roles
    drafts: list[Draft]


def load_questions(source: str, form: Form, layout: Layout = _NOTHING_SAID) -> Dataset:
    if source in GENERATED:
        made = GENERATED[source]()
        instruction = form.instruction or made.form.instruction
        return replace(made, form=replace(made.form, instruction=instruction))
    if form.kind:
        kind_named(form.kind, form.labels)
    tables, layout, folder = read_source(source, form, layout)
    parts = [_part(table, form, layout) for table in tables if table.rows]
    drafts = [draft for part in parts for draft in part.drafts]
    _check_texts(source, drafts)
    ids = assign_ids(drafts)
    columns = tuple(dict.fromkeys(name for table in tables for name in table.columns))
    with located(source):
        check_shape(len(drafts), len(columns))
        form = _settle_form(form, parts, drafts)
    for table, roles, its_drafts in parts:
        asked = [draft for draft in its_drafts if draft.text]
        settle_answers(asked, roles, table.delimiter, form, layout)
    if folder:
        columns = unique_names((*columns, "file"))
    questions = tuple(
        Question(
            name,
            draft.text,
            draft.choices,
            draft.answers if draft.text else (),
            field_of(draft.row, form.kind),
            _cells(draft.row, columns, folder),
        )
        for name, draft in zip(ids, drafts, strict=True)
    )
    return Dataset(source, form, columns, questions)


def _part(table: Table, form: Form, layout: Layout) -> _Part:
    with located(table.source):
        roles = find_roles(table, form, layout)
    if roles.question != {"question": "question"} or roles.answer != ("answer",):
        log.info(
            "%s: questions from %s, answers from %s (--question-column and --answer-column say "
            "otherwise)",
            table.source,
            " and ".join(map(repr, roles.question.values())),
            " or ".join(map(repr, roles.answer)) or "no column",
        )
    return _Part(table, roles, draft_rows(table, roles, form))


def _check_texts(source: str, drafts: list[Draft]) -> None:
    empty = [draft for draft in drafts if not draft.text]
    if len(empty) == len(drafts):
        raise BadInput(f"{source} holds no questions.")
    if empty:
        rows = counted(len(empty), "such row")
        log.warning("%s: the question is empty, so it is not asked (%s)", empty[0].row.place, rows)


def _settle_form(form: Form, parts: list[_Part], drafts: list[Draft]) -> Form:
    kind = form.kind or _infer(form, parts)
    labels = form.labels
    if kind == "label" and not labels:
        labels = labels_among(text for draft in drafts if draft.text for text in draft.answers)
        if len(labels) < 2:
            raise BadInput("The known answers do not show two labels; list them with --labels.")
        log.info("Labels: %s (from the answers; --labels says otherwise)", ", ".join(labels))
    if not form.kind and not form.labels:
        log.info("Answer kind: %s (inferred; --kind says otherwise)", kind)
    explanation = CHESS_INSTRUCTION if kind == "square" and are_move_lists(drafts) else ""
    return replace(form, kind=kind, labels=labels, instruction=form.instruction or explanation)


def _infer(form: Form, parts: list[_Part]) -> str:
    def kind_of(some: list[_Part]) -> str:
        keys = {names.name_key(name) for part in some for name in part.roles.answer}
        labelled = bool(keys & {*names.LABEL, *names.PERHAPS_ANSWER} - {"output"})
        return infer_kind([d for part in some for d in part.drafts if d.text], form, labelled)

    kinds = {kind_of([part]) for part in parts if any(draft.text for draft in part.drafts)}
    if len(kinds) == 1:
        return kinds.pop()
    if not kinds & {"choice", "square"}:
        return kind_of(parts)
    log.warning(
        "These files mix kinds of answer (%s), so all are compared as text; run each file on its "
        "own for exact grading",
        ", ".join(sorted(kinds)),
    )
    return "text"


def _cells(row: Row, columns: tuple[str, ...], folder: Path | None) -> dict[str, Any]:
    cells = {name: row.cells.get(name) for name in columns}
    if folder:
        cells[columns[-1]] = Path(row.place.file).relative_to(folder).as_posix()
    return cells
