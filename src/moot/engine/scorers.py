"""Users' own functions that score an answer."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from math import isfinite
from numbers import Real
from typing import Any, TypeVar, overload

from moot.common.errors import BadInput, unknown
from moot.common.text import brief, well_formed
from moot.teams import Score

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Scorer:
    name: str
    function: Callable[..., Any]
    range: tuple[float, float] | None
    unread: float

    async def score(self, answer: str, row: Mapping[str, Any]) -> tuple[Score, bool]:
        """The answer's score, and whether the function said right or wrong outright."""
        # In a thread, so that a slow function holds up no call; on a copy, so that it edits no row.
        result = await asyncio.to_thread(self.function, answer, deepcopy(dict(row)))
        result = await result if inspect.isawaitable(result) else result
        if isinstance(result, Mapping) and result:
            result = Score(result.get("score", next(iter(result.values()))), parts=dict(result))
        given = result if isinstance(result, Score) else Score(result)
        value, parts = _number(given.value), {str(n): _number(v) for n, v in given.parts.items()}
        if self.range:
            if not min(self.range) <= value <= max(self.range):
                raise ValueError(f"{value:g} is outside its range of {self.range}")
            worst, best = self.range
            parts, value = parts or {self.name: value}, (value - worst) / (best - worst) + 0.0
        outright = type(given.value).__name__ == "bool" and not self.range  # NumPy's is one too.
        return Score(value, well_formed(str(given.explanation)), parts), outright


def _number(value: Any) -> float:
    if not (isinstance(value, Real) or type(value).__name__ == "bool") or not isfinite(value):
        raise TypeError(f"it returned {brief(repr(value))}, and not a number or a dict of numbers")
    return float(value)


_SCORERS: dict[str, Scorer] = {}


@overload
def scorer(function: F, /) -> F: ...
@overload
def scorer(*, range: tuple[float, float] = ..., unread: float = ...) -> Callable[[F], F]: ...
def scorer(
    function: F | None = None, /, *, range: tuple[float, float] | None = None, unread: float = 0.0
) -> F | Callable[[F], F]:
    """Make a function `(answer, row)`, plain or async, available to `--scorer` by its name.

    It returns True or False, a number (higher is better), a `Score`, or a dict of numbers, of
    which "score", or else the first, ranks the teams. With `range`, the worst and the best value,
    a score is shown as a percentage. A row with no readable answer gets `unread`.
    """
    register = partial(_register, bounds=range, unread=unread)
    return register(function) if function else register


def _register(function: F, bounds: tuple[float, float] | None, unread: float) -> F:
    name = getattr(function, "__name__", type(function).__name__)
    try:
        inspect.signature(function).bind("", {})
    except TypeError:
        raise BadInput(f"The scorer {name!r} must take two arguments: answer and row.") from None
    if bounds and (len({*bounds}) != 2 or len(bounds) != 2 or not all(map(isfinite, bounds))):
        raise BadInput(f"The range of {name!r} must be two numbers: the worst score and the best.")
    if bounds and unread:
        raise BadInput(
            f"With a range, a row with no answer gets the worst score; {name!r} cannot set unread."
        )
    _SCORERS[name] = Scorer(name, function, bounds, unread)
    return function


def name_of(function: Callable[..., Any]) -> str:
    """The name by which settings can refer to a function, which is registered if need be."""
    if not any(known.function is function for known in _SCORERS.values()):
        scorer(function)
    return next(name for name, known in _SCORERS.items() if known.function is function)


def scorer_named(name: str) -> Scorer:
    if not _SCORERS:
        raise BadInput(f"No scorer {name!r} is registered; load its file with --plugin.")
    if name not in _SCORERS:
        raise unknown("scorer", name, _SCORERS)
    return _SCORERS[name]
