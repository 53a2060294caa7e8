"""Answers that are any number of the user's own labels."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from moot.answers import prose
from moot.answers.composite import DECODER, Composite, json_objects
from moot.answers.label import Label
from moot.answers.text import Text
from moot.answers.thinking import split_reasoning

NO_LABEL = "none"
_EMPTY = re.compile(r"[\W_]*(?:none|no labels?)[\W_]*|\[\s*\]", re.I)
_SEPARATOR = re.compile(r"[;；|\n]")
_COMMA = re.compile(r"[,，、]")
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_HEADING = re.compile(
    r"(?im)^[^\n:：]{0,80}(?:labels?|tags?|categories|appl(?:y|ies)|are|标签)\**[:：]\**"
)
_HAS_TEXT = re.compile("(?!```).")
_RULES_OUT = re.compile(
    r"(?i)(?:\b(?:not|except|exclud\w+|rul\w+ out|options|available)|n't)\b.*:\W*$"
)
_MAX_SEARCHED_CHARS = 6000


class Labels(Composite):
    """Those of `options` that apply, in their order and joined by "; ", or "none"."""

    name = "labels"

    @cached_property
    def _one(self) -> Label:
        return Label(self.options)

    @property
    def form(self) -> str:
        listed = ", ".join(f'"{label}"' for label in self.options)
        return f'all of these labels that apply, with ";" between them, or "{NO_LABEL}": {listed}'

    @property
    def grammar(self) -> str | None:
        one = f"({self._one.grammar})"
        return f'"{NO_LABEL}" | {one} ("; " {one}){{0,{len(self.options) - 1}}}'

    @property
    def schema(self) -> dict[str, Any]:
        labels = {"type": "array", "items": {"type": "string", "enum": list(self.options)}}
        closed = {"required": ["answer"], "additionalProperties": False}
        return {"type": "object", "properties": {"answer": labels}, **closed}

    def known(self, cell: str) -> str | None:
        if not cell.strip():
            return None
        return self.of(split_labels(cell, cache(self._one.known)))

    def of(self, items: Iterable[str]) -> str | None:
        """The canonical answer with these labels, or None if one is not allowed."""
        labels = {self._one.known(item) for item in set(items)}
        return None if None in labels else self.from_parts(dict.fromkeys(map(str, labels), True))

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        if cut_off:
            return None  # The list may have gone on.
        visible, _ = split_reasoning(reply)
        for _, value in reversed(list(json_objects(visible))):
            listed = next(iter(value.values())) if len(value) == 1 else value.get("answer")
            if isinstance(listed, list):
                return self.of(map(str, listed))
        stated = Text().read(visible) or ""
        answer = self.known(visible) or self.known(stated)
        return answer or self.known(stated.partition("\n\n")[0]) or self._after_preamble(stated)

    def _after_preamble(self, reply: str) -> str | None:
        """The one list that follows some prose and runs to the end of its paragraph."""
        if prose.declines_task(reply):
            return None
        # A list may start on the line of its heading, as in "Labels: bug; login".
        text = _HEADING.sub("\\g<0>\n", reply[-_MAX_SEARCHED_CHARS:])
        answers, preamble = set(), ""
        for paragraph in text.split("\n\n"):
            lines = [
                line for line in map(str.strip, paragraph.split("\n")) if _HAS_TEXT.match(line)
            ]
            while lines and _is_prose(lines[0]) and not self.known(lines[0]):
                preamble = lines.pop(0)
            if preamble and not _RULES_OUT.search(preamble):
                answers.add(self.known("\n".join(lines)))
        answers.discard(None)
        return answers.pop() if len(answers) == 1 else None

    def parts(self, answer: str) -> dict[str, Any]:
        chosen = set(labels_in(answer))
        return {label: label in chosen for label in self.options}

    def from_parts(self, parts: Mapping[str, Any]) -> str:
        return "; ".join(label for label in self.options if parts.get(label)) or NO_LABEL


def _is_prose(line: str) -> bool:
    """Whether a line is a heading or a sentence, and not an item of a list."""
    ends_as_prose = line.rstrip("*").endswith(tuple(":.!：。！"))
    is_long = len(line.split()) > 3 and not _SEPARATOR.search(line) and not _COMMA.search(line)
    return not _BULLET.match(line) and (ends_as_prose or is_long or line.startswith("#"))


def labels_in(answer: str) -> list[str]:
    """The labels of a canonical answer."""
    return [] if answer == NO_LABEL else answer.split("; ")


def split_labels(cell: str, is_label: Callable[[str], object]) -> list[str]:
    """Split a list as people write one. Commas split only what is not itself a label."""
    if _EMPTY.fullmatch(cell := cell.strip()):
        return []
    with suppress(ValueError, RecursionError):
        if isinstance(listed := DECODER.decode(cell), list):
            return [str(item) for item in listed if not _EMPTY.fullmatch(str(item))]
    if is_label(cell):
        return [cell]
    items = (_BULLET.sub("", item.strip()) for item in _SEPARATOR.split(cell))
    split = (its for item in items for its in ([item] if is_label(item) else _COMMA.split(item)))
    return [item.strip() for item in split if item.strip()]


def is_unambiguous(cell: str) -> bool:
    """Whether a cell separates its labels by something other than commas."""
    return bool(_SEPARATOR.search(cell)) or cell.startswith("[")
