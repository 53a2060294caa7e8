"""A question built from several columns, as in "{title}: {body}"."""

import re
from collections.abc import Mapping

# Braces around anything else are left alone, so that \frac{1}{2} and JSON need no escaping.
_PART = re.compile(r"\{\{|\}\}|\\n(?![a-z])|\{(?P<name>[^\W\d][^{}\n\"\\]*)\}")
_ESCAPES = {"{{": "{", "}}": "}", "\\n": "\n"}


def placeholders(template: str) -> list[str]:
    return [part["name"] for part in _PART.finditer(template) if part["name"]]


def filled(template: str, values: Mapping[str, str]) -> str:
    """The template with its values, or "" where they are all empty."""
    if not any(values.values()):
        return ""
    return _PART.sub(lambda part: _ESCAPES.get(part[0]) or values[part["name"]], template).strip()
