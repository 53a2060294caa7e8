"""Kinds of answer: how to ask for one, read it from a reply, and compare two."""

import inspect
from collections.abc import Sequence
from typing import TypeVar

from moot.answers.choice import Choice
from moot.answers.composite import Composite
from moot.answers.kind import Kind
from moot.answers.label import Label
from moot.answers.labels import Labels
from moot.answers.math import Math
from moot.answers.number import Number
from moot.answers.record import Record
from moot.answers.square import Square
from moot.answers.text import Text
from moot.answers.thinking import split_reasoning
from moot.common.errors import BadInput, unknown

__all__ = [
    "KINDS",
    "Choice",
    "Composite",
    "Kind",
    "Label",
    "Labels",
    "Math",
    "Number",
    "Record",
    "Square",
    "Text",
    "kind_named",
    "register_kind",
    "split_reasoning",
]

K = TypeVar("K", bound=type[Kind])

KINDS: dict[str, type[Kind]] = {
    kind.name: kind for kind in (Choice, Number, Math, Square, Label, Text, Labels, Record)
}


def register_kind(kind: K) -> K:
    """Make a subclass of Kind available to `--kind`, by its `name`."""
    name = getattr(kind, "name", None)
    if name is None or (name in KINDS and KINDS[name].__module__.startswith("moot.answers.")):
        raise BadInput(f"The answer kind {kind.__name__} needs a `name` that is not a built-in's.")
    for method in filter(inspect.iscoroutinefunction, (kind.read, kind.known)):
        raise BadInput(f"{method.__qualname__} is async; of a kind's methods, only `same` may be.")
    KINDS[kind.name] = kind
    return kind


def kind_named(name: str, options: Sequence[str] = ()) -> Kind:
    """Create the named kind for a question with these options."""
    if name not in KINDS:
        raise unknown("answer kind", name, KINDS)
    return KINDS[name](tuple(options))
