"""The base class of answers that are made of parts, on which a team votes one at a time."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from moot.answers.kind import Kind

_MAX_OPENINGS = 500
_OPENING = re.compile(r'\{(?=\s*["}])')
_FENCE = re.compile(r"^```(?:json)?\s*|\s*```$")


class Composite(Kind):
    """Several labels, or a record. Two answers are the same if all their parts are."""

    @property
    @abstractmethod
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of a direct reply."""

    @abstractmethod
    def parts(self, answer: str) -> dict[str, Any]:
        """The value of every part of a canonical answer, by name."""

    @abstractmethod
    def from_parts(self, parts: Mapping[str, Any]) -> str | None:
        """The canonical answer with these parts, or None if together they are not allowed."""

    def keys(self, answer: str) -> Mapping[str, object]:
        """The parts in a form that is equal for equivalent values."""
        return self.parts(answer)

    def same(self, first: str, second: str) -> bool:
        return self.keys(first) == self.keys(second)


def json_objects(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each outermost JSON object in a text, with the place where it starts."""
    end = 0
    for opening in islice(_OPENING.finditer(text), _MAX_OPENINGS):
        if opening.start() >= end:
            with suppress(ValueError, RecursionError):
                value, end = DECODER.raw_decode(text, opening.start())
                yield opening.start(), value


def without_fence(text: str) -> str:
    """The text without the Markdown fence that models put around JSON."""
    return _FENCE.sub("", text)


def _finite(text: str) -> float:
    if (number := float(text)) - number != 0:
        raise ValueError(f"{text} is not a finite number")
    return number


# Models put line breaks inside strings.
DECODER = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite)
