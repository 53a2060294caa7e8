"""Runs users' code that registers methods, answer kinds, scorers or providers."""

import logging
import sys
import traceback
from functools import cache
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from moot.common.errors import BadInput

log = logging.getLogger("moot")


def load_plugin(path: Path) -> None:
    """Run a user's file.

    A study or team file cannot name a plugin, so opening such a file runs no code.
    """
    spec = spec_from_file_location(f"moot_plugin_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise BadInput(f"The plugin {path} is not a Python file.")
    module = sys.modules[spec.name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == spec.origin]
        raise BadInput(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error


@cache
def load_installed_plugins() -> None:
    for plugin in entry_points(group="moot.plugins"):
        try:
            plugin.load()
        # One broken package must not stop the jobs that do not use it.
        except Exception as error:
            log.warning("The plugin %s cannot be loaded: %r", plugin.name, error)
