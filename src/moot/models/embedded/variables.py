"""The environment variables that tune an embedded model."""

import os

from moot.common.errors import BadInput

ENGINES = ("int8", "llama.cpp")


def setting(variable: str) -> int | None:
    """The positive whole number in an environment variable, if it is set."""
    if not (value := os.environ.get(variable)):
        return None
    if not value.isdecimal() or int(value) < 1:
        raise BadInput(f"{variable} must be a whole number above zero, not {value!r}.")
    return int(value)


def chosen_engine() -> str | None:
    if (name := os.environ.get("MOOT_ENGINE") or None) not in (None, *ENGINES):
        raise BadInput(f"MOOT_ENGINE must be {' or '.join(ENGINES)}, not {name!r}.")
    return name
