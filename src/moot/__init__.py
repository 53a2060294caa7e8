"""Teams of language models, measured honestly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from moot.common.errors import BadInput, MootError

if TYPE_CHECKING:
    from moot.api import Run, ask, load, probe, run, train, tune
    from moot.teams import Agent, Decision, Task, Transcript, Turn, method

__all__ = [
    "Agent",
    "BadInput",
    "Decision",
    "MootError",
    "Run",
    "Task",
    "Transcript",
    "Turn",
    "ask",
    "load",
    "method",
    "probe",
    "run",
    "train",
    "tune",
]

_HOMES = ("moot.teams", "moot.api")


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts quickly.
    for home in map(import_module, _HOMES if name in __all__ else ()):
        if hasattr(home, name):
            return getattr(home, name)
    raise AttributeError(f"module 'moot' has no attribute {name!r}")
