"""A row's parts as plain text, before the kind of answer is settled."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from moot.common.text import counted
from moot.questions.cells import NO_VALUE, as_list, as_text
from moot.questions.columns import Roles
from moot.questions.limits import LONGEST_QUESTION, MOST_CHOICES
from moot.questions.names import name_key
from moot.questions.question import Form
from moot.questions.solutions import final_answer
from moot.questions.table import Row, Table
from moot.questions.template import filled

log = logging.getLogger("moot")


@dataclass(slots=True)
class Draft:
    row: Row
    id: str
    text: str
    options: dict[str, str]
    """Each option's text under the file's own mark for it: a letter, or a label such as "1"."""
    answers: tuple[str, ...]

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(self.options.values())


def draft_rows(table: Table, roles: Roles, form: Form) -> list[Draft]:
    listing = {name for name in roles.answer if name_key(name).endswith("s")}
    drafts = []
    for row in table.rows:
        cells = row.cells
        parts = {name: as_text(cells.get(column)) for name, column in roles.question.items()}
        text = filled(form.template, parts) if form.template else _joined(parts)
        options = _options(row, roles.choices) if roles.choices else {}
        if len(text) + sum(map(len, options.values())) > LONGEST_QUESTION:
            raise row.place.error(
                f"This question is past the limit of {LONGEST_QUESTION:,} characters; shorten it."
            )
        given = (_answers(cells.get(name), name in listing) for name in roles.answer)
        answers = next(filter(None, given), ())
        drafts.append(Draft(row, as_text(cells.get(roles.id)), text, options, answers))
    if len(drafts) > 1 and drafts[-1].text.casefold().rstrip(":") in ("total", "totals"):
        log.warning("%s: this is taken for a row of totals", drafts[-1].row.place)
        drafts[-1].text = ""
    _drop_missing_marks(drafts, form.labels)
    return drafts


def _joined(parts: dict[str, str]) -> str:
    return "\n\n".join(filter(None, parts.values()))


def _options(row: Row, columns: Sequence[str]) -> dict[str, str]:
    cells = [row.cells.get(column) for column in columns]
    marks, items = _listed_options(cells[0]) if len(cells) == 1 else ([], cells)
    if len(items) > MOST_CHOICES:
        raise row.place.error(
            f"A question may have at most {MOST_CHOICES} choices, and this has {len(items)}; "
            "for a longer list use --labels."
        )
    keys = [as_text(mark).upper() for mark in marks]
    if len(set(keys)) != len(items):
        keys = list(ascii_uppercase)
    options = {key: text for key, item in zip(keys, items, strict=False) if (text := as_text(item))}
    if len(options) == 1 and isinstance(cells[0], str) and len(cells) == 1:
        raise row.place.error(
            f"The column {columns[0]!r} holds no list of choices; separate them with |, or give "
            "--choices-columns none."
        )
    return options


def _listed_options(cell: Any) -> tuple[list[Any], list[Any]]:
    """The marks, if there are any, and the options of one cell that holds them all."""
    match cell:
        case {"text": list(texts), "label": list(labels)}:
            return labels, texts
        case {"text": list(texts)}:
            return [], texts
        case dict():
            return list(cell), list(cell.values())
        case list() if all(isinstance(item, dict) and "text" in item for item in cell):
            return [item.get("label") for item in cell], [item["text"] for item in cell]
        case list():
            return [], cell
    text = as_text(cell)
    if text.startswith("{"):
        (parsed,) = (as_list(f"[{text}]") or [None])[:1]
        if isinstance(parsed, dict):
            return _listed_options(parsed)
    if (items := as_list(text)) is not None:
        return _listed_options(items)
    separator = next((mark for mark in "\n|;" if mark in text), ",")
    return [], re.split(r",(?!\d{3}\b)", text) if separator == "," else text.split(separator)


def _answers(cell: Any, may_list: bool) -> tuple[str, ...]:
    if isinstance(cell, dict):
        cell = cell.get("text", cell.get("aliases", cell))
    # Elsewhere "[1, 2]" is one answer: an interval.
    if isinstance(cell, str) and (may_list or cell.startswith(('["', "['"))):
        listed = as_list(as_text(cell))
        cell = cell if listed is None else listed
    texts = map(as_text, cell if isinstance(cell, list) else [cell])
    return tuple(final_answer(text) for text in texts if text)


def _drop_missing_marks(drafts: list[Draft], labels: Sequence[str]) -> None:
    marked = [
        draft
        for draft in drafts
        if len(draft.answers) == 1
        and draft.answers[0] in NO_VALUE
        and draft.answers[0].casefold() not in map(str.casefold, (*labels, *draft.choices))
    ]
    if marked:
        first, rows = marked[0], counted(len(marked), "row")
        log.warning("%s: %r counts as no known answer (%s)", first.row.place, *first.answers, rows)
    for draft in marked:
        draft.answers = ()
