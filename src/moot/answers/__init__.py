"""Kinds of answer: how to ask for one, read it from a reply, and compare two."""

from collections.abc import Sequence

from moot.answers.choice import Choice
from moot.answers.kind import Kind
from moot.answers.label import Label
from moot.answers.math import Math
from moot.answers.number import Number
from moot.answers.reasoning import split_reasoning
from moot.answers.square import Square
from moot.answers.text import Text
from moot.common.errors import unknown

__all__ = [
    "KINDS",
    "Choice",
    "Kind",
    "Label",
    "Math",
    "Number",
    "Square",
    "Text",
    "kind_named",
    "split_reasoning",
]

KINDS: dict[str, type[Kind]] = {
    kind.name: kind for kind in (Choice, Number, Math, Square, Label, Text)
}


def kind_named(name: str, options: Sequence[str] = ()) -> Kind:
    """The kind with this name, for a question with these options."""
    if name not in KINDS:
        raise unknown("answer kind", name, KINDS)
    return KINDS[name](tuple(options))
