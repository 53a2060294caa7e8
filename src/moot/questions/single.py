"""Build a question from one text, typed on the command line or sent to the server."""

import json
import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from moot.answers import KINDS, Labels
from moot.common.errors import BadInput
from moot.common.text import well_formed
from moot.questions.columns import Columns
from moot.questions.composite_answers import check_label_list
from moot.questions.inference import kind_from_wording, split_options
from moot.questions.names import name_key
from moot.questions.nested import cell_at
from moot.questions.question import Form, Question, content_id
from moot.questions.roles import find_roles
from moot.questions.rows import parse_rows
from moot.questions.subjects import FIELD_OF_KIND
from moot.questions.table import MAX_CHOICES, Location, Row, Table, json_safe
from moot.questions.template import check_template, fill_template, placeholders
from moot.settings import Layout

_LOOKS_LIKE_A_ROW = re.compile(r"""\{\s*(?:["'].*)?\}""", re.DOTALL)


def single_question(form: Form, text: str, choices: Sequence[str] = ()) -> tuple[Form, Question]:
    """Build a question from text, and infer the form's answer kind if it has none."""
    text, options = well_formed(text).strip(), tuple(map(str, choices))
    if row := _json_row(text, form.template):
        text, own_options = _row_as_question(row, form)
        options = options or own_options
    if not text:
        raise BadInput("The question is empty.")
    if len(options) > MAX_CHOICES:
        raise BadInput(f"A question can have at most {MAX_CHOICES} choices.")
    kind = form.kind or kind_from_wording(text, options, form)
    if KINDS.get(kind) is Labels:
        check_label_list(form.labels)
    if kind == "choice" and not options:
        text, options = split_options(text)
    field, row = FIELD_OF_KIND.get(kind, ""), row or {"question": text}
    question = Question(content_id(text, options), text, options, field=field, row=row)
    return replace(form, kind=kind), question


def _json_row(text: str, template: str) -> dict[str, Any] | None:
    """The row that a text holds for a template. None if the text is the question itself."""
    check_template(template)
    names = placeholders(template)
    if not (template and _LOOKS_LIKE_A_ROW.fullmatch(text)):
        return None
    # A template may itself build JSON, and then so does a caller who fills it in.
    opening, _, _ = fill_template(template, dict.fromkeys(names, "\0")).partition("\0")
    is_filled_in = opening.startswith("{") and text.startswith(opening)
    try:
        row, end = json.JSONDecoder(strict=False).raw_decode(text)
        row = json_safe(row)
    except (ValueError, RecursionError) as error:
        if is_filled_in:
            return None
        raise BadInput(f"The row is not valid JSON: {error}.") from None
    present = {name_key(column) or column for column in row}
    missing = [name for name in dict.fromkeys(names) if (name_key(name) or name) not in present]
    missing = [name for name in missing if cell_at(row, name) is None]
    if end < len(text) or (missing and is_filled_in):
        return None
    if missing:
        raise BadInput(f"The row lacks {', '.join(map(repr, missing))}, which the template needs.")
    return dict(row)


def _row_as_question(row: dict[str, Any], form: Form) -> tuple[str, tuple[str, ...]]:
    """A row's text and options, read as they would be from a file."""
    table = Table("The JSON", tuple(row), [Row(Location("The JSON", "row", 1), row)])
    roles = find_roles(Columns(table), form, Layout(answer_column="none", id_column="none"))
    (parsed,) = parse_rows(table, roles, form)
    return parsed.text, parsed.choices
