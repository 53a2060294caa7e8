"""What tells one installation of moot from another."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from moot.common.hashing import digest

_LIBRARIES = ("matplotlib", "numpy", "openvino", "scikit-learn", "scipy", "tokenizers")


@cache
def installation_stamp() -> bytes:
    """Changes with any of moot's files, and with the libraries that compute its results."""
    files = (file for file in Path(__file__).parents[1].rglob("*.*") if file.suffix != ".pyc")
    times = sorted((bytes(file), file.stat().st_mtime_ns) for file in files)
    return digest(times, [version(library) for library in _LIBRARIES])
