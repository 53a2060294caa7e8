"""Predictors by name. Any other name among a team's models is a language model's."""

import inspect
import re
from typing import TypeVar

from moot.common.errors import BadInput
from moot.models.catalog import EMBEDDED, PROVIDERS
from moot.teams.members.predictor import Predictor

P = TypeVar("P", bound=type[Predictor])

_PREDICTORS: dict[str, type[Predictor]] = {}


def register_member(predictor: P) -> P:
    """Make a subclass of Predictor available, by its `name`, wherever a team takes a model."""
    if not (inspect.isclass(predictor) and issubclass(predictor, Predictor)):
        raise BadInput("register_member takes a subclass of moot.Predictor.")
    name = getattr(predictor, "name", "")
    if not (isinstance(name, str) and re.fullmatch(r"[\w-]+", name)):
        raise BadInput(f"The member {predictor.__name__} needs a `name` of one word.")
    if name in (EMBEDDED, *PROVIDERS) or (name in _PREDICTORS and _is_built_in(_PREDICTORS[name])):
        raise BadInput(f"The name {name!r} is taken; give the member another.")
    if inspect.isabstract(predictor):
        raise BadInput(f"The member {name!r} needs a method `predict(self, question)`.")
    for function in filter(inspect.iscoroutinefunction, (predictor.fit, predictor.predict)):
        raise BadInput(f"{function.__qualname__} is async; define it with plain `def`.")
    _PREDICTORS[name] = predictor
    return predictor


def is_predictor(name: str) -> bool:
    return name.partition("/")[0] in _PREDICTORS


def predictor_named(name: str) -> type[Predictor]:
    return _PREDICTORS[name.partition("/")[0]]


def _is_built_in(predictor: type[Predictor]) -> bool:
    return predictor.__module__.startswith("moot.teams.members.")
