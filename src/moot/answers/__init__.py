"""Kinds of answer: how to ask for one, read it from a reply, and compare two."""

from collections.abc import Sequence
from typing import TypeVar

from moot.answers.choice import Choice
from moot.answers.kind import Kind
from moot.answers.label import Label
from moot.answers.markup import split_reasoning
from moot.answers.math import Math
from moot.answers.number import Number
from moot.answers.square import Square
from moot.answers.text import Text
from moot.common.errors import BadInput, unknown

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
    "register_kind",
    "split_reasoning",
]

K = TypeVar("K", bound=type[Kind])

KINDS: dict[str, type[Kind]] = {
    kind.name: kind for kind in (Choice, Number, Math, Square, Label, Text)
}


_BUILT_IN = frozenset(KINDS)


def register_kind(kind: K) -> K:
    """Make a subclass of Kind available to `--kind`, by its `name`."""
    if getattr(kind, "name", None) in (None, *_BUILT_IN):
        raise BadInput(f"The answer kind {kind.__name__} needs a `name` that is not a built-in's.")
    KINDS[kind.name] = kind
    return kind


def kind_named(name: str, options: Sequence[str] = ()) -> Kind:
    """Create the named kind for a question with these options."""
    if name not in KINDS:
        raise unknown("answer kind", name, KINDS)
    return KINDS[name](tuple(options))
