"""Extract the question, options, known answers and id from each row of a table."""

import json
import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from moot.answers import Composite
from moot.common.text import brief, counted
from moot.questions.columns import ColumnRoles, fill_template, name_key
from moot.questions.question import Form, Question, content_id
from moot.questions.table import (
    MAX_CHOICES,
    MAX_QUESTION_CHARS,
    NO_VALUE,
    Location,
    Row,
    Table,
    as_list,
    as_text,
)

log = logging.getLogger("moot")


@dataclass(slots=True)
class ParsedRow:
    """A row's parts as plain text, before its answers are normalised for their kind."""

    location: Location
    cells: dict[str, Any]
    id: str
    text: str
    options: dict[str, str]
    """Each option's text under its key in the file: a letter, or a label such as "1"."""
    answers: tuple[str, ...]

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(self.options.values())


def parse_rows(table: Table, roles: ColumnRoles, form: Form) -> list[ParsedRow]:
    """Extract each row's id, question, options and answers."""
    plural_columns = {name for name in roles.answer if name_key(name).endswith("s")}
    kind, rows = form.kind and form.kind_for(Question("", "")), []
    for location, cells in table.rows:
        parts = {name: as_text(cells.get(column)) for name, column in roles.question.items()}
        text = fill_template(form.template, parts) if form.template else _join_parts(parts)
        options = _options(Row(location, cells), roles.choices) if roles.choices else {}
        if len(text) + sum(map(len, options.values())) > MAX_QUESTION_CHARS:
            raise location.error(
                f"This question is over the limit of {MAX_QUESTION_CHARS:,} characters; shorten it."
            )
        given = (_answers(cells.get(name), name in plural_columns) for name in roles.answer)
        if isinstance(kind, Composite):
            given = (_whole_answer(cells.get(name)) for name in roles.answer)
        answers = next(filter(None, given), ())
        given_id = as_text(cells.get(roles.id))
        rows.append(ParsedRow(location, cells, given_id, text, options, answers))
    if len(rows) > 1 and rows[-1].text.casefold().rstrip(":") in ("total", "totals"):
        log.warning("%s: this looks like a row of totals, so it is not asked", rows[-1].location)
        rows[-1].text = ""
    _drop_missing_answers(rows, form.labels)
    return rows


def _join_parts(parts: dict[str, str]) -> str:
    return "\n\n".join(filter(None, parts.values()))


def _options(row: Row, columns: Sequence[str]) -> dict[str, str]:
    cells = [row.cells.get(column) for column in columns]
    given_keys, items = _listed_options(cells[0]) if len(cells) == 1 else ([], cells)
    if len(items) > MAX_CHOICES:
        raise row.location.error(
            f"A question may have at most {MAX_CHOICES} choices, and this has {len(items)}; "
            "for a longer list use --labels."
        )
    keys = [as_text(key).upper() for key in given_keys]
    if len(set(keys)) != len(items):
        keys = list(ascii_uppercase)
    options = {key: text for key, item in zip(keys, items, strict=False) if (text := as_text(item))}
    if len(options) == 1 and isinstance(cells[0], str) and len(cells) == 1:
        raise row.location.error(
            f"The column {columns[0]!r} holds no list of choices; separate them with |, or give "
            "--choices-columns none."
        )
    return options


def _listed_options(cell: Any) -> tuple[list[Any], list[Any]]:
    """Return the keys, if there are any, and the options from one cell that holds them all."""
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
    # Unless the column's name is plural, "[1, 2]" is one answer: an interval.
    if isinstance(cell, str) and (may_list or cell.startswith(('["', "['"))):
        listed = as_list(as_text(cell))
        cell = cell if listed is None else listed
    texts = map(as_text, cell if isinstance(cell, list) else [cell])
    return tuple(_final_answer(text) for text in texts if text)


def _whole_answer(cell: Any) -> tuple[str, ...]:
    """A cell as one answer, though it holds a list or an object."""
    text = "[]" if cell == [] else as_text(cell)
    if not text.startswith("[") or (listed := as_list(text)) is None:
        return (text,) if text else ()
    return (json.dumps(listed, ensure_ascii=False),)


def _drop_missing_answers(rows: list[ParsedRow], labels: Sequence[str]) -> None:
    """Treat an answer such as "n/a" as unknown, unless it is one of the labels or choices."""
    missing = [
        row
        for row in rows
        if len(row.answers) == 1
        and row.answers[0] in NO_VALUE
        and row.answers[0].casefold() not in map(str.casefold, (*labels, *row.choices))
    ]
    if missing:
        first, count = missing[0], counted(len(missing), "row")
        log.warning("%s: %r counts as no known answer (%s)", first.location, *first.answers, count)
    for row in missing:
        row.answers = ()


# Worked solutions

_BOX = re.compile(r"\\(?:boxed|fbox)\b\s*")
_BRACE = re.compile(r"\\.|[{}]")


def is_boxed(solution: str) -> bool:
    return bool(_BOX.search(solution))


def _final_answer(solution: str) -> str:
    """Return what follows GSM8K's "####" or fills MATH's last box, or else the whole text."""
    _, marked, last = solution.rpartition("####")
    if marked and last.strip() and "\n" not in last.strip():
        return last.strip()
    *before, rest = _BOX.split(solution)
    if not before:
        return solution
    if not rest.startswith("{"):
        return rest.partition("$")[0].strip().rstrip(".") or solution
    depth = 0
    for brace in _BRACE.finditer(rest):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return rest[1 : brace.start()].strip() or solution
    return solution


def assign_ids(rows: Sequence[ParsedRow]) -> list[str]:
    """Return each row's given id, or else a hash of its content with -2, -3 for repeats."""
    given: dict[str, Location] = {}
    for row in rows:
        if row.id in given:
            raise row.location.error(
                f"The id {brief(row.id)!r} is already used at {given[row.id]}; give each row its "
                "own, or give another --id-column (which may be none)."
            )
        if row.id:
            given[row.id] = row.location
    copies: Counter[str] = Counter()

    def generate_id(row: ParsedRow) -> str:
        stem = content_id(row.text, row.choices)
        while True:
            copies[stem] += 1
            name = stem if copies[stem] == 1 else f"{stem}-{copies[stem]}"
            if name not in given:
                return name

    return [row.id or generate_id(row) for row in rows]
