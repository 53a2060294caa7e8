"""Templates that build a question from several columns, such as "{title}: {body}"."""

import re
from collections.abc import Mapping

from moot.common.errors import BadInput

# Braces around anything else are left alone, so that \frac{1}{2} and JSON need no escaping.
_TEMPLATE_PART = re.compile(r"\{\{|\}\}|\\n(?![a-z])|\{(?P<name>[^\W\d][^{}\n\"\\]*)\}")
_TEMPLATE_ESCAPES = {"{{": "{", "}}": "}", "\\n": "\n"}


def placeholders(template: str) -> list[str]:
    """List the column names in a template such as "{title}: {body}"."""
    return [part["name"] for part in _TEMPLATE_PART.finditer(template) if part["name"]]


def check_template(template: str) -> None:
    if template and not placeholders(template):
        raise BadInput("The --template names no column; write one in braces, as in {question}.")


def fill_template(template: str, values: Mapping[str, str]) -> str:
    """Fill in a template. Return "" if every value is empty."""
    if not any(values.values()):
        return ""
    return _TEMPLATE_PART.sub(
        lambda part: _TEMPLATE_ESCAPES.get(part[0]) or values[part["name"]], template
    ).strip()
