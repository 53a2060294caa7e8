"""Errors named by cause. Each message is one sentence that a user can act on."""

import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any


class MootError(Exception):
    """Something stopped the job; whatever was finished is kept."""


class BadInput(MootError, ValueError):
    """A file, spec or setting is wrong, and running the same thing again will not help."""


class GateFailed(MootError):
    """The results are worse than `--min-accuracy` or `--fail-if-worse` allows."""


def unknown(what: str, given: str, known: Iterable[str]) -> BadInput:
    """The error for a name that is not among the known ones, with the likeliest fix."""
    names = list(known)
    if close := get_close_matches(given, names, n=1):
        return BadInput(f"Unknown {what} {given!r}; did you mean {close[0]!r}?")
    return BadInput(f"Unknown {what} {given!r}; the choices are {', '.join(names) or 'none'}.")


def too_new(version: int, newest: int) -> BadInput:
    """The error for a stored format that a later release wrote."""
    return BadInput(f"This moot reads format versions up to {newest}, not {version}; upgrade moot.")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put the place (a file, a row, a team) in front of any BadInput's message."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None


def blame(whose: str, function: Callable[..., Any], error: Exception) -> BadInput:
    """The error for a bug in a user's function, with the last line of its own file that ran."""
    frames = traceback.extract_tb(error.__traceback__)
    own_file = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", None)
    place = next((f for f in reversed(frames) if f.filename == own_file), frames[-1])
    return BadInput(f"{whose} raised {error!r}; see line {place.lineno} of {place.filename}.")
