"""A question typed or sent on its own, put to a team as a file's row would be."""

import re
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_uppercase

import msgspec
from msgspec.structs import replace

from moot.common.errors import BadInput
from moot.common.text import well_formed
from moot.questions.cells import as_text
from moot.questions.question import Form, Question, content_id
from moot.questions.subjects import FIELD_OF_KIND
from moot.questions.template import filled, placeholders

_OPTION_LINE = re.compile(r"\(?([A-Z])[).]\s+(\S.*)")
_INLINE_OPTIONS = re.compile(r"(?<![\w)])\(?A\)\s.{1,500}?\s\(?B\)\s", re.DOTALL)
_QUANTITY = re.compile(r"\bhow (?:many|much|old|far|long)\b[^.?!]{0,300}\?\s*$", re.IGNORECASE)
_SUM = re.compile(
    r"(?:what(?: is|'s)|calculate|compute|evaluate)? ?(?=[^\d]*\d)"
    r"(?:[-\d\s.,+*/×÷^%()x=?]|times|plus|minus|divided by|of)+",
    re.IGNORECASE,
)
LONGEST_SHORT_QUESTION = 4000


def single_question(form: Form, text: str, choices: Sequence[str] = ()) -> tuple[Form, Question]:
    """Build a question from text, and infer the form's answer kind if it has none."""
    text, choices = (
        _through_template(well_formed(text).strip(), form),
        tuple(map(str, choices)),
    )
    if not text:
        raise BadInput("The question is empty.")
    if len(choices) > len(ascii_uppercase):
        raise BadInput(f"A question can have at most {len(ascii_uppercase)} choices.")
    kind = form.kind or _likely_kind(text, choices, form)
    if kind == "choice" and not choices:
        text, choices = _split_options(text)
    field = FIELD_OF_KIND.get(kind, "")
    question = Question(content_id(text, choices), text, choices, field=field)
    return replace(form, kind=kind), question


def _through_template(text: str, form: Form) -> str:
    """A JSON object with the template's columns stands for a row; any other text is as it is."""
    if form.template and text.startswith("{"):
        with suppress(msgspec.DecodeError, KeyError, RecursionError):
            row = {name.casefold(): cell for name, cell in msgspec.json.decode(text).items()}
            names = placeholders(form.template)
            return filled(form.template, {n: as_text(row[n.strip().casefold()]) for n in names})
    return text


def _split_options(text: str) -> tuple[str, tuple[str, ...]]:
    lines, letters, options = text.splitlines(), "", list[str]()
    while (
        lines[1:] and "A" not in letters and (option := _OPTION_LINE.fullmatch(lines[-1].strip()))
    ):
        lines.pop()
        letters, options = option[1] + letters, [option[2], *options]
    if len(options) < 2 or not ascii_uppercase.startswith(letters):
        return text, ()
    return "\n".join(lines).strip(), tuple(options)


def _likely_kind(text: str, choices: Sequence[str], form: Form) -> str:
    """With no known answer to go by, anything doubtful is `text`, which suits every question."""
    if form.labels:
        return "label"
    if choices:
        return "choice"
    if len(text) > LONGEST_SHORT_QUESTION:
        return "text"
    if _split_options(text)[1] or _INLINE_OPTIONS.search(text):
        return "choice"
    if re.search(r"\\(?:frac|sqrt|boxed)", text):
        return "math"
    word_problem = any(map(str.isdigit, text)) and _QUANTITY.search(text)
    return "number" if word_problem or _SUM.fullmatch(text) else "text"
