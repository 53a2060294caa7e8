"""Read known answers that have parts: several labels in a cell, or a record in one or many."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from moot.answers import Label, Labels, Record
from moot.answers.composite import DECODER
from moot.answers.labels import NO_LABEL, is_unambiguous, split_labels
from moot.answers.record import Field
from moot.common.errors import BadInput
from moot.common.text import brief, counted
from moot.questions.columns import ambiguous
from moot.questions.known_answers import distinct_labels, unknown_answer
from moot.questions.numbers import numbers_in
from moot.questions.question import Form
from moot.questions.rows import ParsedRow, Part
from moot.questions.table import MAX_LABEL_CHARS, NO_VALUE, as_list, as_text
from moot.settings import Layout

log = logging.getLogger("moot")

_HASH = re.compile(r"(?<=\S)#(?=\w)")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def labels_listed(rows: Sequence[ParsedRow]) -> tuple[str, ...]:
    """Every label in the rows' answers. One with a comma shows in a cell that has semicolons."""
    cells = [cell for row in rows for cell in row.answers]
    whole = {
        item.casefold()
        for cell in filter(is_unambiguous, cells)
        for item in split_labels(cell, lambda text: not is_unambiguous(text))
    }
    return distinct_labels(
        item for cell in cells for item in split_labels(cell, lambda t: t.casefold() in whole)
    )


def separate_at_hashes(rows: Sequence[ParsedRow], labels: Sequence[str]) -> None:
    """Rewrite "bug#ui" as "bug; ui", where its parts are labels of their own."""
    joined = _joined_by_hashes(rows, labels)
    for row in rows:
        row.answers = tuple(joined.get(cell, cell) for cell in row.answers)


def _joined_by_hashes(rows: Sequence[ParsedRow], labels: Sequence[str]) -> dict[str, str]:
    """The cells to rewrite. One such as "FOOD#PRICE" is a label if no part ever stands alone."""
    cells = dict.fromkeys(cell for row in rows for cell in row.answers)
    parts = {cell: _HASH.split(cell) for cell in cells if _HASH.search(cell) and cell not in labels}
    alone = {label.casefold() for label in labels or cells}
    if not any(part.casefold() in alone for split in parts.values() for part in split):
        return {}
    return {cell: "; ".join(split) for cell, split in parts.items()}


def check_one_label_a_row(rows: Sequence[ParsedRow], labels: Sequence[str], labelled: bool) -> None:
    """Refuse a list of labels, and cells such as "bug;ui" whose parts come in other ways too.

    A path such as "billing|refund" is one label, and each of its steps always follows the same.
    """
    several = ["; ".join(row.answers) for row in rows if labelled and row.answers[1:]]
    if several:
        problem = f"The labels {brief(several[0])!r} could all be needed, or any one of them"
        raise ambiguous(problem, ["--kind labels", "--kind label"])
    cells = dict.fromkeys(row.answers[0] for row in rows if len(row.answers) == 1)
    lists = {cell: split_labels(cell, labels.__contains__) for cell in cells}
    steps = dict.fromkeys(step for items in lists.values() for step in pairwise(["", *items]))
    mixed = [item for item, count in Counter(item for _, item in steps).items() if count > 1]
    short = all(len(item) <= MAX_LABEL_CHARS for _, item in steps)
    if len(mixed) > 1 and short and len(set(map(len, lists.values()))) > 1:
        several = [cell for cell, items in lists.items() if mixed[0] in items[1:]]
    several += [cell for cell, items in lists.items() if items[1:] and set(items) <= cells.keys()]
    several += _joined_by_hashes(rows, labels)
    if several:
        problem = f"The answer {brief(several[0])!r} could be several labels or one"
        raise ambiguous(problem, ["--kind labels", "--kind label"])


def normalise_label_sets(part: Part, form: Form, layout: Layout) -> None:
    """Rewrite each row's labels in canonical form, and settle what an empty cell means."""
    rows, kind, label = part.asked, Labels(form.labels), Label(form.labels)
    for row in (row for row in rows if row.answers):
        items = split_labels(row.answers[0], label.known)
        if (answer := kind.of(items)) is None:
            odd = next(item for item in items if label.known(item) is None)
            raise row.location.error(unknown_answer(odd, form))
        row.answers = (answer,)
    empty = [row for row in rows if not any(as_text(row.cells.get(c)) for c in part.roles.answer)]
    empty = [row for row in empty if not row.answers]
    if not empty or len(empty) == len(rows) or layout.blank == "unknown":
        return
    first, count = empty[0].location, counted(len(empty), "row")
    if not layout.blank and any(row.answers == (NO_LABEL,) for row in rows):
        log.info("%s: an empty cell means no known answer (%s; change with --blank)", first, count)
        return
    if not layout.blank:
        raise first.error(
            f"An empty cell could mean that no label applies, or that none is known ({count}); "
            "give --blank none or --blank unknown."
        )
    for row in empty:
        row.answers = (NO_LABEL,)


def normalise_records(part: Part, kind: Record, layout: Layout) -> None:
    """Give each row its known record, from a cell of JSON or from a column for each field."""
    columns = {
        name: _field_values(part, column, kind.fields[name], layout)
        for name, column in part.roles.fields.items()
    }
    for place, row in enumerate(part.asked):
        cells = {name: values[place] for name, values in columns.items()}
        if any(value is not None for value in cells.values()):
            value = kind.assembled({n: _or_empty(v, kind.fields[n]) for n, v in cells.items()})
        elif row.answers and not columns:
            value = _parsed(row.answers[0])
        else:
            row.answers = ()
            continue
        if (answer := kind.of(value)) is None:
            raise row.location.error(
                f"The known record does not fit the schema ({kind.misfit(value)}); correct one of "
                "them, or give another --answer-column (which may be none)."
            )
        row.answers = (answer,)


def _field_values(part: Part, column: str, field: Field, layout: Layout) -> list[Any]:
    """A column's cells as values of the field's type. Any that cannot be stays as it is."""
    types = field.types - {"null"}
    numeric = types and types <= {"number", "integer"}
    numbers = numbers_in(part, column, layout.decimal) if numeric else {}

    def value(cell: Any) -> Any:
        text = as_text(cell)
        if isinstance(cell, list | dict):
            return cell
        listed = {as_text(value).casefold(): value for value in field.schema.get("enum", ())}
        if text in field.schema.get("enum", ()) or text.casefold() in listed:
            return text if text in field.schema["enum"] else listed[text.casefold()]
        if not text or (text in NO_VALUE and ("string" not in types or "null" in field.types)):
            return None
        if "string" in types:
            return text if types == {"string"} else cell
        if "array" in types and (items := as_list(text)) is not None:
            return items
        if "array" in types:
            words = Field((), field.schema.get("items") or {}, True).types <= {"string"}
            return [
                item if words else _parsed(item) for item in split_labels(text, lambda _: False)
            ]
        if "boolean" in types:
            return _TRUTH.get(text.casefold(), text)
        if text in numbers and not text.endswith("%"):
            digits = numbers[text].replace("−", "-")
            return int(digits) if digits.lstrip("+-").isdecimal() else float(digits)
        return _parsed(text)

    return [value(row.cells.get(column)) for row in part.asked]


def _or_empty(value: Any, field: Field) -> Any:
    """An empty cell is an empty list or text, where the field can be neither left out nor null."""
    if value is not None or not field.required or "null" in field.types:
        return value
    return [] if "array" in field.types else "" if "string" in field.types else None


def _parsed(text: str) -> Any:
    try:
        return DECODER.decode(text)
    except (ValueError, RecursionError):
        return text


def check_label_list(labels: Sequence[str]) -> None:
    if not labels:
        raise BadInput("--kind labels needs the allowed labels; list them with --labels.")
    for label in labels:
        if ";" in label or not split_labels(label, bool):
            raise BadInput(
                f"With several labels a row, {brief(label)!r} cannot be one of them: semicolons "
                f"separate labels, and {NO_LABEL!r} means that no label applies."
            )
