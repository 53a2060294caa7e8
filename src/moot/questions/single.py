"""Build a question from one text, typed on the command line or sent to the server."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from moot.answers import KINDS, Labels
from moot.common.errors import BadInput
from moot.common.text import well_formed
from moot.questions.columns import fill_template, placeholders
from moot.questions.composite_answers import check_label_list
from moot.questions.inference import infer_kind, split_options
from moot.questions.question import Form, Question, content_id
from moot.questions.subjects import FIELD_OF_KIND
from moot.questions.table import MAX_CHOICES, as_text


def single_question(form: Form, text: str, choices: Sequence[str] = ()) -> tuple[Form, Question]:
    """Build a question from text, and infer the form's answer kind if it has none."""
    text = _apply_template(well_formed(text).strip(), form)
    options = tuple(map(str, choices))
    if not text:
        raise BadInput("The question is empty.")
    if len(options) > MAX_CHOICES:
        raise BadInput(f"A question can have at most {MAX_CHOICES} choices.")
    kind = form.kind or infer_kind(Question("", text, options), form)
    if KINDS.get(kind) is Labels:
        check_label_list(form.labels)
    if kind == "choice" and not options:
        text, options = split_options(text)
    field = FIELD_OF_KIND.get(kind, "")
    question = Question(content_id(text, options), text, options, field=field)
    return replace(form, kind=kind), question


def _apply_template(text: str, form: Form) -> str:
    """Fill the template from a JSON object that has its columns. Other text is unchanged."""
    if form.template and text.startswith("{"):
        with suppress(msgspec.DecodeError, KeyError, RecursionError):
            row = {name.casefold(): cell for name, cell in msgspec.json.decode(text).items()}
            names = placeholders(form.template)
            values = {name: as_text(row[name.strip().casefold()]) for name in names}
            return fill_template(form.template, values)
    return text
