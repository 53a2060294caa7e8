"""Team methods by name. A method's keyword arguments are the options in its spec."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Concatenate, TypeVar, get_type_hints

import msgspec

from moot.common.errors import unknown
from moot.common.records import to_record
from moot.teams.task import Task
from moot.teams.transcript import Decision

MethodFunction = Callable[Concatenate[Task, ...], Awaitable[Decision]]
F = TypeVar("F", bound=MethodFunction)


@dataclass(frozen=True)
class Method:
    run: MethodFunction
    options: type[msgspec.Struct]

    def check(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options converted to their declared types, with the defaults filled in."""
        return msgspec.structs.asdict(to_record(options, self.options, "option"))


_METHODS: dict[str, Method] = {}


def method(function: F) -> F:
    """Make an async function `(task, *, option=default, ...)` available as a team, by its name."""
    types = get_type_hints(function, include_extras=True)
    fields = [
        (option.name, types.get(option.name, Any))
        if option.default is option.empty
        else (option.name, types.get(option.name, type(option.default)), option.default)
        for option in list(inspect.signature(function).parameters.values())[1:]
    ]
    options = msgspec.defstruct("Options", fields, kw_only=True)
    _METHODS[function.__name__] = Method(function, options)
    return function


def method_named(name: str) -> Method:
    if name not in _METHODS:
        raise unknown("team method", name, _METHODS)
    return _METHODS[name]
