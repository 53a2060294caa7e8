"""Teams of language models, measured honestly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from moot.common.errors import BadInput, MootError

if TYPE_CHECKING:
    from moot.api import Run, ask, load, probe, run, train

__all__ = ["BadInput", "MootError", "Run", "ask", "load", "probe", "run", "train"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts quickly.
    if name in __all__:
        return getattr(import_module("moot.api"), name)
    raise AttributeError(f"module 'moot' has no attribute {name!r}")
